#!/usr/bin/env python3
"""Benchmark `optimize` with a real bf-p4c, and print Markdown tables.

The peer is the best of the compiler's default, `--alt-phv-alloc`, and `--num-stages-override` at any value.
PROGRAMS has one directory for each name in the outside data's tofino-recompiled/SOURCES.tsv, with its notes applied.
"""

import argparse
import csv
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench import HELD_OUT_SEED
from bench_commands import row, table
from solvers import DATA, REFERENCE, STAGEFIT

RECOMPILED = DATA / "tofino-recompiled"
CHIP_STAGES = {"tofino": 12, "tofino2": 20}
ALT_PHV_ALLOC = "-Xp4c=--alt-phv-alloc"
GENERATED_COUNT = 10
GROWN_NAMES = ["fabric_large", "flowrest", "redplane_nat", "scallop", "linkguardian_sender", "cebinae"]
GROWN_TABLE_COUNT = 3
GROWN_PERCENTAGES = (50, 65, 80, 90, 97)
SIZE_STEP = 512

Json = dict[str, Any]


@dataclass(frozen=True)
class Program:
    name: str
    directory: Path
    main_file: str
    target: str = "tofino"
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Benchmark:
    compiler: str
    programs_directory: Path
    scratch: Path
    names: list[str]
    optimize_flags: list[str]

    def is_selected(self, name: str) -> bool:
        return not self.names or name in self.names

    def list_public_programs(self) -> Iterator[Program]:
        for source in read_rows("SOURCES.tsv"):
            options = [f"-Xp4c={word}" for word in source["notes"].split() if word.startswith("--")]
            arguments = (*source["flags"].split(), *options)
            yield Program(
                source["name"], self.programs_directory / source["name"], source["main"], source["target"], arguments
            )

    def optimize(self, program: Program, *flags: str) -> Json:
        """Runs one compile at a time, so that stagefit's own time is the wall time less that of the compiles."""
        compiler = ["--compiler", self.compiler, "--target", program.target, "--jobs", "1"]
        arguments = ["optimize", program.main_file, *compiler, *self.optimize_flags, *flags]
        return run_stagefit(program.directory, *arguments, "--", *program.arguments)

    def compile(self, program: Program, *options: str) -> int | None:
        """Returns the stages if compiler and assembler succeed. The build stays in `scratch / "build"`."""
        build = self.scratch / "build"
        shutil.rmtree(build, ignore_errors=True)
        arguments = [*program.arguments, "-g", "--target", program.target, *options, "-o", str(build)]
        command = [self.compiler, *arguments, program.main_file]
        if subprocess.run(command, cwd=program.directory, capture_output=True, check=False).returncode:
            return None
        return int(run_stagefit(self.scratch, "verify", str(build))["compiler_stages"])

    def find_peer_stages(self, program: Program, result: Json) -> int | None:
        """Tries each limit from the bound up, and at least one. A build beyond its limit counts too."""
        known = {
            tuple(record["compiler_options"]): record["stages"] if record["outcome"] != "failed" else None
            for record in result["compiles"]
            if "hints" not in record["strategy"] and record["outcome"] in ("succeeded", "rejected", "failed")
        }
        limits = range(min(result["lower_bound"], CHIP_STAGES[program.target] - 1), CHIP_STAGES[program.target])
        options = [(), (ALT_PHV_ALLOC,), *((f"-Xp4c=--num-stages-override={limit}",) for limit in limits)]
        stages = [known[option] if option in known else self.compile(program, *option) for option in options]
        return min(filter(None, stages), default=None)

    def compare_with_peer(self, title: str, programs: Iterator[Program]) -> None:
        table(title, "default", "peer", "`optimize`", "bound", "further compiles")
        own_saving = peer_saving = 0
        for program in programs:
            result = self.optimize(program)
            default, peer = result["baseline_stages"], self.find_peer_stages(program, result)
            # A default compile that fails in placement needs at least one stage more than the chip has.
            baseline = default or CHIP_STAGES[program.target] + 1
            own_saving += baseline - (result["stages"] or baseline)
            peer_saving += baseline - (peer or baseline)
            stages = [count or "fails" for count in (default, peer, result["stages"])]
            row(program.name, *stages, result["lower_bound"], len(result["compiles"]) - 1)
        print(f"\n`optimize` saves {own_saving} stages, and the peer {peer_saving}.")

    def resize_tables(self, program: Program, sizes: dict[str, int]) -> Program:
        """Returns a copy of `program` in which each table of `sizes` has that size."""
        directory = self.scratch / "resized"
        shutil.rmtree(directory, ignore_errors=True)
        shutil.copytree(program.directory, directory)
        for path in directory.rglob("*.p4"):
            text = path.read_text(encoding="latin-1")
            for name, size in sizes.items():
                text = set_table_size(text, name.rpartition(".")[2], size)
            path.write_text(text, encoding="latin-1")
        return replace(program, directory=directory)


