"""What each function returns."""

from __future__ import annotations

import html
import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ._items import (
    AsBuilt,
    Compile,
    Difference,
    Extreme,
    Move,
    ObjectiveValue,
    Obstacle,
    Part,
    Plan,
    ResourceChange,
    Saving,
    Summary,
    TableCapacity,
    TableChange,
    TradeOff,
    Violation,
)
from ._program import Dependency, Group, Method, Status
from ._record import Record, load_dict_of_lists, load_list, load_record
from .edits import Edit, Safety
from .reasons import Reason, Step

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._native import Page, Reply


@dataclass(frozen=True, kw_only=True)
class Result(Record):
    """What every result has. `print` gives the command's text, and `data` is its JSON.

    Attributes:
        ok: True on success, False if proven infeasible, and None after a timeout, as the exit codes 0, 1 and 3.
        chip: The chip that it holds for.
        control: The reading of control dependence that it holds for.
        assumptions: Each change to the problem, as the flag that makes it.
        obstacles: What keeps a P4 program from running in one pass. With any, no placement exists.
        stages_without_obstacles: The stages once those are set aside.
        notes: What the command would print on stderr, such as what a reader had to assume.
    """

    ok: bool | None = field(repr=False)
    chip: str = field(repr=False)
    control: Literal["paths", "branches", "classic"] = field(repr=False)
    assumptions: list[str] = field(repr=False)
    obstacles: list[Obstacle] = field(repr=False, default_factory=list, metadata=load_list(Obstacle))
    stages_without_obstacles: int | None = field(repr=False)
    notes: list[str] = field(repr=False)
    _text: str = field(repr=False, compare=False)
    _page: Page | None = field(repr=False, compare=False)

    @classmethod
    def _from_reply(cls, reply: Reply) -> Self:
        data = json.loads(reply["json"])
        return cls._from_json(data, ok=reply["success"], notes=reply["notes"], _text=reply["text"], _page=reply["page"])

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    def __getstate__(self) -> dict[str, Any]:
        # The page holds the entire problem, in Rust.
        return {**vars(self), "_page": None}

    def to_html(self) -> str:
        """Returns the page of `report`, `solve`, `bound` or `explain`. Any other result, or a copy, gives its text."""
        return self._page.render_html() if self._page else f"<pre>{html.escape(str(self))}</pre>"

    def _repr_html_(self) -> str:
        if not self._page:
            return self.to_html()
        # The sandbox keeps the page's script and styles from the notebook, and so from its kernel.
        frame = 'title="stagefit report" sandbox="allow-scripts" style="width: 100%; height: 44rem; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.to_html())}"></iframe>'


@dataclass(frozen=True, kw_only=True)
class Solution(Result):
    """The result of `solve`.

    Attributes:
        status: "optimal" refers to the objective, and "infeasible" and "unknown" to `max_stages`, if that was given.
        stages: Those of the best placement, if there is one.
        lower_bound: No placement has fewer stages. None if no placement exists at all.
        proved_by: The method behind the bound.
        placement: The first stage of each block, counted from 0. It has been verified.
        parts: Those of each divided table.
        loads: For each resource, the load of each stage.
        moves: With `near`, the blocks that moved.
        moves_proven: Whether no placement has fewer moves.
        moves_lower_bound: No placement has fewer moves than this.
        peak: With `balance`, the highest utilization of any resource in any stage, from 0 to 1.
        peak_proven: Whether no placement has a lower peak.
        peak_lower_bound: No placement has a lower peak than this.
        certified: With `proof`, whether the directory holds a certificate of the full result.
        compiler_stages: For a Tofino build, those that its compiler used.
        compiler_latency: For a Tofino build, the cycles of each pipeline.
        as_built: For a Tofino build, the result with its compiler's choices fixed.
        objective: With `objective`, its value and its bound.
    """

    status: Status
    stages: int | None
    lower_bound: int | None
    proved_by: Method
    placement: dict[str, int] | None = field(repr=False)
    parts: dict[str, list[Part]] = field(repr=False, metadata=load_dict_of_lists(Part))
    loads: dict[str, list[int]] = field(repr=False)
    moves: list[Move] | None = field(repr=False, metadata=load_list(Move))
    moves_proven: bool | None = field(repr=False)
    moves_lower_bound: int | None = field(repr=False)
    peak: float | None = field(repr=False)
    peak_proven: bool | None = field(repr=False)
    peak_lower_bound: float | None = field(repr=False)
    certified: bool | None = field(repr=False)
    compiler_stages: int | None = field(repr=False)
    compiler_latency: dict[str, int] | None = field(repr=False)
    as_built: AsBuilt | None = field(repr=False, metadata=load_record(AsBuilt))
    objective: ObjectiveValue | None = field(repr=False, metadata=load_record(ObjectiveValue))


