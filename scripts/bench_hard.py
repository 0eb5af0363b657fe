#!/usr/bin/env python3
"""Run stagefit on the kinds of input that are hardest for it, and print Markdown tables."""

import sys
from collections.abc import Iterable
from pathlib import Path

from bench import HELD_OUT_SEED, published, rows
from bench_commands import print_tables, row, table
from generate import FAMILIES
from solvers import CORES, DATA, Case, Result, assembly_line, from_json, generated, reference_module, stagefit

HELD_OUT_MIXED = 100_000  # tuning uses only lower seeds of mixed.py
SEEDS_OF_A_FAMILY = 61


def left_open(cases: Iterable[Case], limit: float, threads: int = CORES) -> tuple[int, dict[Case, Result]]:
    """How many cases there are, and the results of those that are not proven."""
    results = {case: stagefit(case, limit, threads=threads) for case in cases}
    return len(results), {case: result for case, result in results.items() if not result.proven}


def listed(results: dict[Case, Result]) -> str:
    return ", ".join(f"{case.name} ({result.lower_bound}..{result.stages})" for case, result in results.items())


def slow(_: Path) -> None:
    """Each should be proven within 0.2 s, and rmt-tcam-30 within 2 s."""
    table("case", "bounds", "seconds")
    for program in sorted((DATA.parent / "cases/slow").iterdir()):
        found = stagefit(Case(program.name, program), 10)
        row(program.stem, f"{found.lower_bound}..{found.stages}", f"{found.seconds:.2f}")


def mixed(scratch: Path) -> None:
    """At most 2 should be open, and none that CP-SAT proves."""
    seeds = range(HELD_OUT_MIXED, HELD_OUT_MIXED + 1500)
    programs = {f"mixed-{seed}": reference_module("mixed").generate(seed) for seed in seeds}
    count, hard = left_open((from_json(name, program, scratch) for name, program in programs.items()), 1, threads=1)

    def is_proven_by_peer(case: Case, ours: Result) -> bool:
        peer = reference_module("mixed_cpsat").Problem(programs[case.name])
        return peer.solve(ours.first_stages or peer.horizon(), 2, "stages")[0] in ("OPTIMAL", "INFEASIBLE")

    table("programs", "open after 1 s on one thread", "of those, CP-SAT proves in 2 s", "which")
    row(count, len(hard), sum(is_proven_by_peer(*each) for each in hard.items()), listed(hard))


def lines(scratch: Path) -> None:
    """All that branch, bound and remember proves should take 2 s each, and half its time in all."""
    theirs, ours = {each["file"]: each for each in rows(DATA / "salbp/bbr.csv")}, {}
    for known in rows(DATA / "salbp/known.csv"):
        name = known["file"]
        ours[name] = stagefit(assembly_line(name, scratch), 10, threads=1)
        if ours[name].contradicts(published(known)):
            sys.exit(f"{name}: {ours[name]} contradicts the published bounds")
    common = [name for name, each in theirs.items() if each["proven"] == "1"]
    table("one thread, 10 s", "proven", f"the {len(common)}: worst s", "total s", "placements longer than the other's")
    for solver, proven, seconds, sign in (
        ("stagefit", sum(each.proven for each in ours.values()), [ours[name].seconds for name in common], 1),
        ("branch, bound and remember", len(common), [float(theirs[name]["seconds"]) for name in common], -1),
    ):
        longer = sum(sign * ((ours[name].stages or 0) - int(each["stages"])) > 0 for name, each in theirs.items())
        row(solver, proven, f"{max(seconds):.2f}", f"{sum(seconds):.1f}", longer)


def families(scratch: Path) -> None:
    """At most 2 of each set should be open."""
    table("seeds", "programs", "open after 3 s", "which")
    for name, first in (("tuning", 0), ("fresh", HELD_OUT_SEED)):
        seeds = range(first, first + SEEDS_OF_A_FAMILY)
        cases = (generated(family, 200 * (seed % 5 + 1), seed, scratch) for family in FAMILIES for seed in seeds)
        count, hard = left_open(cases, 3)
        row(name, count, len(hard), listed(hard))


def large(scratch: Path) -> None:
    """Nine in ten should be proven, and no gap be above 1%."""
    table("6,000 blocks", "programs", "open after 10 s", "widest gap", "which")
    for family in (family for family in FAMILIES if family != "anything"):
        seeds = range(HELD_OUT_SEED, HELD_OUT_SEED + (20 if family == "contest_like" else 3))
        count, hard = left_open((generated(family, 6000, seed, scratch) for seed in seeds), 10)
        widest = max(((each.stages or 0) / each.lower_bound - 1 for each in hard.values()), default=0)
        row(family, count, len(hard), f"{widest:.1%}", listed(hard))


def ilp(_: Path) -> None:
    """Each should be proven within 8 s."""
    table("`--engine ilp` on the contest", "bounds", "seconds")
    for chip in ("q1", "q2"):
        for control in ("paths", "branches", "classic"):
            found = stagefit(Case("contest", DATA / "contest", chip, control), 8, "--engine", "ilp")
            row(f"{chip} {control}", f"{found.lower_bound}..{found.stages}", f"{found.seconds:.2f}")


if __name__ == "__main__":
    print_tables(__doc__, slow, mixed, lines, families, large, ilp)
