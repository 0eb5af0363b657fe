"""The items that results are made of."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ._program import Method, Objective, Status
from ._record import Record, load_dict_of_lists, load_list, load_record
from .edits import Edit, Safety
from .reasons import Reason

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True, kw_only=True)
class Part(Record):
    """The entries that a divided table has in one stage."""

    stage: int
    entries: int


@dataclass(frozen=True, kw_only=True)
class ObjectiveValue(Record):
    """The value of an objective: in stages, in clock cycles or in milliwatts.

    Attributes:
        name: The objective.
        value: That of the placement which was found or given. None without a valid one.
        lower_bound: Except from `verify`: no placement within the stage limit has a lower value.
        proved_by: The method behind the bound.
        best_value: From `bound`: that of the best placement known.
        baseline_value: From `optimize`: that of the unchanged program.
        gap: From `bound`: `value` minus `lower_bound`.
        pipelines: The terms of `value`, if the chip counts each pipeline separately.
    """

    name: Objective
    value: int | None
    lower_bound: int | None
    proved_by: Method | None
    best_value: int | None = field(repr=False)
    baseline_value: int | None = field(repr=False)
    gap: int | None = field(repr=False)
    pipelines: dict[str, int] = field(repr=False, default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Move(Record):
    """A block, or a table's first part, in another stage than before."""

    block: str
    from_stage: int = field(metadata={"key": "from"})
    to_stage: int = field(metadata={"key": "to"})


@dataclass(frozen=True, kw_only=True)
class Violation(Record):
    """A broken rule, such as "dependency" or "per_stage". `data` has the items at fault."""

    rule: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Obstacle(Record):
    """Something that keeps a P4 program from running in one pass. `data` has its source lines."""

    kind: str
    message: str
    blocks: list[str]


@dataclass(frozen=True, kw_only=True)
class Extreme(Record):
    """One end of a block's range: a stage that it can have, whether it is proven to go no further, and why."""

    stage: int
    proven: bool
    reason: Reason | None = field(metadata=load_record(Reason))


@dataclass(frozen=True, kw_only=True)
class AsBuilt(Record):
    """The result for a build's tables with its containers, splits and gateways. `data` has what each of those costs."""

    stages: int | None
    lower_bound: int | None


@dataclass(frozen=True, kw_only=True)
class TableCapacity(Record):
    """How large one table, register or counter can be.

    Attributes:
        unit: What the numbers count.
        entries: What it holds in a verified placement; 0 if there is none.
        proven: Whether one more is proven not to fit.
        upper_bound: No more than this fit.
        proved_by: The method behind that bound.
        current_entries: What the program gives it.
    """

    name: str
    unit: Literal["entries", "cells"]
    entries: int
    proven: bool
    upper_bound: int | None
    proved_by: Method = field(repr=False)
    current_entries: int


@dataclass(frozen=True, kw_only=True)
class Saving(Record):
    """An edit that saves stages, and a verified placement of the edited program.

    Attributes:
        stages: The stages of that placement.
        saved: How far that is below the unchanged program's lower bound. None if that has no placement.
        optimal: Whether `stages` is the edited program's optimum.
    """

    edit: Edit
    stages: int
    saved: int | None
    optimal: bool
    proved_by: Method = field(repr=False)
    placement: dict[str, int] = field(repr=False)
    parts: dict[str, list[Part]] = field(repr=False, metadata=load_dict_of_lists(Part))

    @classmethod
    def _from_json(cls, data: dict[str, Any], **overrides: Any) -> Self:
        # A plan's JSON has these keys inside each edit, and a saving's has them beside it.
        keys = ("description", "safety", "flag", "tables", "variables", "dependencies", "annotations", "least")
        edit = {key: data[key] for key in keys} | data["edit"]
        return super()._from_json(data, edit=Edit._from_json(edit), **overrides)


@dataclass(frozen=True, kw_only=True)
class Summary(Record):
    """The result of solving one version of a program, with the attributes of a `Solution`."""

    status: Status
    stages: int | None
    lower_bound: int | None
    proved_by: Method = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Difference(Record):
    """Something that only the longer version has, such as a "dependency" or a "size". `data` has its items."""

    kind: str = field(metadata={"key": "difference"})


@dataclass(frozen=True, kw_only=True)
class TableChange(Record):
    """A table or an array that differs between two versions. A size is None if that version lacks it or gives none."""

    name: str
    change: Literal["added", "resized", "removed"]
    unit: Literal["entries", "cells"]
    old: int | None
    new: int | None


@dataclass(frozen=True, kw_only=True)
class ResourceChange(Record):
    """A resource's load over all stages in each version, and the chip's total capacity if it has a stage count."""

    resource: str
    old: int | None
    new: int | None
    available: int | None


@dataclass(frozen=True, kw_only=True)
class Plan(Record):
    """Edits after which a program fits, and a verified placement of the edited program.

    Attributes:
        safety: The class of the riskiest edit.
    """

    edits: list[Edit] = field(metadata=load_list(Edit))
    safety: Safety | None
    stages: int
    placement: dict[str, int] = field(repr=False)
    parts: dict[str, list[Part]] = field(repr=False, metadata=load_dict_of_lists(Part))


@dataclass(frozen=True, kw_only=True)
class TradeOff(Plan):
    """A plan that has fewer edits than the safest one, at a higher risk.

    Attributes:
        fewest_possible: No plan without a riskier edit has fewer edits.
    """

    fewest_possible: int


@dataclass(frozen=True, kw_only=True)
class Compile(Record):
    """One compile of `optimize`.

    Attributes:
        strategy: "default", or those of "hints", "stage-limit" and "alt-phv-alloc" that it used, joined by "+".
        outcome: Only a compile that "succeeded" counts.
        stages: The stages of its placement, which can exceed the chip's if it failed.
        latency: That of its slowest pipe in cycles, if it fits the chip and has no stage limit.
        seconds: Its wall time.
        message: Why it does not count, with the compiler's own messages.
    """

    strategy: str
    outcome: Literal["succeeded", "failed", "rejected", "timeout", "cancelled"]
    stages: int | None
    latency: int | None
    seconds: float
    message: str | None = field(repr=False)
