#!/usr/bin/env python3
"""Measures the crossbar's simulator and bound on saturated traffic. Exits with 1 if a target is missed."""

import argparse
import json
import statistics
import sys
from dataclasses import dataclass
from typing import Any

from solvers import STAGEFIT, build, measure

PATTERNS = ("uniform", "hot-spot", "bursty")
SCHEDULERS = ("diagonal", "2drr")
SHORT_RUN, LONG_RUN = 100_000, 20_000_000
MIN_CYCLES_PER_SECOND = 10_000_000
MAX_GROWTH_MIB = 1.0
BOUND_CYCLES = 200
MAX_BOUND_SECONDS = 5.0
UNDECIDED = 3


@dataclass(frozen=True)
class Run:
    result: dict[str, Any]
    cpu_seconds: float
    peak_mib: float


def run(command: str, **flags: str | int) -> Run:
    line = [STAGEFIT, "crossbar", command, "--json", "--load=1", *(f"--{k}={v}" for k, v in flags.items())]
    output, cpu_seconds, peak_mib = measure(*line, cpu_time=True, exit_codes=(0, UNDECIDED))
    return Run(json.loads(output), cpu_seconds, peak_mib)


def bench_simulator() -> bool:
    print("| traffic | scheduler | million cycles a second | peak MiB, short run | long run |\n|---|---|--:|--:|--:|")
    met = True
    for pattern in PATTERNS:
        for scheduler in SCHEDULERS:
            short, long = (
                run("simulate", traffic=pattern, scheduler=scheduler, cycles=cycles) for cycles in (SHORT_RUN, LONG_RUN)
            )
            speed = long.result["cycles"] / long.cpu_seconds
            print(f"| {pattern} | {scheduler} | {speed / 1e6:.1f} | {short.peak_mib:.0f} | {long.peak_mib:.0f} |")
            met &= speed >= MIN_CYCLES_PER_SECOND and long.peak_mib - short.peak_mib <= MAX_GROWTH_MIB
    return met


def bench_bound(seeds: range) -> bool:
    print("| traffic | proven in 5 s | median s | worst s | delivered: best | 2drr | diagonal |\n|---|" + "--:|" * 6)
    met = True
    for pattern in PATTERNS:
        runs = [run("bound", traffic=pattern, cycles=BOUND_CYCLES, seed=seed) for seed in seeds]
        proven = sum(one.result["status"] == "optimal" and one.cpu_seconds <= MAX_BOUND_SECONDS for one in runs)
        seconds = [one.cpu_seconds for one in runs]
        scores = [{"best": one.result, **{gap["scheduler"]: gap for gap in one.result["schedulers"]}} for one in runs]
        means = (statistics.mean(of[name]["delivered"] for of in scores) for name in ("best", "2drr", "diagonal"))
        times = f"{statistics.median(seconds):.1f} | {max(seconds):.1f}"
        print(f"| {pattern} | {proven} of {len(runs)} | {times} |", *(f"{mean:.1f} |" for mean in means))
        met &= proven == len(runs)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50, help="traces of each pattern for the bound")
    parser.add_argument("--first-seed", type=int, default=1000)
    args = parser.parse_args()
    build()
    met = bench_simulator()
    print()
    met &= bench_bound(range(args.first_seed, args.first_seed + args.seeds))
    print("\nall targets met" if met else "\na target was missed")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
