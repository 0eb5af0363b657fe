#!/usr/bin/env python3
"""Time `capacity`, `plan` and `what-if` against CP-SAT, and print Markdown tables. A disagreement is an error.

stagefit's time is that of its whole process, with all its edits. CP-SAT's is that of its solver alone, and its models
in cpsat_questions.py ask less: they have no arrays to resize, fewer kinds of edits, and no amounts to minimise.
"""

import json
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench import HELD_OUT_SIZING
from bench_commands import print_tables, row, table
from bench_tofino import list_pipes
from cpsat_questions import Answer, Edit, Json, Value, solve_capacity, solve_plan, solve_what_if
from solvers import CORES, DATA, STAGEFIT, measure, resized

TIME_LIMIT, TARGET_MIB = 10, 500
# CP-SAT stops at this multiple of stagefit's time, within these limits in seconds, and then counts with that time.
CPSAT_TIME_FACTOR, MIN_CPSAT_SECONDS, MAX_CPSAT_SECONDS = 12, 1.0, 30.0
# The number of stages that the tables of each sizing fill.
FILLS = (14, 18, 26) * 4
# The first lies in TCAM, and the second in SRAM.
SIZED_TABLES = ("ipv4_fib_lpm", "dmac")
PLAN_STAGE_REDUCTION = 3
# The edits of `plan` that the CP-SAT model lacks.
UNMODELLED_EDITS = ("annotation", "rewrite", "hardware", "shrink_array", "shrink_block", "break_group", "drop_apart")


@dataclass(frozen=True)
class Run:
    result: Json
    seconds: float
    peak_mib: float

    @property
    def cpsat_limit(self) -> float:
        return min(MAX_CPSAT_SECONDS, max(MIN_CPSAT_SECONDS, CPSAT_TIME_FACTOR * self.seconds))


@dataclass
class Comparison:
    """Prints one row for each question, and then their summary."""

    title: str
    target_seconds: float
    runs: list[tuple[Run, bool]] = field(default_factory=list)
    speedups: list[float] = field(default_factory=list)
    cpsat_proven_count: int = 0

    def __post_init__(self) -> None:
        table(self.title, "result", "stagefit", "MiB", "CP-SAT", "speedup")

    def add_row(self, name: str, result: object, ours: Run, is_proven: bool, theirs: Answer[Value]) -> None:
        self.runs.append((ours, is_proven))
        self.speedups.append(theirs.seconds / ours.seconds)
        self.cpsat_proven_count += theirs.value is not None
        our_time, their_time = (
            format_time(ours.seconds, is_proven),
            format_time(theirs.seconds, theirs.value is not None),
        )
        row(name, result, our_time, f"{ours.peak_mib:.0f}", their_time, f"{self.speedups[-1]:.1f}")

    def print_summary(self) -> None:
        times = [run.seconds for run, is_proven in self.runs if is_proven and run.peak_mib <= TARGET_MIB]
        print(
            f"\n{sum(seconds <= self.target_seconds for seconds in times)} of {len(self.runs)} are proven within"
            f" {self.target_seconds:g} s, and {len(times)} within {TIME_LIMIT} s; the peak is"
            f" {max(run.peak_mib for run, _ in self.runs):.0f} MiB. CP-SAT proves {self.cpsat_proven_count} within its"
            f" limits. The geometric mean of the speedups is {statistics.geometric_mean(self.speedups):.1f}."
        )


def format_time(seconds: float, is_proven: bool) -> str:
    return f"{seconds:.2f} s" if is_proven else f"open at {seconds:.1f} s"


def run_stagefit(*arguments: object) -> Run:
    flags = "--time-limit", TIME_LIMIT, "--threads", CORES, "--json"
    output, seconds, peak_mib = measure(STAGEFIT, *arguments, *flags, exit_codes=(0, 1, 3))
    return Run(json.loads(output), seconds, peak_mib)


def convert_program(path: Path, scratch: Path) -> Json:
    """Returns the program JSON, with every dependency under the key `all_dependencies`."""
    converted = scratch / "converted.json"
    run_stagefit("convert", path, "-o", converted)
    program: Json = json.loads(converted.read_text())
    return program | {"all_dependencies": run_stagefit("graph", converted, "--all").result["dependencies"]}


def check_agreement(name: str, ours: Value | None, theirs: Value | None) -> None:
    """`None` is a result that is not proven."""
    if ours is not None and theirs is not None and ours != theirs:
        raise RuntimeError(f"{name}: stagefit proves {ours!r}, and CP-SAT proves {theirs!r}")


def list_real_programs() -> Iterator[tuple[str, Path]]:
    yield from ((f"{group}/switch-p416", DATA / group / "switch-p416.json") for group in ("p4", "tables"))
    yield from list_pipes(DATA / "tofino-recompiled", DATA / "tofino")


def list_sizings(scratch: Path) -> Iterator[tuple[str, Path]]:
    cases = (resized("switch-p416", seed, fill, scratch) for seed, fill in enumerate(FILLS, HELD_OUT_SIZING))
    yield from ((case.name, case.program) for case in cases)


