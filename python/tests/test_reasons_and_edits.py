"""Each kind of reason and edit has a class whose attributes cover its JSON."""

import dataclasses
import re

import pytest

import stagefit
from stagefit import edits, reasons

CHIP = {"resources": {"R": {"per_stage": 3}}}


def assert_all_keys_are_attributes(record):
    fields = dataclasses.fields(record)
    assert set(record.data) <= {field.metadata.get("key", field.name) for field in fields}
    for field in fields:
        value = getattr(record, field.name)
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        for item in filter(dataclasses.is_dataclass, items):
            assert_all_keys_are_attributes(item)


def find_reason(blocks, **program):
    reason = stagefit.explain({"blocks": blocks, **program}, chip=CHIP).reason
    assert_all_keys_are_attributes(reason)
    return reason


def test_a_chain_has_its_links(instances):
    reason = stagefit.explain(instances / "firewall.json").reason
    assert_all_keys_are_attributes(reason)
    assert isinstance(reason, reasons.Chain) and reason.links[0].from_block == reason.first
    assert (sum(link.lag for link in reason.links), reason.links[0].from_source.file) == (4, "firewall.p4")


def test_a_core_has_its_blocks_and_limits():
    core = find_reason([{"name": name, "demand": {"R": 2}} for name in "ab"])
    assert isinstance(core, reasons.Core) and (core.stages, core.limits["R"].per_stage) == (1, 3)
    assert {block.name: block.demand for block in core.blocks} == {"a": {"R": 2}, "b": {"R": 2}}


def test_an_infeasible_program_has_a_typed_reason(project):
    too_large = find_reason([{"name": "a", "demand": {"R": 4}}])
    assert isinstance(too_large, reasons.TooLarge)
    assert (too_large.blocks, too_large.resource, too_large.demand, too_large.limit) == (["a"], "R", 4, 3)
    blocks = [{"name": "a", "writes": ["x"], "next": ["b"]}, {"name": "b", "reads": ["x"]}]
    cycle = find_reason(blocks, same_stage=[{"name": "pair", "blocks": ["a", "b"]}])
    assert isinstance(cycle, reasons.Cycle) and {link.kind for link in cycle.chain} == {"write_read", "same_stage"}
    assert isinstance(stagefit.explain(project / "tests/cases/p4/register-around-table.json").reason, reasons.Source)


@pytest.mark.parametrize("name", ["firewall.json", "routes.json"])
def test_every_edit_of_what_if_and_plan_is_typed(instances, name):
    savings = stagefit.what_if(instances / name)
    planned = stagefit.plan(instances / name, savings.stages - 1).edits
    assert savings.changes and planned
    for edit in [saving.edit for saving in savings.changes] + planned:
        assert type(edit) is not stagefit.Edit and edit.description
        assert_all_keys_are_attributes(edit)


def test_a_saving_has_the_amounts_of_its_edit():
    program = {"blocks": [{"name": name, "demand": {"R": 2}} for name in "ab"]}
    changes = stagefit.what_if(program, chip=CHIP).changes
    [limit] = [saving.edit for saving in changes if isinstance(saving.edit, edits.RaiseLimit)]
    assert (limit.resource, limit.limit, limit.from_value, limit.to_value) == ("R", "per_stage", 3, 4)
    assert (limit.flag, limit.least) == ("--limit R=4", True)
    cuts = {it.edit.block: it.edit.demand["R"] for it in changes if isinstance(it.edit, edits.ShrinkBlock)}
    assert {block: (cut.from_value, cut.to_value) for block, cut in cuts.items()} == {"a": (2, 1), "b": (2, 1)}


def test_a_plan_has_its_class_and_its_trade_off(instances):
    plans = stagefit.plan(instances / "routes.json", 3)
    assert (plans.safety, plans.safest, plans.fewest_possible, plans.fewest_overall) == ("size", True, 5, 3)
    assert [(plan.safety, len(plan.edits), plan.fewest_possible) for plan in plans.trade_offs] == [("behavior", 3, 3)]


def test_what_if_omits_a_forbidden_class_and_names_statements(instances):
    changes = stagefit.what_if(instances / "firewall.json", forbid=["size", "hardware"]).changes
    assert {saving.edit.safety for saving in changes} == {"behavior"}
    dependency = next(it.edit for it in changes if isinstance(it.edit, edits.IgnoreDependency)).dependencies[0]
    assert dependency.fields and dependency.from_block.source.file == dependency.to_block.source.file == "firewall.p4"


def test_a_rewrite_has_its_pattern_condition_and_lines(project):
    program = project / "tests/cases/inputs/early-return/returns.json"
    [saving] = [it for it in stagefit.what_if(program).changes if isinstance(it.edit, edits.Rewrite)]
    [planned] = stagefit.plan(program, saving.stages).edits
    for edit in (saving.edit, planned):
        assert isinstance(edit, edits.Rewrite) and edit.condition
        assert (edit.pattern, edit.lines[0].file, edit.lines[0].line) == ("early_return", "returns.p4", 15)
        assert_all_keys_are_attributes(edit)


def test_every_documented_kind_of_edit_has_a_class(project):
    section = (project / "docs/commands.md").read_text(encoding="utf-8").split("### Edits")[1].split("\n#")[0]
    first_cells = " ".join(re.findall(r"(?m)^\| (.*?) \|", section))
    expected = {kind.title().replace("_", "") for kind in re.findall(r"`(\w+_\w+|rewrite)`", first_cells)}
    assert {subclass.__name__ for subclass in stagefit.Edit.__subclasses__()} == expected
