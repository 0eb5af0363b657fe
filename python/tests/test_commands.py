"""Each function gives what its command does, with types."""

import doctest
import json
import pickle
import runpy
from importlib.metadata import version
from pathlib import Path

import pytest

import stagefit

ROUTES = "FirewallIngress.routes"


@pytest.mark.parametrize(
    ("name", "program", "keywords", "flags"),
    [
        ("solve", "router", {"chip": "q2", "control": "classic"}, "--chip q2 --control classic"),
        ("solve", "routes.json", {"max_stages": 4}, "--max-stages 4"),
        (
            "solve",
            "routes.json",
            {"whole": {"acl"}, "sizes": {"acl": 100}, "limits": {"TCAM": 12}, "pins": {"acl": 5}},
            "--whole acl --size acl=100 --limit TCAM=12 --pin acl=5",
        ),
        (
            "solve",
            "pinned.json",
            {"pipeline": "ingress", "ignore_variables": ["vrf"], "ignore_dependencies": [("acl", "count_in")]},
            "--pipeline ingress --ignore-variable vrf --ignore-dependency acl,count_in",
        ),
        ("solve", "../tests/cases/p4/register-around-table.json", {}, ""),
        ("solve", "../tests/cases/p4/register-around-table.json", {"without_obstacles": True}, "--without-obstacles"),
        ("solve", "firewall.json", {"balance": True, "engine": "search"}, "--balance --engine search"),
        ("verify", "edge.tofino", {}, ""),
        ("bound", "edge.tofino", {"pragmas": "hints.p4"}, "--pragmas hints.p4"),
        ("explain", "firewall.json", {}, ""),
        ("explain", "four-blocks", {"block": "3"}, "--block 3"),
        ("explain", "firewall.json", {"max_stages": 3}, "--max-stages 3"),
        ("capacity", "firewall.json", {"tables": ROUTES, "max_stages": 12}, f"{ROUTES} --max-stages 12"),
        ("plan", "firewall.json", {"max_stages": 3, "forbid": ["remove_pin"]}, "--max-stages 3 --forbid remove_pin"),
        ("explain", "router", {"engine": "search", "max_stages": 45}, "--engine search --max-stages 45"),
        ("what_if", "firewall.json", {}, ""),
        ("what_if", "four-blocks", {"all": True, "engine": "ilp"}, "--all --engine ilp"),
        ("report", "firewall.json", {"output": "page.html", "max_stages": 3}, "-o page.html --max-stages 3"),
        ("graph", "firewall.json", {"all": True, "output": "graph.dot"}, "--all -o graph.dot"),
        ("convert", "firewall.json", {"output": "p.json", "pipeline": "ingress"}, "-o p.json --pipeline ingress"),
        ("export", "four-blocks", {"output": "m.mps", "plain": True, "stages": 4}, "-o m.mps --plain --stages 4"),
    ],
)
def test_a_result_is_that_of_the_command(run_command, instances, name, program, keywords, flags):
    result = getattr(stagefit, name)(instances / program, **keywords)
    arguments = [name.replace("_", "-"), instances / program, *flags.split()]
    printed, data = run_command(*arguments), json.loads(run_command(*arguments, "--json").stdout)
    assert printed.stdout == f"{result}\n"
    assert printed.stderr == "".join(f"stagefit: {note}\n" for note in result.notes)
    assert printed.returncode == {True: 0, False: 1}[result.ok]
    assert {**result.data, "statistics": None} == {**data, "statistics": None}


@pytest.mark.parametrize("name", ["routes.json", "firewall.json"])
def test_a_program_is_a_path_bytes_or_a_dict(instances, name):
    path = instances / name
    first, *others = map(stagefit.solve, [path, str(path), path.read_bytes(), json.loads(path.read_text())])
    assert (first.status, first.stages) == ("optimal", first.lower_bound)
    assert others == [first] * 3