def set_table_size(source: str, table_name: str, size: int) -> str:
    """Replaces or adds the size in each declaration of `table_name` whose properties nest at most one level deep."""

    def rewrite_table(match: re.Match[str]) -> str:
        return re.sub(r"\bsize\s*=[^;]*;", "", match[1]) + f"size = {size}; }}"

    return re.sub(rf"(\btable\s+{table_name}\s*\{{(?:[^{{}}]|\{{[^{{}}]*\}})*)\}}", rewrite_table, source)


def read_rows(file_name: str) -> list[dict[str, str]]:
    with (RECOMPILED / file_name).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def run_stagefit(directory: Path, command: str, *arguments: str) -> Json:
    process = subprocess.run(
        [STAGEFIT, command, "--json", *arguments], cwd=directory, stdout=subprocess.PIPE, text=True, check=False
    )
    result: Json = json.loads(process.stdout.splitlines()[0])
    return result


def run_public(benchmark: Benchmark) -> None:
    shortest = {result["name"]: result["shortest"] for result in read_rows("RESULTS.tsv")}
    table("program", "default", "known", "`optimize`", "bound", "further compiles", "first compile", "own time")
    results = []
    for program in filter(lambda program: benchmark.is_selected(program.name), benchmark.list_public_programs()):
        result = benchmark.optimize(program)
        if "compiles" not in result:
            print(f"{program.name}: {result}", file=sys.stderr)
            continue
        results.append(result)
        seconds = [record["seconds"] for record in result["compiles"]]
        stages = [result["baseline_stages"], shortest.get(program.name, ""), result["stages"], result["lower_bound"]]
        row(
            program.name,
            *stages,
            len(seconds) - 1,
            f"{seconds[0]:.0f} s",
            f"{result['seconds'] / sum(seconds) - 1:.1%}",
        )
    optimal_count = sum(result["status"] == "optimal" for result in results)
    median = statistics.median(len(result["compiles"]) - 1 for result in results)
    print(f"\n{optimal_count} of {len(results)} end at the bound, with a median of {median} further compiles.")


def run_generated(benchmark: Benchmark) -> None:
    def generate_programs() -> Iterator[Program]:
        for seed in range(HELD_OUT_SEED, HELD_OUT_SEED + GENERATED_COUNT):
            generator = random.Random(seed)
            kind, stage_entries = ("exact", 200_000) if seed % 2 else ("ternary", 10_240)
            chain_length = generator.randint(9, 12)
            # Each large table needs two stages. One of three would interrupt the chain, and rarely fit at all.
            sizes = [round(generator.uniform(1, 1.8) * stage_entries) for _ in range(generator.randint(5, 7))]
            arguments = [kind, chain_length, 2048, *sizes]
            if benchmark.is_selected(name := f"{kind}_{seed}"):
                command = [sys.executable, str(REFERENCE / "make_tna.py"), *map(str, arguments)]
                (benchmark.scratch / f"{name}.p4").write_bytes(subprocess.check_output(command))
                yield Program(name, benchmark.scratch, f"{name}.p4")

    benchmark.compare_with_peer("generated", generate_programs())


