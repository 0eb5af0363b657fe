#!/usr/bin/env python3
"""Time `solve --objective` against CP-SAT and HiGHS on the plain exported model, and print Markdown tables."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ortools.linear_solver.python import model_builder

from bench import HELD_OUT_SIZING
from bench_commands import row, table
from bench_tofino import list_pipes
from solvers import CORES, DATA, STAGEFIT, measure, prepare, resized

TARGET_SECONDS, TARGET_MIB = 10, 500
# The minimum time limit of a baseline, in seconds.
MIN_BASELINE_LIMIT = 1.0
# Programs whose tables are resized with held-out seeds, and the number of stages that they then fill.
RESIZED = (("l2l3-complex", 12), ("l3-dc", 10), ("fabric", 8), ("switch-p416", 14))


@dataclass(frozen=True)
class Run:
    """`value` is None unless a placement was found. A proof that none exists counts as proven."""

    is_proven: bool
    value: int | None
    seconds: float
    peak_mib: float = 0.0

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s" if self.is_proven else f"open at {self.seconds:.1f} s"


def list_cases(group: str, scratch: Path) -> Iterator[tuple[str, Sequence[object]]]:
    """Yields each case's name, and its program with its flags."""
    if group == "tofino":
        yield from ((name, [pipe]) for name, pipe in list_pipes(DATA / "tofino-recompiled", DATA / "tofino"))
    elif group == "held-out":
        cases = (resized(program, HELD_OUT_SIZING, fill, scratch) for program, fill in RESIZED)
        yield from ((case.name, [case.program, "--chip", "rmt"]) for case in cases)
    else:
        yield from ((path.stem, [path, "--chip", "rmt"]) for path in sorted((DATA / group).glob("*.json")))


def run_stagefit(program: Sequence[object], objective: str, limit: float) -> Run | None:
    """Times the whole process. Returns None for an input that stagefit refuses."""
    command = [STAGEFIT, "solve", *program, "--objective", objective, "--time-limit", limit, "--threads", CORES]
    output, seconds, peak_mib = measure(*command, "--json", exit_codes=(0, 1, 2, 3))
    found = json.loads(output)
    if found["status"] == "error":
        return None
    value = found.get("objective", {}).get("value")
    return Run(found["status"] in ("optimal", "infeasible"), value, seconds, peak_mib)


def run_baseline(solver_name: str, model_path: Path, limit: float) -> Run:
    """Times the solve alone, without the export and the loading of the model."""
    model = model_builder.Model()  # type: ignore[no-untyped-call]
    if not model.import_from_mps_file(str(model_path)):
        raise RuntimeError(f"OR-Tools cannot read {model_path}")
    solver = model_builder.Solver(solver_name)
    solver.set_time_limit_in_seconds(limit)
    if solver_name == "sat":
        solver.set_solver_specific_parameters(f"num_workers:{CORES}")
        # Every column has an integral value in some optimal solution, and CP-SAT would scale a continuous one.
        for index in range(model.num_variables):
            model.var_from_index(index).is_integral = True
    else:
        solver.set_solver_specific_parameters("mip_rel_gap=0\noutput_flag=false")
    started = time.perf_counter()
    status = solver.solve(model)
    seconds = time.perf_counter() - started
    is_optimal = status == model_builder.SolveStatus.OPTIMAL
    is_proven = is_optimal or status == model_builder.SolveStatus.INFEASIBLE
    return Run(is_proven, round(solver.objective_value) if is_optimal else None, seconds)


def run_baselines(program: Sequence[object], objective: str, limit: float, scratch: Path) -> list[Run]:
    """Returns the runs of CP-SAT and HiGHS, or none if an obstacle leaves no model. HiGHS only has to beat CP-SAT."""
    model_path = scratch / "model.mps"
    command = [STAGEFIT, "export", *program, "--objective", objective, "--plain", "-o", model_path]
    exported = subprocess.run(list(map(str, command)), check=False, capture_output=True)
    if exported.returncode == 1:
        return []
    exported.check_returncode()
    cpsat = run_baseline("sat", model_path, limit)
    return [cpsat, run_baseline("highs", model_path, min(limit, cpsat.seconds))]


def compare_solvers(objective: str, arguments: argparse.Namespace, scratch: Path) -> None:
    table("input", objective, "stagefit", "MiB", "CP-SAT", "HiGHS", "speedup")
    on_target: list[bool] = []
    speedups: list[float] = []
    for group in arguments.groups:
        for name, program in list_cases(group, scratch):
            ours = run_stagefit(program, objective, arguments.limit)
            if ours is None:
                continue
            limit = min(arguments.limit, max(MIN_BASELINE_LIMIT, arguments.cap * ours.seconds))
            baselines = run_baselines(program, objective, limit, scratch)
            if ours.is_proven and any(run.is_proven and run.value != ours.value for run in baselines):
                raise RuntimeError(f"{name}: the solvers disagree on the {objective}: {ours!r} and {baselines!r}")
            on_target.append(ours.is_proven and ours.seconds <= TARGET_SECONDS and ours.peak_mib <= TARGET_MIB)
            # A baseline that stays open counts with its time limit, which understates the speedup.
            speedup = min((run.seconds for run in baselines if run.is_proven), default=limit) / ours.seconds
            speedups += [speedup] if baselines else []
            cells = [*baselines, f"{speedup:.2f}"] if baselines else ["", "", ""]
            row(f"{group}/{name}", ours.value, ours, f"{ours.peak_mib:.0f}", *cells)
    print(f"\n{objective}: {sum(on_target)} of {len(on_target)} proven within {TARGET_SECONDS} s and {TARGET_MIB} MiB;")
    print(f"geometric mean of the speedups over the better baseline: {statistics.geometric_mean(speedups):.2f}")


def main() -> None:
    groups = ["tables", "p4", "tofino", "held-out"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objectives", nargs="+", choices=["latency", "power"], default=["latency", "power"])
    parser.add_argument("--groups", nargs="+", choices=groups, default=groups)
    parser.add_argument("--limit", type=float, default=TARGET_SECONDS, help="time limit of each run, in seconds")
    parser.add_argument("--cap", type=float, default=1000, help="stop a baseline at this multiple of stagefit's time")
    parser.add_argument("--no-build", action="store_true", help="use target/release/stagefit as it is")
    arguments = parser.parse_args()
    if not arguments.no_build:
        prepare()
    with tempfile.TemporaryDirectory() as scratch:
        for objective in arguments.objectives:
            compare_solvers(objective, arguments, Path(scratch))


if __name__ == "__main__":
    main()
