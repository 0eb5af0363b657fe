"""The steps of a bound, and the picture of the stages."""

from xml.etree import ElementTree

import pytest

import stagefit


@pytest.mark.parametrize("command", [stagefit.explain, stagefit.report])
def test_the_steps_lead_from_the_chain_to_the_optimum(command, instances):
    chain, last = command(instances / "routes.json").steps
    assert (chain.rules, chain.lower_bound, chain.optimal, chain.bottleneck) == ([], 3, True, None)
    assert [(rule.kind, rule.resource) for rule in last.rules] == [("per_stage", "TCAM")]
    assert (last.lower_bound, last.bottleneck.count.demand, len(last.bottleneck.blocks)) == (5, 48, 5)


def test_report_writes_a_picture(instances, tmp_path):
    stagefit.report(instances / "routes.json", output=tmp_path / "stages.svg")
    assert "next_hops" in ElementTree.parse(tmp_path / "stages.svg").getroot().itertext()