@dataclass(frozen=True, kw_only=True)
class Verdict(Result):
    """The result of `verify`: whether the placement is valid, its stages, the rules that it breaks, and its loads."""

    valid: bool
    stages: int
    violations: list[Violation] = field(repr=False, metadata=load_list(Violation))
    objective: ObjectiveValue | None = field(repr=False, metadata=load_record(ObjectiveValue))
    loads: dict[str, list[int]] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Bound(Result):
    """The result of `bound`.

    Attributes:
        lower_bound: No placement has fewer stages. None if no placement exists at all.
        proven: Whether the bound is the optimum.
        proved_by: The method behind the bound.
        best_stages: Those of the best placement known.
        valid: Whether the given placement is. None if none was given.
        stages: Those of the given placement.
        gap: At most how many stages it wastes. None unless it keeps the program's rules.
        fits: With `max_stages`, whether it has at most that many. Without a placement, whether the optimum has.
        violations: The rules that it breaks.
        certified: With `proof`, whether the directory holds a certificate of the full result.
        compiler_stages: For a Tofino build, those that its compiler used.
        compiler_latency: For a Tofino build, the cycles of each pipeline.
        as_built: For a Tofino build, the result with its compiler's choices fixed.
        objective: With `objective`, its value and its bound.
    """

    lower_bound: int | None
    proven: bool
    proved_by: Method
    best_stages: int | None
    valid: bool | None
    stages: int | None
    gap: int | None
    fits: bool | None = field(repr=False)
    violations: list[Violation] = field(repr=False, default_factory=list, metadata=load_list(Violation))
    certified: bool | None = field(repr=False)
    compiler_stages: int | None = field(repr=False)
    compiler_latency: dict[str, int] | None = field(repr=False)
    as_built: AsBuilt | None = field(repr=False, metadata=load_record(AsBuilt))
    objective: ObjectiveValue | None = field(repr=False, metadata=load_record(ObjectiveValue))


@dataclass(frozen=True, kw_only=True)
class Explanation(Result):
    """The result of `explain`. `status`, `stages`, `lower_bound` and `proved_by` are as in a `Solution`.

    Attributes:
        steps: What the dependencies alone need, and what each further rule adds, up to `lower_bound`.
        reason: Why one stage fewer, or `max_stages`, cannot work. None if there is nothing to explain, or no time.
        earliest: With `block`, its first stage in any optimal placement.
        latest: Its last.
    """

    status: Status
    stages: int | None
    lower_bound: int | None
    proved_by: Method = field(repr=False)
    steps: list[Step] = field(repr=False, default_factory=list, metadata=load_list(Step))
    reason: Reason | None = field(metadata=load_record(Reason))
    earliest: Extreme | None = field(metadata=load_record(Extreme))
    latest: Extreme | None = field(metadata=load_record(Extreme))


