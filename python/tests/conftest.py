"""The tests run on the installed wheel, from a directory of their own."""

import subprocess
import sysconfig
from pathlib import Path
from random import Random

import pytest


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def instances(project):
    return project / "instances"


@pytest.fixture
def executable():
    return Path(sysconfig.get_path("scripts")) / "stagefit"


@pytest.fixture
def run_command(executable):
    """Runs the command that pip installed."""
    return lambda *arguments: subprocess.run(
        [executable, *map(str, arguments)], capture_output=True, text=True, check=False
    )


@pytest.fixture
def hard_program():
    """Bin packing that fills 100 stages exactly and in few ways. No test waits for its proof."""
    random = Random(1)
    pairs = [(random.randrange(250_001, 375_000), random.randrange(250_001, 375_000)) for _ in range(100)]
    sizes = [size for a, b in pairs for size in (a, b, 1_000_000 - a - b)]
    random.shuffle(sizes)
    blocks = [{"name": str(index), "demand": {"R": size}} for index, size in enumerate(sizes)]
    chip = {"resources": {"R": {"per_stage": 1_000_000}}}
    return {"format": "stagefit-program", "version": 2, "chip": chip, "blocks": blocks}