def test_a_chip_is_a_name_a_file_bytes_or_a_dict():
    program = {"blocks": [{"name": name, "demand": {"TCAM": 1}} for name in "abcd"]}
    Path("two.toml").write_text(toml := "resources.TCAM.per_stage = 2")
    chips = ["q1", "two.toml", toml.encode(), {"name": "four", "resources": {"TCAM": {"per_stage": 4}}}]
    results = [stagefit.solve(program, chip=chip) for chip in chips]
    assert [(it.chip, it.stages) for it in results] == [("q1", 4), ("two", 2), ("<bytes>", 2), ("four", 1)]


def test_a_placement_goes_back_in_any_form(instances):
    routes = instances / "routes.json"
    solution = stagefit.solve(routes, output="placement.csv")
    assert sum(part.entries for part in solution.parts["acl"]) == 6000
    for placement in [solution, solution.data, "placement.csv", Path("placement.csv").read_bytes()]:
        verdict = stagefit.verify(routes, placement)
        assert (verdict.valid, verdict.stages, verdict.loads) == (True, 5, solution.loads)
    undivided = stagefit.verify(routes, solution.placement)
    assert (undivided.ok, {violation.rule for violation in undivided.violations}) == (False, {"per_stage"})


def test_bound_checks_a_placement_and_near_repairs_it():
    program = {"blocks": [{"name": "placement", "writes": ["x"], "next": ["b"]}, {"name": "b", "reads": ["x"]}]}
    assert stagefit.bound(program).gap is None
    long = stagefit.bound(program, {"placement": 0, "b": 4})
    assert (long.valid, long.stages, long.lower_bound, long.proven, long.gap) == (True, 5, 2, True, 3)
    wrong = stagefit.bound(program, {"placement": 0, "b": 0})
    assert (wrong.valid, wrong.gap, wrong.violations[0].rule) == (False, None, "dependency")
    near = stagefit.solve(program, near={"placement": 0, "b": 0})
    assert (near.moves_proven, near.moves_lower_bound, near.peak_proven) == (True, 1, None)
    [move] = near.moves
    assert (move.block, move.from_stage, move.to_stage) == ("b", 0, 1)
    assert "invalid" in stagefit.solve(program, start={"placement": 0, "b": 0}).notes[0]


def test_no_placement_is_a_result(project):
    result = stagefit.solve(project / "tests/cases/p4/register-around-table.json")
    assert (result.status, result.lower_bound, result.placement, result.ok) == ("infeasible", None, None, False)
    assert [obstacle.kind for obstacle in result.obstacles] == ["register_around_table"]
    assert result.stages_without_obstacles > 0


def test_a_certificate_holds_for_its_problem_alone(instances):
    assert stagefit.solve(instances / "router", proof="proof").certified
    checked = stagefit.check(instances / "router", "proof")
    assert (checked.valid, checked.stages, checked.lower_bound, checked.fault) == (True, 42, 42, None)
    assert "another problem" in stagefit.check(instances / "router", "proof", chip="q2").fault


def test_a_plan_and_a_capacity_hold_when_solved_again(instances):
    firewall = instances / "firewall.json"
    plans = stagefit.plan(firewall, 3, alternatives=1, output="edited.json")
    assert len(plans.edits) == plans.fewest_possible <= len(plans.alternatives[0].edits)
    assert stagefit.verify("edited.json", plans).valid and stagefit.solve("edited.json").stages == plans.stages == 3

    [table] = stagefit.capacity(firewall, [ROUTES], max_stages=12).tables
    fits = [stagefit.solve(firewall, sizes={ROUTES: table.entries + more}, max_stages=12).ok for more in (0, 1)]
    assert (table.name, table.proven, fits) == (ROUTES, True, [True, False])


def test_explain_gives_a_reason_or_a_range(instances):
    assert stagefit.explain(instances / "four-blocks").reason.kind == "chain"
    ranged = stagefit.explain(instances / "four-blocks", block="1")
    assert (ranged.earliest.stage, ranged.earliest.proven, ranged.earliest.reason.kind) == (1, True, "chain")


