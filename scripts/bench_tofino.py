#!/usr/bin/env python3
"""Bound and time the Tofino builds, compare the model's memory with the compiler's, and print Markdown tables."""

import csv
import json
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from bench import HELD_OUT_SEED
from bench_commands import cost, print_tables, row, table
from cpsat_questions import count_memory
from solvers import DATA, STAGEFIT, measure

Json = dict[str, Any]
# By the compiler's name for a table and by stage, the units of each memory.
Usage = dict[tuple[str, int], Counter[str]]
MEMORIES = ("SRAM", "TCAM", "MAP_RAM")


def list_pipes(*roots: Path) -> Iterator[tuple[str, Path]]:
    for root in roots:
        for pipe in sorted(graphs.parents[1] for graphs in root.glob("**/graphs/dep.json")):
            yield str(pipe.relative_to(root)).removesuffix("/pipe"), pipe


def run_json(*arguments: object) -> Json:
    result: Json = json.loads(measure(STAGEFIT, *arguments)[0])
    return result


def bounds(scratch: Path) -> None:
    """A real build should be proven within 0.2 s and 100 MiB, and no recompile may be shorter than its bound."""
    table("build", "blocks", "compiler", "as built", "bound", "shortest recompile", "`bound`", "`explain`")
    for target, seed in product(("tofino", "tofino2"), range(HELD_OUT_SEED, HELD_OUT_SEED + 3)):
        generator = Path(__file__).with_name("generate_tofino.py")
        directory = scratch / f"made-up-{target}-{seed}"
        subprocess.run([sys.executable, generator, directory, "--seed", str(seed), "--target", target], check=True)
    with (DATA / "tofino-recompiled/RESULTS.tsv").open() as results:
        shortest = {result["name"]: result["shortest"] for result in csv.DictReader(results, delimiter="\t")}
    for name, pipe in list_pipes(DATA / "tofino-recompiled", DATA / "tofino", scratch):
        found = run_json("solve", pipe, "--json")
        as_built, bound = (it["stages"] if it["status"] == "optimal" else "open" for it in (found["as_built"], found))
        recompiled = shortest.get(name.replace("-", "_"), "")
        costs = (cost(command, pipe) for command in ("bound", "explain"))
        row(name, len(found["placement"]), found["compiler_stages"], as_built, bound, recompiled, *costs)


def sum_usage(program: Json) -> Usage:
    """What the compiler's placement takes in `program`. A group's demand counts for its stage alone."""
    usage: Usage = defaultdict(Counter)
    stages = {block["name"]: block["compiled"]["stage"] for block in program["blocks"]}
    for block in program["blocks"]:
        compiled = block["compiled"]
        for stage, entries in compiled.get("parts", [(compiled["stage"], block.get("entries", 1))]):
            units = usage[compiled["table"], stage]
            units.update(block.get("demand", {}))
            for memory in block.get("memory", []):
                units[memory["resource"]] += count_memory(memory, entries)
    tables = {block["name"]: block["compiled"]["table"] for block in program["blocks"]}
    for group in program["same_stage"]:
        users = {tables[block] for block in group["blocks"]}
        usage[users.pop() if len(users) == 1 else "", stages[group["blocks"][0]]].update(group.get("demand", {}))
    return usage


def memory(_: Path) -> None:
    """For each part of a table with entries: the model's memory against the compiler's. It must never be more."""
    table("build", "parts", "equal", "model lower", "model higher", "SRAM, model / compiler", "TCAM, model / compiler")
    for name, pipe in list_pipes(DATA / "tofino-recompiled", DATA / "tofino"):
        program, as_built = (run_json("convert", pipe, "-o", "-", *flags) for flags in ([], ["--as-built"]))
        sized = {block["compiled"]["table"] for block in program["blocks"] if "entries" in block}
        modelled, built = sum_usage(program), sum_usage(as_built)
        differences = [
            [modelled[part][it] - built[part][it] for it in MEMORIES] for part in modelled if part[0] in sized
        ]
        equal_count, higher_count = sum(not any(it) for it in differences), sum(max(it) > 0 for it in differences)
        totals = (
            " / ".join(str(sum(units[resource] for units in usage.values())) for usage in (modelled, built))
            for resource in ("SRAM", "TCAM")
        )
        row(name, len(differences), equal_count, len(differences) - equal_count - higher_count, higher_count, *totals)


if __name__ == "__main__":
    print_tables(__doc__, bounds, memory)
