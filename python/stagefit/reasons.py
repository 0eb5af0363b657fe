"""The reasons of `explain` and `plan`: one subclass of `Reason` for each `kind`, and the steps of a bound."""

from dataclasses import dataclass, field
from typing import Literal

from ._program import Block, Dependency, Method
from ._record import Record, TaggedRecord, load_dict, load_list, load_record


@dataclass(frozen=True, kw_only=True)
class Reason(TaggedRecord):
    """Why fewer stages cannot work: a `Chain`, a `Core`, `TooLarge`, a `Cycle` or the `Source`."""


@dataclass(frozen=True, kw_only=True)
class Pin(Record):
    """A block's range of stages."""

    block: str
    earliest: int
    latest: int | None


@dataclass(frozen=True, kw_only=True)
class LongTable(Record):
    """A table that exceeds one stage, which lacks `resources` for more than `entries_per_stage`."""

    table: str
    entries: int
    entries_per_stage: int
    resources: list[str]


@dataclass(frozen=True, kw_only=True)
class CoreBlock(Block):
    """A block of a core.

    Attributes:
        demand: Its demand for the core's resources, including memory.
        entries: Its entries, if their memory is part of the core.
        earliest: The first stage that dependencies and pins allow it.
        latest: The last such stage, if there is one.
    """

    demand: dict[str, int]
    entries: int | None
    earliest: int
    latest: int | None


@dataclass(frozen=True, kw_only=True)
class CoreLimits(Record):
    """The limits of one resource that a core depends on. The others are None."""

    per_stage: int | None
    per_fold: int | None
    max_even_stages: int | None
    shared: bool


@dataclass(frozen=True, kw_only=True)
class GroupDemand(Record):
    """A group's own demand, which is charged in the first stage of `block`."""

    name: str
    block: str
    demand: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Apart(Record):
    """Two blocks that must be in different stages, and the `fields` that each writes in a shared `container`."""

    between: list[str]
    container: str | None
    fields: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Nest(Record):
    """None of the `outsiders` may lie between `branch` and the `blocks` that it controls."""

    branch: str
    blocks: list[str]
    outsiders: list[str]


@dataclass(frozen=True, kw_only=True)
class Chain(Reason):
    """A chain of dependencies that is too long.

    Attributes:
        first: Its first block.
        first_stage: The earliest stage of that block.
        links: The dependencies, in order.
        tables: The tables on it that take several stages.
        pins: The pins of its first and last block that it depends on.
    """

    first: str
    first_stage: int
    links: list[Dependency] = field(metadata=load_list(Dependency))
    tables: list[LongTable] = field(repr=False, metadata=load_list(LongTable))
    pins: list[Pin] = field(repr=False, metadata=load_list(Pin))


@dataclass(frozen=True, kw_only=True)
class Core(Reason):
    """Demands and rules that do not fit in `stages`, even with all others removed.

    Attributes:
        stages: None means any number of stages.
        limits: The limits of each resource in the core.
        fold_offset: The chip's fold offset, if a fold limit is in the core.
        groups: The same-stage groups in the core.
        dependencies: The explicit dependencies in the core, among those that name their cause. All others apply too.
        whole_tables: The tables that must not be divided.
        linking_blocks: Further blocks, through which the chains of dependencies run.
        minimal: Whether it is proven that without any one demand or rule the rest would fit.
        out_of_time: Whether more time might have shrunk it further.
    """

    stages: int | None
    blocks: list[CoreBlock] = field(metadata=load_list(CoreBlock))
    limits: dict[str, CoreLimits] = field(metadata=load_dict(CoreLimits))
    fold_offset: int | None = field(repr=False)
    pins: list[Pin] = field(repr=False, metadata=load_list(Pin))
    groups: list[str] = field(repr=False)
    apart: list[Apart] = field(repr=False, metadata=load_list(Apart))
    nests: list[Nest] = field(repr=False, metadata=load_list(Nest))
    dependencies: list[Dependency] = field(repr=False, metadata=load_list(Dependency))
    group_demands: list[GroupDemand] = field(repr=False, metadata=load_list(GroupDemand))
    whole_tables: list[str] = field(repr=False)
    linking_blocks: list[str] = field(repr=False)
    minimal: bool
    out_of_time: bool = field(repr=False)
    proved_by: Method | None = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class TooLarge(Reason):
    """A block, or blocks that must share a stage, whose `demand` for `resource` exceeds the `limit` of a stage."""

    blocks: list[str]
    groups: list[str]
    resource: str
    demand: int
    limit: int


@dataclass(frozen=True, kw_only=True)
class Cycle(Reason):
    """A chain of dependencies that would put a block after itself."""

    chain: list[Dependency] = field(metadata=load_list(Dependency))


@dataclass(frozen=True, kw_only=True)
class Source(Reason):
    """The P4 program cannot run in one pass. The result's `obstacles` say why."""


@dataclass(frozen=True, kw_only=True)
class StepRule(Record):
    """One limit of a `resource`, or all rules of another kind."""

    kind: Literal["per_stage", "per_fold", "max_even_stages", "pins", "groups", "whole_tables", "apart", "nests"]
    resource: str | None
    description: str


@dataclass(frozen=True, kw_only=True)
class DemandCount(Record):
    """Blocks whose `demand` takes `stages_filled`, with further stages before and after. The sum is a lower bound."""

    resource: str
    demand: int
    stages_before: int
    stages_filled: int
    stages_after: int


@dataclass(frozen=True, kw_only=True)
class Bottleneck(Record):
    """Where the rules of a step cost stages.

    Attributes:
        blocks: Those of `count`, or else those that break the rules in one placement of the previous step.
        count: A count that proves the previous step's stages too few, if one was found.
    """

    description: str
    blocks: list[str]
    count: DemandCount | None = field(metadata=load_record(DemandCount))


@dataclass(frozen=True, kw_only=True)
class Step(Record):
    """The stages that a program needs under its dependencies and the rules of this step and all earlier ones.

    Attributes:
        rules: The rules that this step adds. The first step has none, unless time ran out before it was solved.
        lower_bound: No placement under these rules has fewer stages.
        optimal: Whether a placement under these rules has that many.
        bottleneck: None for the first step, and on timeout.
    """

    rules: list[StepRule] = field(metadata=load_list(StepRule))
    lower_bound: int
    optimal: bool
    proved_by: Method = field(repr=False)
    bottleneck: Bottleneck | None = field(metadata=load_record(Bottleneck))
