"""Bad input raises an error that names its kind, its location and its cause."""

import json
import shutil
from collections import OrderedDict
from enum import IntEnum
from fractions import Fraction
from pathlib import Path
from types import MappingProxyType

import numpy
import pytest

import stagefit
from stagefit._arguments import _to_json

ONE_BLOCK = {"blocks": [{"name": "a"}]}


def catch_error(function, *arguments, **keywords):
    with pytest.raises(stagefit.Error) as raised:
        function(*arguments, **keywords)
    return raised.value


def test_in_a_file_it_names_the_line():
    Path("p.json").write_text(
        '{"format": "stagefit-program", "version": 2, "blocks": [\n{"name": "a", "next": ["b"]}]}'
    )
    error = catch_error(stagefit.solve, "p.json")
    assert vars(error) == {"kind": "invalid", "file": "p.json", "line": 2, "item": None, "cause": 'unknown block "b"'}
    assert str(error) == 'p.json:2: unknown block "b"'


def test_each_has_a_kind():
    assert catch_error(stagefit.solve, "missing.json").kind == "io"
    assert catch_error(stagefit.solve, ONE_BLOCK, output="missing/placement.csv").kind == "io"
    assert catch_error(stagefit.check, ONE_BLOCK, "missing").kind == "io"
    assert (
        catch_error(stagefit.solve, {"blocks": [{"name": str(index)} for index in range(40_001)]}).kind == "too_large"
    )


@pytest.mark.parametrize(
    ("block", "item", "cause"),
    [
        ({"name": "a"}, "", "block a is repeated"),
        ({"name": "b", "demand": {"GPU": 1}}, "", "chip q1 has no resource GPU"),
        ({"name": "b", "demand": {"TCAM": -1}}, ".demand.TCAM", "invalid value: integer `-1`"),
        ({"name": "b", "reads": "x"}, ".reads", "expected a sequence"),
        ({"name": "b", "nxet": []}, ".nxet", "unknown field `nxet`"),
        ({"name": "b", "reads": ["x", object()]}, ".reads[1]", "type object"),
        ({"name": "b", "pin": float("nan")}, ".pin", "float"),
        ({"name": "b", "demand": {("A", "B"): 1}}, ".demand", "keys must be"),
        ({"name": "\ud800"}, ".name", "surrogates not allowed"),
    ],
)
def test_in_a_dict_it_names_the_item(block, item, cause):
    error = catch_error(stagefit.solve, {"blocks": [{"name": "a"}, block]})
    assert (error.kind, error.item, error.file, error.line) == ("invalid", f"program.blocks[1]{item}", None, None)
    assert cause in error.cause and str(error) == f"{error.item}: {error.cause}"


def test_a_dict_that_holds_itself_is_refused():
    program = {"blocks": []}
    program["blocks"].append(program)
    assert catch_error(stagefit.solve, program).item.startswith("program.blocks[0]")


@pytest.mark.parametrize(
    ("keywords", "item"),
    [
        ({"time_limit": -1}, "time_limit"),
        ({"time_limit": float("nan")}, "time_limit"),
        ({"time_limit": "5"}, "time_limit"),
        ({"threads": 0}, "threads"),
        ({"max_stages": 2**40}, "max_stages"),
        ({"control": "strict"}, "control"),
        ({"engine": "fast"}, "engine"),
        ({"whole": "a"}, "whole"),
        ({"pins": {"a": 1.5}}, "pins.a"),
        ({"chip": {"resources": {"A": {"per_stage": -1}}}}, "chip.resources.A.per_stage"),
        ({"chip": {}}, "chip"),
        ({"start": {"a": 0, "b": 1}}, "placement.b"),
        ({"near": {"a": 10**9}}, "placement.a"),
    ],
)
def test_in_an_argument_it_names_that(keywords, item):
    assert catch_error(stagefit.solve, ONE_BLOCK, **keywords).item == item


@pytest.mark.parametrize(
    ("keywords", "start"),
    [
        ({"sizes": {"a": 0}}, "`sizes` a=0: a table must have"),
        ({"limits": {"GPU": 1}}, "`limits` GPU=1: chip q1 has no"),
        ({"limits": {"TCAM": 1, "tcam": 2}}, "`limits` gives TCAM both"),
        ({"pins": {"b": 1}}, "`pins` b=1: there is no block"),
        ({"whole": ["a"]}, "`whole` a: block a has no entries"),
        ({"ignore_dependencies": [("a", "b")]}, "`ignore_dependencies` a,b: there is no block"),
        ({"ignore_variables": ["x"]}, "`ignore_variables` x: there is no variable"),
        ({"pipeline": "egress"}, "`pipeline` egress: there is no pipeline"),
        ({"pragmas": "hints.p4"}, "`pragmas` needs a Tofino build"),
    ],
)
def test_it_names_a_keyword_and_not_its_flag(keywords, start):
    error = catch_error(stagefit.solve, ONE_BLOCK, **keywords)
    assert error.cause.startswith(start) and str(error) == error.cause