def compare_capacities(comparison: Comparison, name: str, path: Path, tables: list[str], scratch: Path) -> None:
    """Sizes `tables`, or else each table in turn. CP-SAT gets one model for each table, and one time limit for all."""
    program = convert_program(path, scratch)
    blocks = {block["name"]: block for block in program["blocks"] if block.get("memory")}
    if not blocks:
        return
    ours = run_stagefit("capacity", path, *tables)
    sizes, seconds, is_cpsat_proven = ours.result["tables"], 0.0, True
    for size in (size for size in sizes if size["name"] in blocks):
        theirs = solve_capacity(program, blocks[size["name"]], ours.result["stages"], ours.cpsat_limit - seconds)
        check_agreement(f"{name} {size['name']}", size["entries"] if size["proven"] else None, theirs.value)
        seconds, is_cpsat_proven = seconds + theirs.seconds, theirs.value is not None
        if not is_cpsat_proven:
            break
    # A table at its `max_entries` has no larger size to refute.
    proven_count = sum(size["proven"] or size["at_limit"] for size in sizes)
    result = sizes[0]["entries"] if tables else f"{proven_count} of {len(sizes)}"
    is_proven = proven_count == len(sizes) and ours.result["current"]["status"] == "optimal"
    comparison.add_row(" ".join([name, *tables]), result, ours, is_proven, Answer(is_cpsat_proven or None, seconds))


def capacity(scratch: Path) -> None:
    comparison = Comparison("`capacity` of every table", target_seconds=5)
    for name, path in list_real_programs():
        compare_capacities(comparison, name, path, [], scratch)
    comparison.print_summary()
    comparison = Comparison("`capacity` of one table", target_seconds=1)
    for name, path in list_sizings(scratch):
        for table_name in SIZED_TABLES:
            compare_capacities(comparison, name, path, [table_name], scratch)
    comparison.print_summary()


def summarize_plan(result: Json) -> tuple[str, int] | None:
    """Returns the class and the size of the plan as `solve_plan` does, if both are proven."""
    if result["status"] == "infeasible":
        return "none", 0
    return (result["safety"], len(result["edits"])) if result["status"] == "optimal" and result["safest"] else None


def plan(scratch: Path) -> None:
    comparison = Comparison(f"`plan` for {PLAN_STAGE_REDUCTION} stages fewer", target_seconds=2)
    for name, path in [*list_real_programs(), *list_sizings(scratch)]:
        stage_count = run_stagefit("solve", path).result["stages"] - PLAN_STAGE_REDUCTION
        if stage_count < 1:
            continue
        command = "plan", path, "--max-stages", stage_count
        ours = run_stagefit(*command)
        # `max_stages` is lower than `stage_count` if the chip has fewer stages.
        theirs = solve_plan(convert_program(path, scratch), ours.result["max_stages"], ours.cpsat_limit)
        if theirs.value is not None:
            restricted = run_stagefit(*command, *(f"--forbid={kind}" for kind in UNMODELLED_EDITS))
            check_agreement(name, summarize_plan(restricted.result), theirs.value)
        edits, bound = ours.result["edits"], ours.result["fewest_possible"]
        result = "no plan" if edits is None else f"{len(edits)} edits, bound {bound}"
        comparison.add_row(name, result, ours, summarize_plan(ours.result) is not None, theirs)
    comparison.print_summary()


def list_modelled_savings(result: Json) -> Iterator[Edit]:
    """Yields the savings of `what-if` as the edits of `solve_what_if`, except those of variables."""
    for edit in (saving["edit"] for saving in result["changes"]):
        match edit["kind"]:
            case "empty_table" | "shrink_table" | "shrink_block":
                yield "empty_table", edit.get("table", edit.get("block"))
            case "ignore_dependency":
                yield "ignore_dependency", *sorted(edit["between"])
            case "raise_limit":
                yield "raise_limit", edit["resource"]


def what_if(scratch: Path) -> None:
    comparison = Comparison("`what-if`", target_seconds=2)
    for name, path in [*list_real_programs(), *list_sizings(scratch)]:
        ours = run_stagefit("what-if", path)
        if ours.result["lower_bound"] <= 1:
            continue
        theirs = solve_what_if(convert_program(path, scratch), ours.result["lower_bound"] - 1, ours.cpsat_limit)
        is_proven = ours.result["status"] == "optimal" and not ours.result["undecided"]
        if is_proven and theirs.value is not None:
            # stagefit omits the saving of a variable that is the same edit as that of a pair.
            expected = {edit for edit in theirs.value if edit[0] != "ignore_variable"}
            check_agreement(name, set(list_modelled_savings(ours.result)), expected)
        result = f"{len(ours.result['changes'])} savings, {len(ours.result['undecided'])} undecided"
        comparison.add_row(name, result, ours, is_proven, theirs)
    comparison.print_summary()


if __name__ == "__main__":
    print_tables(__doc__, capacity, plan, what_if)