def test_balance_says_whether_the_peak_is_proven():
    program = {"blocks": [{"name": name, "demand": {"R": 1}} for name in "ab"]}
    result = stagefit.solve(program, chip={"resources": {"R": {"per_stage": 4}}}, balance=True, max_stages=2)
    assert (result.peak, result.peak_lower_bound, result.peak_proven) == (0.25, 0.25, True)


def test_diff_names_the_cause_of_a_regression(run_command, instances):
    old, new = instances / "firewall.json", "new.json"
    converted = stagefit.convert(old, new, pins={"FirewallIngress.zones": 2})
    assert (converted.output, converted.blocks) == (new, len(json.loads(Path(new).read_text())["blocks"]))
    result = stagefit.diff(old, new, fail_on_regression=True)
    assert (result.ok, result.needs_more, result.change) == (False, True, result.new.stages - result.old.stages)
    assert [cause.kind for cause in result.causes] == ["pin"]
    assert run_command("diff", old, new).stdout == f"{result}\n"
    assert stagefit.diff(json.loads(Path(new).read_text()), old, fail_on_regression=True).ok


def test_graph_lists_typed_dependencies():
    blocks = [{"name": "a", "writes": ["x"], "next": ["b"]}, {"name": "b", "reads": ["x"]}, {"name": "c"}]
    graph = stagefit.graph({"blocks": blocks, "same_stage": [{"name": "pair", "blocks": ["b", "c"]}]}, output="g.json")
    [link], [group] = graph.dependencies, graph.same_stage
    assert (link.from_block, link.to_block, link.kind, link.lag, link.variables) == ("a", "b", "write_read", 1, ["x"])
    assert (graph.blocks, graph.longest_chain, group.name, sorted(group.blocks)) == (3, 2, "pair", ["b", "c"])
    assert json.loads(Path("g.json").read_text())["dependencies"] == graph.data["dependencies"]


def test_report_writes_the_page_that_it_returns(instances):
    result = stagefit.report(instances / "four-blocks", {"0": 0}, output="page.html")
    assert (result.ok, result.status, result.reason.kind) == (False, "optimal", "chain")
    assert result.to_html() == Path("page.html").read_text(encoding="utf-8")


def test_export_writes_a_complete_model_or_none(instances):
    late = stagefit.export(instances / "router", "model.lp", time_limit=0)
    assert (late.ok, late.output, list(Path().iterdir())) == (None, None, [])
    assert stagefit.export(instances / "four-blocks", "model.lp").output == "model.lp"
    assert "stages" in Path("model.lp").read_text()


def test_results_and_errors_go_to_other_processes(instances):
    solution = stagefit.solve(instances / "routes.json")
    copy = pickle.loads(pickle.dumps(solution))
    assert (copy, str(copy), copy.data) == (solution, str(solution), solution.data)
    with pytest.raises(stagefit.Error) as raised:
        stagefit.solve("missing.json")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (str(copy), vars(copy)) == (str(raised.value), vars(raised.value))


def test_the_package_and_the_command_have_one_version(run_command):
    assert (
        run_command("--version").stdout == f"stagefit {stagefit.__version__}\n" == f"stagefit {version('stagefit')}\n"
    )


def test_the_examples_of_the_manual_run_as_written(project):
    Path("instances").symlink_to(project / "instances")
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for found in doctest.testmod(stagefit), doctest.testfile(str(project / "docs/python.md"), False, optionflags=flags):
        assert found.failed == 0 < found.attempted


def test_the_example_prints_the_gaps_of_its_heuristic(project, capsys):
    example = runpy.run_path(str(project / "python/examples/gaps.py"), run_name="__main__")
    _, *rows, total = capsys.readouterr().out.splitlines()
    rows = [list(map(int, row.split())) for row in rows]
    for seed, stages, lower_bound, gap in rows:
        program = example["random_program"](seed)
        assert stages == max(example["first_fit"](program).values()) + 1
        assert lower_bound == stagefit.solve(program, chip=example["CHIP"]).stages == stages - gap
    optimal = sum(gap == 0 for *_, gap in rows)
    assert 0 < optimal < len(rows) and total.startswith(f"optimal on {optimal} of {len(rows)}")
