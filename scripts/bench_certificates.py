#!/usr/bin/env python3
"""Certify and check each proven result on the outside data, and print Markdown tables.

Fails if a certificate is refused or, outside line balancing, falls short of its result.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from bench import Suite, known, known_tables, salbp
from bench_commands import row, table
from certificates import Certified, certified
from solvers import DATA, STAGEFIT, Case, Result, prepare, stagefit

Run = tuple[Case, Result, Certified]  # the solve alone, and with a certificate


def programs(directory: str, pattern: str) -> Callable[[Path], Suite]:
    """Those that stagefit reads: the outside data also has programs that it must refuse."""

    def suite(scratch: Path) -> Suite:
        for path in sorted((DATA / directory).glob(pattern)):
            command = [STAGEFIT, "convert", path, "-o", scratch / "converted.json"]
            if subprocess.run(list(map(str, command)), check=False, capture_output=True).returncode == 0:
                yield Case(path.stem, path), None

    return suite


def tables(scratch: Path) -> Suite:
    yield from programs("tables", "*.json")(scratch)
    yield from ((case, bounds) for case, bounds in known_tables(scratch) if case.program.parent == scratch)


def tofino(scratch: Path) -> Suite:
    for case, bounds in programs(".", "tofino*/*/*/")(scratch):
        yield Case(f"{case.program.parent.name} {case.name}", case.program), bounds


SUITES: dict[str, Callable[[Path], Suite]] = {
    "known": known,
    "tables": tables,
    "p4": programs("p4", "*.json"),
    "p4-wild": programs("p4-wild", "*.json"),
    "p4-suite": programs("p4-suite", "*.json"),
    "tofino": tofino,
    "salbp": salbp,
}


def runs(suite: Suite, limit: float, scratch: Path) -> Iterator[Run]:
    for case, _ in suite:
        if (alone := stagefit(case, limit)).proven:
            yield case, alone, certified(case, 3 * limit, scratch)


def summarise(name: str, done: list[Run]) -> None:
    row(
        name,
        len(done),
        sum(proof.is_whole for _, _, proof in done),
        f"{median(proof.result.seconds / alone.seconds for _, alone, proof in done):.1f}x",
        f"{max(proof.result.seconds for _, _, proof in done):.2f}",
        f"{max(proof.check_seconds for _, _, proof in done):.2f}",
        f"{max(proof.megabytes for _, _, proof in done):.2f}",
    )


def detail(case: Case, alone: Result, proof: Certified) -> None:
    times = f"{proof.result.seconds / alone.seconds:.1f}x", f"{proof.check_seconds:.3f}"
    memory = f"{proof.result.peak_mib:.0f} / {proof.check_mib:.0f}"
    row(case.name, alone.stages, proof.lower_bound, *times, memory, f"{proof.megabytes:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; by default all but salbp")
    parser.add_argument("--time-limit", type=float, default=5, help="seconds to solve; thrice that with a proof")
    parser.add_argument("--each", action="store_true", help="print every case, not only the contest's")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    prepare()
    with tempfile.TemporaryDirectory() as directory:
        names, scratch = args.suites or [name for name in SUITES if name != "salbp"], Path(directory)
        done = {name: list(runs(SUITES[name](scratch), args.time_limit, scratch)) for name in names}
    every = [run for suite in done.values() for run in suite]
    table("case", "stages", "certified bound", "cost of `--proof`", "check s", "MiB, proof / check", "MB")
    for run in every:
        if args.each or run[0].program.name == "contest":
            detail(*run)
    table("suite", "proven", "certified", "median cost of `--proof`", "longest s", "longest check s", "largest MB")
    for name, suite in (done | {"all": every}).items():
        summarise(name, suite)
    if short := [run[0].name for name in done if name != "salbp" for run in done[name] if not run[2].is_whole]:
        sys.exit(f"these certificates fall short: {', '.join(short)}")


if __name__ == "__main__":
    main()
