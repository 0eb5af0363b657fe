"""Latency and power."""

from pathlib import Path

import pytest

import stagefit


def test_the_least_latency_takes_a_stage_more(project: Path, tmp_path: Path) -> None:
    program = project / "instances/latency.json"
    fastest = stagefit.solve(program, objective="latency")
    assert fastest.objective is not None
    assert (fastest.stages, fastest.objective.value, fastest.objective.lower_bound) == (4, 15, 15)
    judged = stagefit.bound(program, stagefit.solve(program), objective="latency").objective
    assert judged is not None
    assert (judged.value, judged.best_value, judged.gap) == (24, 15, 9)
    power = stagefit.verify(program, fastest, objective="power").objective
    assert power is not None
    assert power.value == 3 * 47 + 2 * 13
    stagefit.export(program, tmp_path / "model.lp", objective="power")
    assert "objective: + power" in (tmp_path / "model.lp").read_text()


def test_a_chip_without_costs_is_an_error(project: Path) -> None:
    with pytest.raises(stagefit.Error, match="no costs for power"):
        stagefit.solve(project / "instances/four-blocks", objective="power")
