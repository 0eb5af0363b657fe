#!/usr/bin/env python3
"""Time what the Python package adds to a solve, and print a Markdown table. scripts/install-wheel must run first."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import stagefit
from bench import HELD_OUT_SEED
from bench_commands import row, table
from solvers import generated

Program = dict[str, Any]


def program(blocks: int, seed: int, scratch: Path) -> Program:
    case = generated("contest_like", blocks, seed, scratch)
    command = ["-m", "stagefit", "convert", case.program, *case.setting, "-o", "-"]
    converted = subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    return dict(json.loads(converted.stdout))


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def call_and_overhead(program: Program) -> tuple[float, float]:
    """The seconds of a whole call, and those outside the solver's own clock."""
    started = time.perf_counter()
    result = stagefit.solve(program, time_limit=2)
    seconds = time.perf_counter() - started
    return seconds, seconds - result.data["statistics"]["seconds"]


def calls(scratch: Path) -> None:
    table("dict", "calls", "median call", "slowest program", "median beyond the solve", "most beyond it")
    for blocks, seeds, repeats in [(20, 20, 100), (6000, 3, 5)]:
        programs = [program(blocks, HELD_OUT_SEED + seed, scratch) for seed in range(seeds)]
        runs = [zip(*(call_and_overhead(each) for _ in range(repeats)), strict=True) for each in programs]
        whole, beyond = zip(*(map(median, run) for run in runs), strict=True)
        figures = median(whole), max(whole), median(beyond), max(beyond)
        row(f"{blocks} blocks", f"{seeds} × {repeats}", *(f"{1000 * seconds:.2f} ms" for seconds in figures))


def threads(scratch: Path) -> None:
    def solve_often(program: Program) -> None:
        for _ in range(20):
            assert stagefit.solve(program, threads=1).status == "optimal"

    # One program twice, so that both threads have the same work.
    programs = [program(600, HELD_OUT_SEED, scratch) for _ in range(2)]
    table("20 solves each of two 600-block dicts", "time", "speed-up")
    alone = 0.0
    for count in (1, 2):
        with ThreadPoolExecutor(count) as pool:
            seconds = median(timed(lambda: list(pool.map(solve_often, programs))) for _ in range(3))
        alone = alone or seconds
        row(f"{count} thread{'s' * (count > 1)}", f"{seconds:.2f} s", f"{alone / seconds:.2f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        calls(Path(scratch))
        threads(Path(scratch))


if __name__ == "__main__":
    main()