def find_joint_capacity(directory: Path, build: str) -> dict[str, int]:
    """Returns the sizes at which the largest tables, grown by a common factor, fill the chip."""
    subprocess.run([STAGEFIT, "convert", build, "-o", "program.json"], cwd=directory, check=True, stdout=sys.stderr)
    blocks = [block for block in json.loads((directory / "program.json").read_text())["blocks"] if block.get("memory")]
    growable = [
        block for block in blocks if block.get("max_entries", sys.maxsize) >= 1 << 20 and not block.get("whole")
    ]
    names = [block["name"] for block in sorted(growable, key=lambda block: -block["entries"])[:GROWN_TABLE_COUNT]]
    capacities = run_stagefit(directory, "capacity", "program.json", *names, "--max-stages", "12")["tables"]
    return {capacity["name"]: capacity["entries"] for capacity in capacities}


def run_grown(benchmark: Benchmark) -> None:
    def grow_program(program: Program) -> Program | None:
        """Grows the largest tables towards their joint capacity, until the default compile overflows."""
        benchmark.compile(program)
        capacities = find_joint_capacity(benchmark.scratch, "build")
        for percentage in GROWN_PERCENTAGES:
            sizes = {name: entries * percentage // 100 for name, entries in capacities.items()}
            if benchmark.compile(grown := benchmark.resize_tables(program, sizes)) is None:
                print(f"{program.name}: {sizes}", file=sys.stderr)
                return grown
        print(f"{program.name} does not overflow below its capacity", file=sys.stderr)
        return None

    programs = [
        it for it in benchmark.list_public_programs() if it.name in GROWN_NAMES and benchmark.is_selected(it.name)
    ]
    benchmark.compare_with_peer("grown", filter(None, map(grow_program, programs)))


def run_maximize(benchmark: Benchmark) -> None:
    program = next(program for program in benchmark.list_public_programs() if program.name == "fabric_large")
    result = benchmark.optimize(program, "--maximize", "routing_v4")
    # A limit below the chip's stages cannot help a table that fills the chip.
    peer_entries = result["baseline_entries"] // SIZE_STEP * SIZE_STEP
    for options in ([ALT_PHV_ALLOC], []):
        failed_entries, entries = result["upper_bound"] + SIZE_STEP, peer_entries + SIZE_STEP
        while entries > peer_entries:
            if benchmark.compile(benchmark.resize_tables(program, {"routing_v4": entries}), *options):
                peer_entries = entries
            else:
                failed_entries = entries
            entries = (peer_entries + failed_entries) // 2 // SIZE_STEP * SIZE_STEP
    table("table", "peer", "`--maximize`", "bound", "further compiles")
    row(result["table"], peer_entries, result["entries"], result["upper_bound"], len(result["compiles"]) - 1)


SUITES: dict[str, Callable[[Benchmark], None]] = {
    "public": run_public,
    "generated": run_generated,
    "grown": run_grown,
    "maximize": run_maximize,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", help="the path of bf-p4c")
    parser.add_argument("programs", type=Path, metavar="PROGRAMS")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--names", nargs="+", default=[], help="only these programs")
    parser.add_argument("--max-compiles", help="passed to optimize")
    parser.add_argument("--keep-builds", type=Path, help="passed to optimize")
    arguments = parser.parse_args()
    compiler = shutil.which(arguments.compiler) or sys.exit(f"{arguments.compiler} is no program")
    flags = [f"--max-compiles={arguments.max_compiles}"] if arguments.max_compiles else []
    flags += [f"--keep-builds={arguments.keep_builds.resolve()}"] if arguments.keep_builds else []
    with tempfile.TemporaryDirectory() as scratch:
        paths = str(Path(compiler).absolute()), arguments.programs.resolve(), Path(scratch)
        for suite in arguments.suites:
            SUITES[suite](Benchmark(*paths, arguments.names, flags))


if __name__ == "__main__":
    main()
