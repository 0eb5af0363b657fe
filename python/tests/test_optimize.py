"""`optimize` and .p4 files, with a stand-in that replays the real compiler's builds."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import stagefit


@pytest.fixture
def compiler(project: Path) -> str:
    cases = project / "tests/cases/optimize"
    shutil.copy(project / "instances/split.p4", ".")
    rules = [
        {"contains": ["@stage"], "replay": str(cases / "hinted.tofino")},
        {"replay": str(project / "instances/split.tofino"), "exit": 1, "stderr": "error: too many stages"},
    ]
    Path("rules.json").write_text(json.dumps(rules))
    return shlex.join([sys.executable, str(cases / "replay_compiler.py"), "rules.json"])


def test_optimize_returns_the_patch_and_reports_progress(compiler: str) -> None:
    events: list[stagefit.Progress] = []
    result = stagefit.optimize(
        "split.p4", compiler=compiler, jobs=1, engine="search", output="out.patch", progress=events.append
    )
    assert (result.ok, result.status, result.stages) == (True, "optimal", result.lower_bound)
    assert "@stage(" in result.patch and result.patch == Path("out.patch").read_text()
    assert [record.outcome for record in result.compiles] == ["failed", "failed", "succeeded"]
    assert events[-1] == stagefit.Progress(result.stages, finished_count=3, running_count=0)


def test_optimize_minimises_the_latency(compiler: str) -> None:
    result = stagefit.optimize("split.p4", compiler=compiler, jobs=1, objective="latency", max_compiles=3)
    assert result.objective is not None
    assert (result.ok, result.objective.name, result.objective.baseline_value) == (True, "latency", None)
    assert result.objective.lower_bound is not None
    assert result.objective.value is not None
    assert result.objective.lower_bound <= result.objective.value == result.compiles[-1].latency
    with pytest.raises(stagefit.Error, match="cannot be combined with the objective latency"):
        stagefit.optimize("split.p4", compiler=compiler, objective="latency", maximize="large4")


def test_other_functions_take_a_source_file(compiler: str, instances: Path) -> None:
    result = stagefit.bound("split.p4", compiler=compiler)
    assert result.lower_bound == stagefit.bound(instances / "split.tofino").lower_bound
    assert any("too many stages" in note for note in result.notes)


def test_a_missing_compiler_is_an_error(instances: Path) -> None:
    with pytest.raises(stagefit.Error, match="name yours with `compiler`"):
        stagefit.optimize(instances / "split.p4", compiler="./absent")
