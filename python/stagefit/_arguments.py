"""What the functions take, and how it gets to the native module."""

from __future__ import annotations

import json
import numbers
import sys
from collections.abc import Collection, Mapping, Sequence
from collections.abc import Set as AbstractSet
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from . import _native
from ._error import Error
from ._progress import ProgressCallback
from ._results import Capacities, Plans, Solution

if TYPE_CHECKING:
    from ._native import _Source

Path: TypeAlias = str | PathLike[str]
Source: TypeAlias = Path | bytes | Mapping[str, Any]
"""A path, the bytes of a file, or a dict in the form of its JSON."""
Placement: TypeAlias = Source | Solution | Capacities | Plans
"""A placement's file, a dict of each block's stage, a dict with `placement` and `parts`, or a result that has those."""


class CompilerOptions(TypedDict, total=False):
    """The keywords for compiling a .p4 file. None is the same as leaving one out.

    Attributes:
        compiler: A program and its first arguments. The default is bf-p4c or p4c-bm2-ss, by the architecture.
        compiler_arguments: Further arguments, such as `["-I", "include"]`.
        target: The chip to compile for.
        compile_timeout: Seconds after which a compile is killed.
    """

    compiler: str | None
    compiler_arguments: Sequence[str] | None
    target: Literal["tofino", "tofino2"] | None
    compile_timeout: float | None


class RunOptions(CompilerOptions, total=False):
    """The keywords of every function. None is the same as leaving one out.

    Attributes:
        time_limit: Seconds for the call, which then returns its best result. `math.inf` is no limit. The default is
            60, and for `optimize` no limit.
        threads: The maximum number of threads; the default is all cores. A proven result is the same for any number.
        seed: The seed of every random choice.
        engine: The exact methods to run. The default is "both".
    """

    time_limit: float | None
    threads: int | None
    seed: int | None
    engine: Literal["both", "search", "ilp"] | None


class Options(RunOptions, total=False):
    """The keywords of every function but `optimize`. None is the same as leaving one out.

    Attributes:
        chip: "q1", "q2", "rmt", "tofino1", "tofino2", a TOML file, or a dict. The default is the program's.
        control: The reading of control dependence. The default is the program's.
        pipeline: The only pipeline to place.
        pins: A stage for each of some blocks.
        sizes: Another number of entries for each of some tables, or of cells for registers and counters.
        whole: Tables that are not divided.
        limits: Another `per_stage` for each of some resources.
        ignore_dependencies: Pairs of blocks between which no dependency counts.
        ignore_data_dependencies: Pairs of blocks between which only control dependencies count.
        ignore_variables: Variables on which no dependency counts.
        without_obstacles: Ignores what keeps a P4 program from running in one pass.
        as_built: Keeps the containers, splits and gateways of a Tofino build.
    """

    chip: Source | None
    control: Literal["paths", "branches", "classic"] | None
    pipeline: str | None
    pins: Mapping[str, int] | None
    sizes: Mapping[str, int] | None
    whole: Collection[str] | None
    limits: Mapping[str, int] | None
    ignore_dependencies: Collection[tuple[str, str]] | None
    ignore_data_dependencies: Collection[tuple[str, str]] | None
    ignore_variables: Collection[str] | None
    without_obstacles: bool | None
    as_built: bool | None


def create_call(
    program: Source,
    options: RunOptions,
    progress: ProgressCallback | None = None,
    *,
    program_name: str = "program",
    options_type: type[RunOptions] = Options,
    **arguments: object,
) -> _native.Call:
    """`arguments` are the function's own plain arguments. Errors call the program `program_name`."""
    for name in options.keys() - options_type.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be callable, not {type(progress).__name__}")
    values = {name: value for name, value in {**options, **arguments}.items() if value is not None}
    for name in ("time_limit", "compile_timeout"):
        if isinstance(limit := values.get(name), float):
            values[name] = min(limit, sys.float_info.max)  # JSON has no infinity.
    native_program = encode_source(program_name, program)
    native_chip = encode_source("chip", values.pop("chip")) if "chip" in values else None
    return _native.Call(native_program, native_chip, _to_json("", values), progress)


def encode_placement(name: str, placement: Placement | None) -> _Source | None:
    """Encodes a dict or a result as the JSON of `solve`, which the library reads."""
    if placement is None:
        return None
    if isinstance(placement, Solution | Capacities | Plans):
        if placement.placement is None:
            raise Error(f"{name}: the result has no placement", cause="the result has no placement", item=name)
        placement = {key: placement.data.get(key) for key in ("placement", "parts")}
    elif isinstance(placement, Mapping) and not isinstance(placement.get("placement", 0), Mapping | None):
        placement = {"placement": placement}
    return ("", _to_json("", placement)) if isinstance(placement, Mapping) else encode_source(name, placement)


def encode_source(name: str, source: object) -> _Source:
    """Errors call `source` by `name`."""
    if isinstance(source, Mapping):
        return name, _to_json(name, source)
    if not isinstance(source, str | PathLike | bytes):
        raise TypeError(f"{name} must be a path, bytes or a dict, not {type(source).__name__}")
    return source


def _to_builtin(value: object) -> object:
    """Converts numpy's numbers and arrays, sets and the like to the types that JSON has."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, AbstractSet):
        return sorted(value)  # Their order would differ from run to run.
    if isinstance(value, Collection) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"a value of type {type(value).__name__} has no form in JSON")


def _to_json(item: str, value: object) -> str:
    path: list[object] = []
    try:
        return _native.to_json(value, _to_builtin, path)
    except (TypeError, ValueError) as error:
        cause = str(error)
    # Eight levels are more than a program has, and cut off a circular reference.
    steps = (f".{key}" if str(key).isidentifier() else f"[{json.dumps(key)}]" for key in reversed(path[-8:]))
    item = (item + "".join(steps)).lstrip(".")
    raise Error(f"{item}: {cause}", cause=cause, item=item)
