"""Runs stagefit and CP-SAT on a case. The CP-SAT model, the checker and the outside data are in ../shared."""

import importlib
import io
import json
import subprocess
import sys
import time
from collections.abc import Container
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from generate import generate

ROOT = Path(__file__).resolve().parent.parent
STAGEFIT = ROOT / "target/release/stagefit"
DATA = ROOT.parent / "shared/data"
REFERENCE = ROOT.parent / "shared/reference"
CORES = 2
NO_PLACEMENT = 10**9  # the bound of a program that has none

Parts = dict[str, dict[int, int]]  # by block, then stage: its entries, or 1


@dataclass(frozen=True)
class Case:
    name: str
    program: Path
    chip: str | None = None  # a program JSON brings its own chip and reading
    control: str = "paths"
    horizon: int | None = None  # for CP-SAT; by default, that of stagefit's first heuristics

    @property
    def setting(self) -> list[str]:
        return ["--chip", self.chip, "--control", self.control] if self.chip else []


@dataclass(frozen=True)
class Result:
    lower_bound: int
    stages: int | None
    seconds: float
    peak_mib: float = 0.0
    seconds_to_best: float | None = None
    first_stages: int | None = None
    parts: Parts = field(default_factory=dict, repr=False)

    @property
    def proven(self) -> bool:
        return self.lower_bound in (self.stages, NO_PLACEMENT)

    def contradicts(self, other: "Result") -> bool:
        return any(a.stages is not None and a.stages < b.lower_bound for a, b in ((self, other), (other, self)))


def prepare() -> None:
    if not REFERENCE.is_dir():
        sys.exit(f"{REFERENCE} is missing")
    build()


def build() -> None:
    subprocess.run([ROOT / "scripts/install-packages", "/usr/bin/time=time"], check=True)
    subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=ROOT, check=True)


def generated(family: str, blocks: int, seed: int, scratch: Path) -> Case:
    directory = scratch / f"{family}-{blocks}-{seed}"
    return Case(directory.name, directory, str(directory / "chip.toml"), generate(family, blocks, seed, directory))


def from_json(name: str, program: object, scratch: Path) -> Case:
    path = scratch / f"{name}.json"
    path.write_text(json.dumps(program))
    return Case(name, path)


def resized(program: str, seed: int, fill: float, scratch: Path) -> Case:
    """A real program whose tables fill about so many stages."""
    original = json.loads((DATA / f"tables/{program}.json").read_text())
    return from_json(f"{program}-{seed}-{fill:g}", reference_module("resize").resize(original, seed, fill), scratch)


def assembly_line(file: str | Path, scratch: Path) -> Case:
    """An instance of line balancing, as a program. A relative `file` is in the outside data."""
    directory = scratch / Path(file).stem
    subprocess.run([sys.executable, REFERENCE / "salbp.py", DATA / "salbp" / file, directory], check=True)
    return Case(directory.name, directory, str(directory / "chip.toml"))


def measure(*command: object, cpu_time: bool = False, exit_codes: Container[int] = (0, 1)) -> tuple[str, float, float]:
    """A whole process: its output, wall or CPU seconds, and peak MiB. Exit code 1 is proven infeasible."""
    started = time.perf_counter()
    # GNU time, since a child of this process would report this process's memory as its own.
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%U %S %M", *map(str, command)], check=False, capture_output=True, text=True
    )
    seconds = time.perf_counter() - started
    if done.returncode not in exit_codes or not done.stdout:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    user, system, peak_kib = map(float, done.stderr.split()[-3:])
    return done.stdout, user + system if cpu_time else seconds, peak_kib / 1024


def stagefit(case: Case, limit: float, *flags: object, threads: int = CORES) -> Result:
    command = [STAGEFIT, "solve", case.program, *case.setting, "--time-limit", limit, "--threads", threads, *flags]
    output, seconds, peak_mib = measure(*command, "--json")
    found: dict[str, Any] = json.loads(output)
    statistics = found["statistics"]
    to_best = seconds - statistics["seconds"] + statistics["seconds_to_best"]
    first = min(filter(None, (statistics["greedy_stages"], statistics["heuristic_stages"])), default=None)
    parts = {block: {stage: 1} for block, stage in (found["placement"] or {}).items()}
    parts |= {table: {part["stage"]: part["entries"] for part in held} for table, held in found["parts"].items()}
    bound = NO_PLACEMENT if found["lower_bound"] is None else found["lower_bound"]
    return Result(bound, found["stages"], seconds, peak_mib, to_best, first, parts)


def reference_module(name: str) -> ModuleType:
    if str(REFERENCE) not in sys.path:
        sys.path.append(str(REFERENCE))
    return importlib.import_module(name)


def reference(script: str, *arguments: object) -> str:
    """Runs a reference script inside this process, which saves loading OR-Tools anew, and returns what it prints."""
    sys.argv = [script, *map(str, arguments)]
    with redirect_stdout(io.StringIO()) as output:
        reference_module(script).main()
    return output.getvalue()


def cpsat(case: Case, limit: float, ours: Result, own_process: bool = True) -> Result:
    """The time is that of the solve alone. The memory, which needs a process of its own, includes Python's."""
    flags = ["--horizon", case.horizon or ours.first_stages, "--time-limit", limit, "--workers", CORES]
    if own_process:
        model = REFERENCE / ("cpsat.py" if case.chip else "tables.py")
        output, _, peak_mib = measure(sys.executable, model, case.program, *case.setting, *flags)
    else:
        output, peak_mib = reference("cpsat", case.program, *case.setting, *flags), 0
    found = json.loads(output)
    if found["status"] == "infeasible":
        raise RuntimeError(f"{case.name}: CP-SAT finds no placement within a heuristic's count")
    return Result(found["lower_bound"], found["stages"], found["seconds"], peak_mib)
