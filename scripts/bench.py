#!/usr/bin/env python3
"""Run stagefit and CP-SAT in turn on the same two cores, and print Markdown tables. Fails on any contradiction."""

import argparse
import csv
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import geometric_mean

from generate import FAMILIES
from solvers import CORES, DATA, Case, Result, assembly_line, cpsat, generated, prepare, resized, stagefit

HELD_OUT_SEED = 2000  # tuning uses only lower seeds
HELD_OUT_SIZING = 10_000  # the same, for the sizes of tables
RATIO_TARGET = 10
QUICK_MARGIN = 0.01


@dataclass(frozen=True)
class Race:
    case: Case
    limit: float
    ours: Result
    theirs: Result

    @property
    def ratio(self) -> float:
        """A time-out counts as the limit, on either side."""
        ours, theirs = (result.seconds if result.proven else self.limit for result in (self.ours, self.theirs))
        return theirs / ours


Suite = Iterator[tuple[Case, Result | None]]  # each case, with its published bounds


def rows(path: Path) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def published(row: dict[str, str]) -> Result:
    return Result(int(row["lower_bound"]), int(row["stages"]), 0)


def known(_: Path) -> Suite:
    for row in rows(DATA / "known.csv"):
        name = f"{Path(row['program']).name} {row['chip']} {row['control']}"
        yield Case(name, DATA / row["program"], row["chip"], row["control"], int(row["greedy"])), published(row)


def renumbered(scratch: Path) -> Suite:
    """The contest as given, and with its blocks renamed and its rows shuffled."""
    for case, bounds in known(scratch):
        if case.program.name != "contest" or case.control != "paths":
            continue
        yield case, bounds
        for seed in range(HELD_OUT_SEED, HELD_OUT_SEED + 2):
            directory = scratch / f"contest-{seed}"
            renumber(case.program, directory, Random(seed))
            yield replace(case, name=f"{case.name}, renumbered {seed}", program=directory), bounds


def renumber(source: Path, directory: Path, random: Random) -> None:
    tables = [list(csv.reader((source / f"attachment{n}.csv").read_text().splitlines())) for n in (1, 2, 3)]
    header, names = tables[0].pop(0), [row[0] for row in tables[0]]
    new = dict(zip(names, random.sample(names, len(names)), strict=True))
    directory.mkdir(exist_ok=True)
    for number, table in enumerate(tables, 1):
        renamed = [[new[cell] if cell and (i == 0 or number == 3) else cell for i, cell in enumerate(r)] for r in table]
        random.shuffle(renamed)
        with open(directory / f"attachment{number}.csv", "w", newline="") as file:
            csv.writer(file).writerows([header] * (number == 1) + renamed)


def held_out(scratch: Path) -> Suite:
    for family in (family for family in FAMILIES if family != "anything"):
        for index, blocks in enumerate((200, 400, 600, 800, 1000)):
            yield generated(family, blocks, HELD_OUT_SEED + index, scratch), None


def known_tables(scratch: Path) -> Suite:
    for row in rows(DATA / "tables/known.csv"):
        name, seed = row["program"], row["seed"]
        case = (
            resized(name, int(seed), float(row["fill"]), scratch) if seed else Case(name, DATA / f"tables/{name}.json")
        )
        yield case, published(row)


def held_out_tables(scratch: Path) -> Suite:
    """The programs and fills of the known cases, with other seeds."""
    sized = [row for row in rows(DATA / "tables/known.csv") if row["seed"]]
    for seed, row in enumerate(sized * 2, HELD_OUT_SIZING):
        yield resized(row["program"], seed, float(row["fill"]), scratch), None


def salbp(scratch: Path) -> Suite:
    for row in rows(DATA / "salbp/known.csv"):
        yield assembly_line(row["file"], scratch), published(row)


SUITES: dict[str, tuple[Callable[[Path], Suite], float]] = {
    "contest": (renumbered, 60),
    "known": (known, 30),
    "generated": (held_out, 30),
    "tables": (known_tables, 30),
    "resized": (held_out_tables, 30),
    "salbp": (salbp, 10),
}