def test_advice_and_notes_name_keywords_too():
    assert catch_error(stagefit.plan, ONE_BLOCK).cause.endswith("give `max_stages`")
    assert str(catch_error(stagefit.check, ONE_BLOCK, "--proof")).startswith("--proof")
    assert catch_error(stagefit.check, ONE_BLOCK, "missing").cause.endswith("when given `proof`")
    assert catch_error(stagefit.solve, {"blocks": [{"name": "a", "next": ["--pin"]}]}).cause == 'unknown block "--pin"'
    [note] = stagefit.solve(ONE_BLOCK, pins={"a": 1}, start={"a": 0}).notes
    assert "without `start`, which" in note and "; `near` keeps" in note


def test_a_result_without_a_placement_is_none_to_start_from():
    assert catch_error(stagefit.solve, ONE_BLOCK, start=stagefit.solve(ONE_BLOCK, max_stages=0)).item == "start"


def test_arguments_that_exclude_each_other_are_refused():
    assert "give one" in catch_error(stagefit.solve, ONE_BLOCK, near={"a": 0}, balance=True).cause
    assert "not both" in catch_error(stagefit.explain, ONE_BLOCK, block="a", max_stages=1).cause
    assert "KIND" in catch_error(stagefit.plan, ONE_BLOCK, 1, forbid=["all"]).cause


@pytest.mark.parametrize("keywords", [{"program": 5}, {"timelimit": 1}, {"progress": 1}, {"start": [0]}])
def test_a_wrong_call_is_a_type_error(keywords):
    with pytest.raises(TypeError, match=next(iter(keywords))):
        stagefit.solve(**{"program": ONE_BLOCK, **keywords})


def test_an_output_never_replaces_an_input(instances):
    before = Path(shutil.copy(instances / "firewall.json", ".")).read_bytes()
    assert "is an input" in catch_error(stagefit.plan, "firewall.json", 3, output="./firewall.json").cause
    assert Path("firewall.json").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "keywords", "expected"),
    [
        ("report", {"output": "x.png"}, "name a .html or .svg file"),
        ("solve", {"output": "x.xlsx"}, "name a .csv file"),
        ("capacity", {"tables": "a", "output": "x.json"}, "name a .csv file"),
        ("plan", {"max_stages": 1, "output": "x.p4"}, "name a .json file"),
        ("convert", {"output": "x.csv"}, "name a .json file"),
        ("graph", {"output": "x.svg"}, "draw it with Graphviz"),
        ("export", {"output": "x.txt"}, ".lp or .mps"),
    ],
)
def test_an_output_with_another_formats_extension_is_refused(name, keywords, expected):
    assert expected in catch_error(getattr(stagefit, name), ONE_BLOCK, **keywords).cause
    assert list(Path().iterdir()) == []


def test_diff_names_the_version_at_fault():
    invalid = {"blocks": [{"name": 1}]}
    assert catch_error(stagefit.diff, invalid, ONE_BLOCK).item == "old.blocks[0].name"
    assert catch_error(stagefit.diff, ONE_BLOCK, invalid).item == "new.blocks[0].name"


def test_optimize_takes_no_assumption():
    with pytest.raises(TypeError, match="pins"):
        stagefit.optimize("p.p4", pins={"a": 1})


def test_a_dict_reads_as_its_json_would():
    Flag, Name = IntEnum("Flag", "ON"), type("Name", (str,), {})
    numbers = [0, -1, 2**63, -(10**30), 0.1, 1.0, 1e300, numpy.float64(2.5), Flag.ON, True, False, None]
    ordered = OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    value = [numbers, dict.fromkeys(numbers[2:]), ordered, (), {}, Name('"\\\n\0é😀'), {Name("k"): ((1,), [])}]
    assert repr(json.loads(_to_json("", value))) == repr(json.loads(json.dumps(value)))


def test_a_dict_may_change_while_it_is_read():
    class Growing:
        def tolist(self):
            block["writes"] = ["x"]
            return []

    block = {"reads": Growing(), "name": "a"}
    assert stagefit.solve({"blocks": [block]}).stages == 1


def test_other_containers_and_numbers_stand_for_those_of_json():
    blocks = (
        {"name": "a", "writes": {"x", "y"}, "next": {"b": 0}.keys()},
        MappingProxyType({"name": "b", "reads": ["y"]}),
    )
    assert stagefit.solve({"blocks": blocks}, time_limit=Fraction(9, 2), seed=None).stages == 2
    assert stagefit.solve(ONE_BLOCK, time_limit=float("inf")).stages == 1
    assert stagefit.solve(ONE_BLOCK, pins={"a": numpy.int64(3)}, without_obstacles=numpy.True_).stages == 4
