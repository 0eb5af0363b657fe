"""The parts of a program that results refer to."""

from dataclasses import dataclass, field
from typing import Literal

from ._record import Record, load_record

Method = Literal["chains", "counting", "search", "highs", "obstacle"]
Objective = Literal["stages", "latency", "power"]
Status = Literal["optimal", "feasible", "infeasible", "unknown"]


@dataclass(frozen=True, kw_only=True)
class SourceLine(Record):
    """A line of P4 source, counted from 1."""

    file: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Block(Record):
    """A block's name, and where it is defined if that is known."""

    name: str
    source: SourceLine | None = field(repr=False, metadata=load_record(SourceLine))


@dataclass(frozen=True, kw_only=True)
class Dependency(Record):
    """`to_block` must be at least `lag` stages after `from_block`.

    Attributes:
        kind: The cause, such as "write_read" or "control".
        variables: The variables that cause it, or the name of the group.
    """

    from_block: str = field(metadata={"key": "from"})
    to_block: str = field(metadata={"key": "to"})
    kind: str
    lag: int
    variables: list[str] = field(default_factory=list)
    from_source: SourceLine | None = field(repr=False, metadata=load_record(SourceLine))
    to_source: SourceLine | None = field(repr=False, metadata=load_record(SourceLine))


@dataclass(frozen=True, kw_only=True)
class Group(Record):
    """Blocks that must share a stage."""

    name: str
    blocks: list[str]
