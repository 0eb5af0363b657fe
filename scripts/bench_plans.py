#!/usr/bin/env python3
"""Time `plan`, `--near`, `--balance` and `what-if`, and print Markdown tables."""

import json
import random
from itertools import islice
from pathlib import Path
from typing import Any

from bench import HELD_OUT_SEED
from bench_commands import print_tables, row, table
from solvers import CORES, DATA, STAGEFIT, generated, measure

SWITCH = DATA / "p4/switch-p416.json"


def run(*arguments: object) -> tuple[dict[str, Any], float, float]:
    output, seconds, peak_mib = measure(STAGEFIT, *arguments, "--threads", CORES, "--json")
    return json.loads(output), seconds, peak_mib


def plans(_: Path) -> None:
    """Each program, four stages below its optimum. A pipe without a dependency graph is no program."""
    pipes = [graph.parent.parent for graph in DATA.glob("tofino/*/*/graphs/dep.json")]
    programs = sorted([*DATA.glob("p4/*.json"), *DATA.glob("tables/*.json"), *pipes])
    table("`plan`", "optimum", "asked", "edits", "lower bound", "seconds", "MiB")
    proven_count, slowest = 0, 0.0
    for program in programs:
        optimum = run("solve", program)[0]["stages"]
        asked = max(1, optimum - 4)
        found, seconds, peak_mib = run("plan", program, "--max-stages", asked)
        proven_count, slowest = proven_count + (found["status"] in ("optimal", "infeasible")), max(slowest, seconds)
        counts = (len(found["edits"]), found["fewest_possible"]) if found["edits"] is not None else ("none", "")
        if optimum > asked:
            row(program.relative_to(DATA), optimum, asked, *counts, f"{seconds:.2f}", f"{peak_mib:.0f}")
    print(f"\n{proven_count} of {len(programs)} are proven, and the slowest took {slowest:.1f} s.")


def steady(scratch: Path) -> None:
    old, converted = scratch / "old.csv", scratch / "switch.json"
    table("", "stages", "best", "lower bound", "seconds", "MiB")

    def show(name: str, *arguments: object) -> None:
        found, seconds, peak_mib = run("solve", *arguments, "--time-limit", 10)
        if "moves" in found:
            figures = len(found["moves"]), found["moves_lower_bound"]
        else:
            figures = round(found["peak"], 3), round(found["peak_lower_bound"], 3)
        row(name, found["stages"], *figures, f"{seconds:.2f}", f"{peak_mib:.0f}")

    def forces_moves(size: str) -> bool:
        return bool(run("solve", SWITCH, "--near", old, "--size", size, "--time-limit", 1)[0].get("moves"))

    run("convert", SWITCH, "-o", converted)
    run("solve", SWITCH, "-o", old)
    tables = [block for block in json.loads(converted.read_text())["blocks"] if block.get("entries", 0) >= 1024]
    random.Random(HELD_OUT_SEED).shuffle(tables)
    sizes = (f"{grown['name']}={50 * grown['entries']}" for grown in tables)
    # Most tables can grow where they are.
    for size in islice(filter(forces_moves, sizes), 10):
        show(f"switch.p4 `--near --size {size}`", SWITCH, "--near", old, "--size", size)
    for stages in (16, 18, 20, 32):
        show(f"switch.p4 `--balance --max-stages {stages}`", SWITCH, "--balance", "--max-stages", stages)
    for chip in ("q1", "q2"):
        contest = DATA / "contest", "--chip", chip
        run("solve", *contest, "-o", old)
        show(f"contest {chip} `--near --limit ALU=45`", *contest, "--near", old, "--limit", "ALU=45")
        # With one TCAM a stage, every peak is 1.
        roomy = "--limit", "TCAM=4", "--limit", "HASH=8", "--max-stages", 60
        show(f"contest {chip} `--balance {' '.join(map(str, roomy))}`", *contest, "--balance", *roomy)


def what_if(scratch: Path) -> None:
    table("`what-if`, up to 10 s", "savings", "save nothing", "undecided", "seconds")
    cases = [
        generated(family, 2000, HELD_OUT_SEED, scratch) for family in ("contest_like", "deep", "wide", "tight_fold")
    ]
    lines: dict[str, list[object]] = {f"contest {chip}": [DATA / "contest", "--chip", chip] for chip in ("q1", "q2")}
    for name, line in (lines | {case.name: [case.program, *case.setting] for case in cases}).items():
        found, seconds, _ = run("what-if", *line, "--time-limit", 10)
        row(name, *(len(found[key]) for key in ("changes", "saves_nothing", "undecided")), f"{seconds:.2f}")


if __name__ == "__main__":
    print_tables(__doc__, plans, steady, what_if)
