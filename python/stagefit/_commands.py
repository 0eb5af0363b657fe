"""One function for each command."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Literal

from ._arguments import Options, Path, Placement, RunOptions, Source, create_call, encode_placement, encode_source
from ._program import Objective
from ._progress import ProgressCallback
from ._results import (
    Bound,
    Capacities,
    Checked,
    Converted,
    Diff,
    Explanation,
    Exported,
    Graph,
    Optimization,
    Plans,
    Report,
    Savings,
    Solution,
    Verdict,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack


def solve(
    program: Source,
    *,
    objective: Objective | None = None,
    max_stages: int | None = None,
    start: Placement | None = None,
    near: Placement | None = None,
    balance: bool = False,
    output: Path | None = None,
    proof: Path | None = None,
    pragmas: Path | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[Options],
) -> Solution:
    """Finds a placement with the fewest stages, and proves it. At the time limit it gives the best one and a bound.

    Args:
        program: The path of any input of the command, or a dict in the form of the program JSON or of BMv2's.
        objective: What to minimise instead of the stages, within those of the chip and `max_stages`.
        max_stages: Asks only whether the program fits so many stages. The result's `ok` is the answer.
        start: A placement that is kept unless a shorter one exists. An invalid one is ignored, with a note.
        near: A placement of an earlier version, to move the fewest blocks from.
        balance: Leaves the most headroom in the fullest resource.
        output: A file for the placement, as CSV.
        proof: A directory for a certificate, which `check` confirms.
        pragmas: For a Tofino build, a file for the hints that steer its compiler.
        progress: Called on this thread when the placement or the bound improves. What it raises ends the call.
        options: `chip`, `time_limit` and the other `Options`.
    """
    native = create_call(program, options, progress, objective=objective, max_stages=max_stages, balance=balance)
    placements = encode_placement("start", start), encode_placement("near", near)
    return Solution._from_reply(native.solve(*placements, output, proof, pragmas))


def verify(
    program: Source,
    placement: Placement | None = None,
    *,
    objective: Objective | None = None,
    **options: Unpack[Options],
) -> Verdict:
    """Lists every rule that a placement breaks.

    Args:
        program: As for `solve`.
        placement: A file, a dict of each block's stage, or a result. For a Tofino build, by default its compiler's.
            The file can be another solver's solution of an exported model.
        objective: Also computes this for the placement.
        options: `chip` and the other `Options`.
    """
    native = create_call(program, options, objective=objective)
    return Verdict._from_reply(native.verify(encode_placement("placement", placement)))


def bound(
    program: Source,
    placement: Placement | None = None,
    *,
    objective: Objective | None = None,
    max_stages: int | None = None,
    proof: Path | None = None,
    pragmas: Path | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[Options],
) -> Bound:
    """Proves a lower bound, and says how far a placement is from it.

    `placement` is as for `verify`. With `max_stages`, the result's `ok` is False if that placement has more stages, or
    without a placement if the optimum has. The other arguments are as for `solve`.
    """
    native = create_call(program, options, progress, objective=objective, max_stages=max_stages)
    return Bound._from_reply(native.bound(encode_placement("placement", placement), proof, pragmas))


def explain(
    program: Source,
    *,
    max_stages: int | None = None,
    block: str | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[Options],
) -> Explanation:
    """Says why the program needs its stages. The reason is shrunk for 3 seconds, or until a given `time_limit`.

    Args:
        program: As for `solve`.
        max_stages: Says instead why it does not fit in so many.
        block: Says instead how early and how late this block can be in an optimal placement.
        progress: As for `solve`.
        options: `chip`, `time_limit` and the other `Options`.
    """
    native = create_call(program, options, progress, max_stages=max_stages, block=block)
    return Explanation._from_reply(native.explain())


def what_if(
    program: Source,
    *,
    all: bool = False,
    forbid: Collection[str] = (),
    progress: ProgressCallback | None = None,
    **options: Unpack[Options],
) -> Savings:
    """Ranks the single edits that would save stages.

    Args:
        program: As for `solve`.
        all: Makes the result's text list every edit. Its attributes always do.
        forbid: Edits that are not tried, as for `plan`.
        progress: Called during the first solve, and then as the edits are decided.
        options: `chip`, `time_limit` and the other `Options`.
    """
    return Savings._from_reply(create_call(program, options, progress, all=all, forbid=forbid).what_if())


def diff(
    old: Source,
    new: Source,
    *,
    fail_on_regression: bool = False,
    progress: ProgressCallback | None = None,
    **options: Unpack[Options],
) -> Diff:
    """Compares two versions of a program, and names what changed the optimum.

    Args:
        old: The earlier version, in any form that `solve` takes.
        new: The later version.
        fail_on_regression: Makes the result's `ok` the negation of its `regression`.
        progress: Called during the solve of `old`.
        options: `chip`, `time_limit` and the other `Options`. They apply to both versions.
    """
    native = create_call(old, options, progress, program_name="old", fail_on_regression=fail_on_regression)
    return Diff._from_reply(native.diff(encode_source("new", new)))


def report(
    program: Source,
    placement: Placement | None = None,
    *,
    output: Path | None = None,
    max_stages: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[Options],
) -> Report:
    """Builds one HTML page that shows the placement, its loads and the reason for its length.

    Args:
        program: As for `solve`.
        placement: As for `verify`. The page shows it with its violations and its gap.
        output: A file for the page, which the result's `to_html` also returns, or a `.svg` file for a picture.
        max_stages: The stages to fit in. If the program does not, the reason is for this number.
        progress: As for `solve`.
        options: `chip`, `time_limit` and the other `Options`.
    """
    native = create_call(program, options, progress, max_stages=max_stages)
    return Report._from_reply(native.report(encode_placement("placement", placement), output))


def capacity(
    program: Source,
    tables: str | Collection[str] = (),
    *,
    max_stages: int | None = None,
    output: Path | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[Options],
) -> Capacities:
    """Finds the most entries that tables can have, and proves that one more does not fit.

    Args:
        program: As for `solve`.
        tables: A table, or several that grow together in proportion. By default each table in turn.
        max_stages: The stages to fit in; by default the optimum.
        output: A file for the placement of the named tables at their new sizes, as CSV.
        progress: Called during the first solve, and then as each table is finished.
        options: `chip`, `time_limit` and the other `Options`.
    """
    native = create_call(
        program, options, progress, tables=[tables] if isinstance(tables, str) else tables, max_stages=max_stages
    )
    return Capacities._from_reply(native.capacity(output))


def plan(
    program: Source,
    max_stages: int | None = None,
    *,
    forbid: Collection[str] = (),
    alternatives: int = 0,
    output: Path | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[Options],
) -> Plans:
    """Finds the fewest edits, of the safest classes that suffice, that make the program fit.

    A plan is improved for 4.5 seconds, or until a `time_limit`.

    Args:
        program: As for `solve`.
        max_stages: The stages to fit in; by default the chip's.
        forbid: Edits to rule out, each as "CLASS", "KIND" or "KIND=NAME", such as "size" or "shrink_table=routes".
        alternatives: How many other plans to look for, up to 20.
        output: A file for the edited program, as a program JSON.
        progress: Called whenever some edits have been tried.
        options: `chip`, `time_limit` and the other `Options`.
    """
    native = create_call(program, options, progress, max_stages=max_stages, forbid=forbid, alternatives=alternatives)
    return Plans._from_reply(native.plan(output))


def optimize(
    program: Path,
    *,
    output: Path | None = None,
    in_place: bool = False,
    objective: Literal["stages", "latency"] = "stages",
    max_stages: int | None = None,
    max_compiles: int | None = None,
    jobs: int | None = None,
    maximize: str | None = None,
    keep_builds: Path | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[RunOptions],
) -> Optimization:
    """Finds the patch and the options with which the Tofino compiler gives the fewest stages or the lowest latency.

    After Ctrl-C, the best patch so far is still written to `output` and, with `in_place`, applied.

    Args:
        program: The main .p4 file.
        output: A file for the patch.
        in_place: Applies the patch to the source files, all or none.
        objective: What to minimise. The latency excludes `maximize`.
        max_stages: Stops as soon as the program fits so many stages. With `maximize` or the latency, the stages that a
            build may use.
        max_compiles: The maximum number of compiles, including that of the unchanged program. The default is 16.
        jobs: The maximum number of compiles at a time. The default is the number of cores, up to 3.
        maximize: A table whose size is maximized, instead of minimizing the stages.
        keep_builds: A directory in which all builds are kept.
        progress: Called on this thread when a compile starts or ends.
        options: `compiler`, `time_limit` and the other `RunOptions`.
    """
    native = create_call(
        program,
        options,
        progress,
        options_type=RunOptions,
        in_place=in_place,
        objective=objective,
        max_stages=max_stages,
        max_compiles=max_compiles,
        jobs=jobs,
        maximize=maximize,
    )
    return Optimization._from_reply(native.optimize(output, keep_builds))


def check(program: Source, proof: Path, **options: Unpack[Options]) -> Checked:
    """Checks, without the solver, the certificate that `solve` or `bound` wrote into the directory `proof`.

    The program and the `Options` that change it must be those that it was made with.
    """
    return Checked._from_reply(create_call(program, options).check(proof))


def export(
    program: Source,
    output: Path,
    *,
    objective: Objective = "stages",
    stages: int | None = None,
    plain: bool = False,
    **options: Unpack[Options],
) -> Exported:
    """Writes the integer program, whose optimum is the minimum of `objective`.

    Args:
        program: As for `solve`.
        output: A file whose name ends in .lp or .mps.
        objective: What the model minimises.
        stages: The maximum number of stages that the model allows; by default the heuristic's count or, for latency
            and power, the chip's.
        plain: Leaves out the tightening, so that another solver's answer does not rest on it.
        options: `chip`, `time_limit` and the other `Options`.
    """
    native = create_call(program, options, objective=objective, stages=stages, plain=plain)
    return Exported._from_reply(native.export(output))


def graph(program: Source, *, output: Path | None = None, all: bool = False, **options: Unpack[Options]) -> Graph:
    """Counts and lists the typed dependencies. If time runs out in a long list, it raises a "stopped" `Error`.

    Args:
        program: As for `solve`.
        output: A Graphviz DOT file, or JSON if its name ends in .json.
        all: Lists the dependencies of every pair, not only those that no chain of others implies.
        options: `pipeline` and the other `Options`.
    """
    return Graph._from_reply(create_call(program, options, all=all).graph(output))


def convert(program: Source, output: Path, **options: Unpack[Options]) -> Converted:
    """Writes any input to the file `output` as a program JSON, with the chip and the assumptions of `options`."""
    return Converted._from_reply(create_call(program, options).convert(output))