@dataclass(frozen=True, kw_only=True)
class Capacities(Result):
    """The result of `capacity`.

    Attributes:
        stages: The stages to fit in. None if none were given and there is no placement.
        tables: How large each can be.
        placement: For named tables, a verified placement at their new sizes.
        parts: Those of its divided tables.
    """

    stages: int | None
    tables: list[TableCapacity] = field(metadata=load_list(TableCapacity))
    placement: dict[str, int] | None = field(repr=False)
    parts: dict[str, list[Part]] = field(repr=False, metadata=load_dict_of_lists(Part))


@dataclass(frozen=True, kw_only=True)
class Plans(Result):
    """The result of `plan`.

    Attributes:
        status: "optimal" if `edits` has `fewest_possible` items. "obstructed" if the program cannot run in one pass.
        max_stages: The stages to fit in.
        edits: Those of the smallest plan in the safest classes that suffice, if there is one.
        safety: The class of its riskiest edit.
        safest: Whether it is proven that safer edits are not enough.
        fewest_possible: No plan without a riskier edit has fewer edits.
        fewest_overall: No plan at all has fewer edits.
        trade_offs: Smaller plans with riskier edits.
        proved_by: The method behind its claims, if it has any.
        stages: Those of the edited program.
        placement: A verified placement of it.
        parts: Those of its divided tables.
        alternatives: Other plans, the smallest first.
        reason: Why not even all the allowed edits together are enough.
    """

    status: Status | Literal["obstructed"]
    max_stages: int
    edits: list[Edit] | None = field(metadata=load_list(Edit))
    safety: Safety | None
    safest: bool = field(repr=False)
    fewest_possible: int | None
    fewest_overall: int | None = field(repr=False)
    trade_offs: list[TradeOff] = field(repr=False, metadata=load_list(TradeOff))
    proved_by: Method | None = field(repr=False)
    stages: int | None
    placement: dict[str, int] | None = field(repr=False)
    parts: dict[str, list[Part]] = field(repr=False, default_factory=dict, metadata=load_dict_of_lists(Part))
    alternatives: list[Plan] = field(repr=False, metadata=load_list(Plan))
    reason: Reason | None = field(repr=False, metadata=load_record(Reason))


@dataclass(frozen=True, kw_only=True)
class Checked(Result):
    """The result of `check`.

    Attributes:
        valid: Whether the certificate holds.
        stages: Those of its placement, which is optimal if they equal the bound.
        lower_bound: What it proves. None if that is that no placement exists, or if it does not hold.
        certified: False if "no placement" rests only on obstacles that the checker cannot derive.
        fault: Where and why it does not hold.
    """

    valid: bool
    stages: int | None
    lower_bound: int | None
    certified: bool = field(repr=False)
    fault: str | None


@dataclass(frozen=True, kw_only=True)
class Exported(Result):
    """The result of `export`: the file, the horizon of its model in stages, and its size.

    All are None if nothing was written, because no placement exists or time ran out.
    """

    output: str | None
    stages: int | None
    columns: int | None
    rows: int | None


@dataclass(frozen=True, kw_only=True)
class Optimization(Result):
    """The result of `optimize`.

    Attributes:
        status: "optimal" if a compile meets the proven bound, and "feasible" if one fits.
        baseline_stages: The stages of the unchanged program, even if they exceed the chip's.
        stages: The stages of the best compile.
        lower_bound: No compile has fewer stages. None if no placement exists.
        proved_by: The method behind the bounds.
        objective: The values and the bound of the stages or the latency. None with `maximize`.
        entries: With `maximize`, the largest size that compiled.
        upper_bound: With `maximize`, no compile holds more entries.
        patch: The unified diff, which is empty if none is needed.
        patch_directory: Where `patch -p1` applies it.
        compiler_options: The options that the best compile needs.
        compiles: Every compile, that of the unchanged program first.
    """

    status: Status
    baseline_stages: int | None
    stages: int | None
    lower_bound: int | None
    proved_by: Method = field(repr=False)
    objective: ObjectiveValue | None = field(repr=False, metadata=load_record(ObjectiveValue))
    entries: int | None = field(repr=False)
    upper_bound: int | None = field(repr=False)
    patch: str = field(repr=False)
    patch_directory: str = field(repr=False)
    compiler_options: list[str]
    compiles: list[Compile] = field(repr=False, metadata=load_list(Compile))


