"""The CI gates and the pull request comment."""

import stagefit


def test_bound_judges_the_compilers_stages(instances):
    results = [stagefit.bound(instances / "edge.tofino", max_stages=limit) for limit in (6, 7)]
    assert [(result.ok, result.fits, result.lower_bound) for result in results] == [(False, False, 5), (True, True, 5)]


def test_diff_lists_sizes_and_has_the_comment(run_command, instances):
    old, new = instances / "firewall.json", "new.json"
    stagefit.convert(old, new, sizes={"FirewallIngress.routes": 100_000})
    result = stagefit.diff(old, new)
    assert [(it.name, it.change, it.new) for it in result.tables] == [("FirewallIngress.routes", "resized", 100_000)]
    assert result.regression
    assert any(it.new > it.old for it in result.resources)
    assert result.markdown == run_command("diff", old, new, "--markdown").stdout