def cells(result: Result) -> str:
    bounds = f"{result.stages}" if result.proven else f"{result.lower_bound}..{result.stages or '?'}"
    to_best = "" if result.seconds_to_best is None else f" {result.seconds_to_best:.3f} |"
    return f"{bounds} |{to_best} {f'{result.seconds:.3f}' if result.proven else '-'} | {result.peak_mib:.0f}"


def run(name: str, scratch: Path) -> list[Race]:
    suite, limit = SUITES[name]
    print(f"\n## {name}, {limit} s each\n")
    print("| case | stagefit | s to best | s to proof | MiB | CP-SAT | s to proof | MiB | ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    races = []
    for case, bounds in suite(scratch):
        ours = stagefit(case, limit)
        race = Race(case, limit, ours, cpsat(case, limit, ours))
        print(f"| {case.name} | {cells(ours)} | {cells(race.theirs)} | {race.ratio:.1f} |", flush=True)
        if ours.contradicts(race.theirs) or (bounds and ours.contradicts(bounds)):
            sys.exit(f"{case.name}: the results contradict each other; the published bounds are {bounds}")
        races.append(race)
    summarise(races, limit)
    return races


def summarise(races: list[Race], limit: float) -> None:
    print()
    for seconds in (0.5, limit):
        ours, theirs = (sum(time <= seconds for time in times) for times in proof_times(races).values())
        print(f"- proven within {seconds} s, of {len(races)}: stagefit {ours}, CP-SAT {theirs}")
    print(f"- stagefit's most: {max(race.ours.seconds for race in races):.2f} s,", end=" ")
    print(f"{max(race.ours.peak_mib for race in races):.0f} MiB;", end=" ")
    print(f"geometric mean of all ratios {geometric_mean(max(race.ratio, 1e-3) for race in races):.0f}x")
    if slow := [race for race in races if race.theirs.seconds >= 1]:
        ratios = [race.ratio for race in slow]
        missed = [race.case.name for race in slow if race.ratio < RATIO_TARGET]
        print(f"- CP-SAT needs 1 s or more on {len(slow)}: geometric mean {geometric_mean(ratios):.0f}x,", end=" ")
        print(f"least {min(ratios):.1f}x; below {RATIO_TARGET}x: {', '.join(missed) or 'none'}")
    if quick := [race for race in races if race.theirs.seconds < 1]:
        missed = [race.case.name for race in quick if race.ours.seconds > race.theirs.seconds + QUICK_MARGIN]
        print(f"- it needs less on {len(quick)}; stagefit is over 10 ms slower on: {', '.join(missed) or 'none'}")


def proof_times(races: list[Race]) -> dict[str, list[float]]:
    sides = {"stagefit": [race.ours for race in races], "CP-SAT": [race.theirs for race in races]}
    return {name: sorted(result.seconds for result in results if result.proven) for name, results in sides.items()}


def plot(suites: dict[str, list[Race]], path: Path) -> None:
    from matplotlib import pyplot, rc_context

    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "stagefit"}):
        figure, panels = pyplot.subplots(1, len(suites), figsize=(3.4 * len(suites), 3.2), squeeze=False)
        for panel, (name, races) in zip(panels[0], suites.items(), strict=True):
            first, limit = 0.001, races[0].limit
            for (solver, times), style in zip(proof_times(races).items(), ("-", "--"), strict=True):
                steps = [first, *(max(first, time) for time in times), max([limit, *times])]
                panel.step(steps, [*range(len(times) + 1), len(times)], style, where="post", label=solver)
            panel.set(xscale="log", xlabel="seconds", title=f"{name} ({len(races)})", ylim=(0, len(races) * 1.04))
            panel.grid(alpha=0.3)
        panels[0][0].set_ylabel("instances proven optimal")
        panels[0][0].legend()
        figure.tight_layout()
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; by default all")
    parser.add_argument("--plot", type=Path, help="write an SVG of instances proven against time")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    prepare()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with tempfile.TemporaryDirectory() as scratch:
        suites = {name: run(name, Path(scratch)) for name in args.suites or SUITES}
    if args.plot:
        plot({name: races for name, races in suites.items() if name != "contest"} or suites, args.plot)


if __name__ == "__main__":
    main()