@dataclass(frozen=True, kw_only=True)
class Savings(Result):
    """The result of `what_if`. `status`, `stages`, `lower_bound` and `proved_by` are those of the unchanged program.

    Attributes:
        changes: The single edits that save stages: the safest class first, and in each class the greatest saving.
        saves_nothing: The description of each edit that is proven to save nothing.
        undecided: The description of each other edit.
    """

    status: Status
    stages: int | None
    lower_bound: int | None
    proved_by: Method = field(repr=False)
    changes: list[Saving] = field(repr=False, metadata=load_list(Saving))
    saves_nothing: list[str] = field(repr=False)
    undecided: list[str] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Diff(Result):
    """The result of `diff`.

    Attributes:
        old: The result for the old version.
        new: The result for the new version. None if time ran out before it had one.
        change: The new optimum minus the old, if both are proven.
        needs_more: Whether the new version is proven to need more stages, or fewer. None if neither.
        causes: The differences that alone keep the longer version at its lower bound.
        minimal: Whether it is proven that no cause can be left out.
        compiled_in: For two Tofino builds, the stages that the compiler used for each.
        compiler_latency: For two Tofino builds, the cycles of each pipeline in each.
        regression: Whether the new version has more stages: the compiler's for builds, else the optimum.
        tables: The tables and arrays that were added, resized or removed.
        resources: The total load of each resource that either version uses.
        markdown: A comment for a pull request.
    """

    old: Summary = field(metadata=load_record(Summary))
    new: Summary | None = field(metadata=load_record(Summary))
    change: int | None
    needs_more: bool | None
    causes: list[Difference] = field(default_factory=list, metadata=load_list(Difference))
    minimal: bool | None = field(repr=False)
    compiled_in: list[int] | None = field(repr=False)
    compiler_latency: list[dict[str, int]] | None = field(repr=False)
    regression: bool | None
    tables: list[TableChange] = field(repr=False, default_factory=list, metadata=load_list(TableChange))
    resources: list[ResourceChange] = field(repr=False, default_factory=list, metadata=load_list(ResourceChange))
    markdown: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Report(Result):
    """The result of `report`. `status`, `stages`, `lower_bound` and `proved_by` are as in a `Solution`.

    Attributes:
        steps: As in an `Explanation`.
        reason: As in an `Explanation`.
    """

    status: Status
    stages: int | None
    lower_bound: int | None
    proved_by: Method = field(repr=False)
    steps: list[Step] = field(repr=False, default_factory=list, metadata=load_list(Step))
    reason: Reason | None = field(repr=False, metadata=load_record(Reason))


@dataclass(frozen=True, kw_only=True)
class Graph(Result):
    """The result of `graph`. The counts cover all pairs of blocks, whether listed or not.

    Attributes:
        blocks: The number of blocks.
        edges: The number of edges in the flow graph.
        dependent_pairs: The number of pairs with a dependency.
        strict_pairs: The number of pairs whose second block needs a later stage.
        longest_chain: The stages that all dependencies need. None if they contradict each other.
        names: The blocks, in flow order.
        dependencies: One for each listed pair and kind.
        same_stage: The groups of blocks that must share a stage.
    """

    blocks: int
    edges: int
    dependent_pairs: int
    strict_pairs: int
    longest_chain: int | None
    names: list[str] = field(repr=False)
    dependencies: list[Dependency] = field(repr=False, metadata=load_list(Dependency))
    same_stage: list[Group] = field(repr=False, metadata=load_list(Group))


@dataclass(frozen=True, kw_only=True)
class Converted(Result):
    """The result of `convert`: the file that was written, and its number of blocks."""

    output: str
    blocks: int
