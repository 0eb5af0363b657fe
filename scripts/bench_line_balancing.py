#!/usr/bin/env python3
"""Compare stagefit with two line-balancing solvers on instances of Otto, Otto and Scholl, and print Markdown tables.

The solvers run in turn, on one thread. The peers are branch, bound and remember (BBR), and didppy's beam search.
"""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Callable
from itertools import combinations, compress, product
from pathlib import Path
from random import Random

from bench_commands import row, table
from solvers import DATA, REFERENCE, Result, assembly_line, measure, prepare, stagefit

SAMPLE_SEED = 28
HELD_OUT_COUNTS = {20: 5, 50: 20, 100: 30, 1000: 15}  # by task count; 70 in all
INSTANCES_PER_SIZE = 525
TUNING_SAMPLE_FACTOR = 3
HARD_SECONDS = 0.5  # an instance is hard if either of two solvers needs this long to prove it

Solver = Callable[[Path], Result]


def draw_sample(is_held_out: bool) -> list[str]:
    """Returns file names. The held-out and the tuning sample are disjoint, and exclude the outside data."""
    sample = []
    for task_count, count in HELD_OUT_COUNTS.items():
        names = [f"instance_n={task_count}_{number}.txt" for number in range(1, INSTANCES_PER_SIZE + 1)]
        names = [name for name in names if not (DATA / "salbp" / name).exists()]
        Random(f"{SAMPLE_SEED} {task_count}").shuffle(names)
        sample += names[:count] if is_held_out else names[count : count * (1 + TUNING_SAMPLE_FACTOR)]
    return sample


def run_stagefit(instance: Path, time_limit: int) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        return stagefit(assembly_line(instance.resolve(), Path(scratch)), time_limit, threads=1)


def run_bbr(binary: Path, instance: Path, time_limit: int) -> Result:
    """Times the whole process. BBR exits with code 1 when its state memory is full."""
    output, seconds, peak_mib = measure(binary, "-b", 1, "-t", time_limit, instance)
    match = re.search(r"bpp: (\d+) .* UB: (\d+) verified_optimality (\d)", output)
    if not match:
        raise RuntimeError(f"{binary} printed no result for {instance}: {output}")
    root_bound, stages, is_proven = map(int, match.groups())
    return Result(stages if is_proven else min(root_bound, stages), stages, seconds, peak_mib)


def run_didppy(instance: Path, time_limit: int) -> Result:
    """Times the search alone, without Python's startup and the construction of the model."""
    output, _, peak_mib = measure(sys.executable, REFERENCE / "salbp_didp.py", instance, time_limit)
    result = json.loads(output)
    return Result(result["lower_bound"] or 0, result["stages"], result["seconds"], peak_mib)


def run_solvers(solvers: dict[str, Solver], instances: list[Path]) -> dict[str, list[Result]]:
    """Prints a row for each instance. A peer that crashes has no bound and no solution for that instance."""
    results: dict[str, list[Result]] = {name: [] for name in solvers}
    table("instance", *solvers)
    for instance in instances:
        for name, solve in solvers.items():
            try:
                results[name].append(solve(instance))
            except RuntimeError as error:
                if name == "stagefit":
                    raise
                print(f"{name} failed: {error}", file=sys.stderr)
                results[name].append(Result(0, None, 0.0))
        latest = [each[-1] for each in results.values()]
        row(instance.stem, *(f"{each.lower_bound}..{each.stages}, {each.seconds:.2f} s" for each in latest))
        if any(first.contradicts(second) for first, second in combinations(latest, 2)):
            sys.exit(f"{instance.name}: a solution has fewer stages than another solver's lower bound")
    return results


def format_totals(pairs: list[tuple[Result, Result]]) -> list[object]:
    """The number of pairs, the total seconds of each solver, and the speed-up of the first."""
    ours, theirs = (sum(pair[side].seconds for pair in pairs) for side in (0, 1))
    return [len(pairs), f"{ours:.2f} / {theirs:.2f}", f"{theirs / ours:.1f}x" if pairs else ""]


def print_summary(results: dict[str, list[Result]], instances: list[Path]) -> None:
    """Compares stagefit with each peer, with stagefit's figure first in each cell.

    BBR's first heuristic takes seconds on any instance of 1,000 tasks, so the smaller ones also get their own row.
    """
    table("peer", "tasks", "proven", "shorter", "both prove", "seconds", "speed-up", "hard", "seconds", "speed-up")
    for peer, label in product((name for name in results if name != "stagefit"), ("any", "up to 100")):
        is_selected = [label == "any" or "n=1000_" not in instance.name for instance in instances]
        pairs = list(compress(zip(results["stagefit"], results[peer], strict=True), is_selected))
        common = [pair for pair in pairs if all(result.proven for result in pair)]
        hard = [pair for pair in common if max(result.seconds for result in pair) >= HARD_SECONDS]
        stages = [[result.stages or sys.maxsize for result in pair] for pair in pairs]
        proven = " / ".join(str(sum(pair[side].proven for pair in pairs)) for side in (0, 1))
        shorter = " / ".join(str(sum(pair[side] < pair[1 - side] for pair in stages)) for side in (0, 1))
        row(peer, label, proven, shorter, *format_totals(common), *format_totals(hard))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instance_directory", type=Path, help="Instances/ of zixiangliwust/Instances_SALBP1")
    parser.add_argument("bbr_binary", type=Path, help="an optimised build of jordipereiragude/bbr-salbp")
    parser.add_argument("--time-limit", type=int, default=10, metavar="SECONDS", help="for each run (default: 10)")
    parser.add_argument("--skip-didppy", action="store_true", help="compare with BBR only")
    parser.add_argument("--tuning", action="store_true", help="run the tuning sample instead of the held-out one")
    args = parser.parse_args()
    instances = [args.instance_directory / name for name in draw_sample(is_held_out=not args.tuning)]
    if missing := [path for path in (args.bbr_binary, *instances) if not path.is_file()]:
        parser.error(f"{missing[0]} is not a file")
    if args.time_limit < 1:
        parser.error(f"--time-limit must be at least 1, not {args.time_limit}")
    prepare()
    solvers: dict[str, Solver] = {
        "stagefit": lambda instance: run_stagefit(instance, args.time_limit),
        "BBR": lambda instance: run_bbr(args.bbr_binary.resolve(), instance, args.time_limit),
    }
    if not args.skip_didppy:
        solvers["didppy"] = lambda instance: run_didppy(instance, args.time_limit)
    print_summary(run_solvers(solvers, instances), instances)


if __name__ == "__main__":
    main()
