#!/usr/bin/env python3
"""Time stagefit's commands by themselves, and print Markdown tables of wall time and peak memory."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import HELD_OUT_SEED
from extremes import programs
from solvers import CORES, DATA, STAGEFIT, Case, generated, measure, prepare, stagefit


def cost(*arguments: object) -> str:
    _, seconds, peak_mib = measure(STAGEFIT, *arguments)
    return f"{seconds:.2f} s, {peak_mib:.0f} MiB"


def table(*heading: object) -> None:
    print()
    row(*heading)
    row("---", *["--:"] * (len(heading) - 1))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def sizes(scratch: Path) -> None:
    table(
        "blocks", "bounds at 1 s", "bounds at 10 s", "solve, up to 10 s", "verify", "graph", "export", "as MPS", "LP MB"
    )
    placement, model = scratch / "placement.csv", scratch / "model.lp"
    cases = [generated("contest_like", blocks, HELD_OUT_SEED, scratch) for blocks in (600, 2000, 6000, 20_000)]
    shared = [Case(f"nested-6000 {chip}", DATA / "generated/nested-6000", chip) for chip in ("q1", "q2")]
    for case in cases + shared:
        early, late = stagefit(case, 1), stagefit(case, 10, "-o", placement)
        problem = [case.program, *case.setting]
        row(
            case.name,
            *(f"{result.lower_bound}..{result.stages}" for result in (early, late)),
            f"{late.seconds:.2f} s, {late.peak_mib:.0f} MiB",
            cost("verify", *problem, placement),
            cost("graph", *problem, "--json"),
            cost("export", *problem, "-o", model),
            cost("export", *problem, "-o", model.with_suffix(".mps"), "--time-limit", 300),
            f"{model.stat().st_size / 1e6:.0f}",
        )


def capped(*arguments: object) -> str:
    """How a command ends within 2 GiB of address space. A signal shows as an exit code above 128."""
    script = 'ulimit -v 2097152; exec /usr/bin/time -f "%e %M" "$@" >/dev/null'
    command = ["bash", "-c", script, "bash", *map(str, (STAGEFIT, *arguments))]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    seconds, kib = done.stderr.split()[-2:]
    return f"exit {done.returncode}, {float(seconds):.1f} s, {int(kib) / 1024:.0f} MiB"


def extremes(scratch: Path) -> None:
    """Under a limit of 5 s, every command must end within 6 s and with an exit code below 4."""
    path, placement = scratch / "program.json", scratch / "placement.csv"
    runs: dict[str, list[object]] = {
        "solve": ["-o", placement],
        "solve --proof": [scratch / "proof"],
        "verify": [placement],
        "export": ["-o", scratch / "model.lp"],
        "graph": ["-o", scratch / "graph.dot"],
        "convert": ["-o", scratch / "converted.json"],
        "explain": [],
        "what-if": [],
        "diff": [path],
    }
    table("with `--time-limit 5`", *(f"`{name}`" for name in runs))
    for name, program in programs().items():
        path.write_text(json.dumps(program))
        placement.write_text("0,b0\n")
        lines = ([command.split()[0], path, *command.split()[1:], *rest] for command, rest in runs.items())
        row(name, *(capped(*line, "--time-limit", 5, "--threads", CORES) for line in lines))


def contest_like(scratch: Path) -> None:
    table("blocks", "programs", "proven", "median s", "worst s")
    for blocks, count in ((200, 40), (600, 40), (1000, 40), (2000, 10)):
        cases = (generated("contest_like", blocks, HELD_OUT_SEED + seed, scratch) for seed in range(count))
        results = sorted((stagefit(case, 60) for case in cases), key=lambda result: result.seconds)
        times = (f"{results[place].seconds:.3f}" for place in (count // 2, -1))
        row(blocks, count, sum(result.proven for result in results), *times)


def p4(scratch: Path) -> None:
    table("program", "blocks", "greedy", "optimum", "import ms", "solve ms")
    for program in sorted((DATA / "p4").glob("*.json")):
        output, seconds, _ = measure(STAGEFIT, "solve", program, "--json")
        found = json.loads(output)
        optimum = found["stages"] if found["status"] == "optimal" else "not proven"
        importing = measure(STAGEFIT, "convert", program, "-o", scratch / "converted.json")[1]
        counts = len(found["placement"]), found["statistics"]["greedy_stages"], optimum
        row(program.stem, *counts, f"{1000 * importing:.0f}", f"{1000 * seconds:.0f}")


def commands(scratch: Path) -> None:
    cases = [
        generated("other_scarce", 100, HELD_OUT_SEED, scratch),
        Case("contest q1", DATA / "contest", "q1"),
        Case("contest q2", DATA / "contest", "q2"),
        Case("switch.p4", DATA / "p4/switch-p416.json", "rmt", "classic"),
        generated("contest_like", 1000, HELD_OUT_SEED + 1, scratch),
    ]
    times: dict[str, list[str]] = {}
    placement, edited = scratch / "placement.csv", scratch / "edited.json"
    for case in cases:
        stagefit(case, 60, "-o", placement)
        # The edit for `diff`: a block of the last stage must now be followed by another.
        first, *_, last = (line.split(",")[1] for line in placement.read_text().splitlines() if "," in line)
        measure(STAGEFIT, "convert", case.program, *case.setting, "-o", edited)
        program = json.loads(edited.read_text())
        program["blocks"].append({"name": "added"})
        program["dependencies"] += [{"from": last, "to": "added", "lag": 3}]
        edited.write_text(json.dumps(program))
        runs: dict[str, list[object]] = {
            "solve": [],
            "solve --proof": [scratch / "proof"],
            "verify": [placement],
            "bound": [placement],
            "graph": [],
            "convert": ["-o", scratch / "converted.json"],
            "export": ["-o", scratch / "model.mps"],
            "explain": [],
            "explain --block": [first],
            "what-if": [],
            "diff": [edited],
            "report": ["-o", scratch / "report.html"],
        }
        for name, rest in runs.items():
            command, *flags = name.split()
            line = [STAGEFIT, command, case.program, *flags, *rest, *case.setting]
            times.setdefault(name, []).append(
                " / ".join(f"{measure(*line, *form)[1]:.2f}" for form in ([], ["--json"]))
            )
    table("seconds, text / JSON", *(case.name for case in cases))
    for name, cells in times.items():
        row(f"`{name}`", *cells)


def print_tables(description: str | None, *parts: Callable[[Path], None]) -> None:
    """Runs the parts that the command line names, each with a scratch directory."""
    tables = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"{', '.join(tables)}; by default all")
    names = parser.parse_args().tables
    if unknown := set(names) - set(tables):
        parser.error(f"there is no table {unknown.pop()}")
    prepare()
    for name in names or tables:
        with tempfile.TemporaryDirectory() as scratch:
            tables[name](Path(scratch))


if __name__ == "__main__":
    print_tables(__doc__, sizes, extremes, contest_like, p4, commands)
