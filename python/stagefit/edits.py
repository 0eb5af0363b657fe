"""The edits of `what_if` and `plan`: one subclass of `Edit` for each `kind`."""

from dataclasses import dataclass, field
from typing import Literal

from ._program import Block, SourceLine
from ._record import Record, TaggedRecord, load_dict, load_list, load_record

Safety = Literal["annotation", "rewrite", "size", "behavior", "hardware"]
"""The class of an edit, from the safest to the riskiest."""


@dataclass(frozen=True, kw_only=True)
class BrokenDependency(Record):
    """A data dependency between two statements.

    Attributes:
        kind: Such as "write_read".
        fields: The fields that cause it, as the source spells them where the input shows that.
        from_block: The earlier block. Its `source` is the line of the statement, if that is known.
        to_block: The later block, likewise.
    """

    kind: str
    fields: list[str]
    from_block: Block = field(metadata={"key": "from", **load_record(Block)})
    to_block: Block = field(metadata={"key": "to", **load_record(Block)})


@dataclass(frozen=True, kw_only=True)
class Edit(TaggedRecord):
    """One change to a program or its chip. Its subclass has the names and amounts.

    Attributes:
        description: The change as text.
        safety: Its class.
        flag: The assumption that makes the change, if there is one.
        tables: The blocks that it concerns.
        variables: The variables whose dependencies it breaks, or that it moves.
        dependencies: The dependencies that it breaks.
        annotations: The P4 annotations that make it, ready to paste.
        least: For an edit with amounts, whether it is proven that no smaller amount is enough.
    """

    description: str
    safety: Safety
    flag: str | None = field(repr=False)
    tables: list[Block] = field(repr=False, metadata=load_list(Block))
    variables: list[str] = field(repr=False)
    dependencies: list[BrokenDependency] = field(repr=False, metadata=load_list(BrokenDependency))
    annotations: list[str] = field(repr=False)
    least: bool | None = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Cut(Record):
    """A demand before and after an edit."""

    from_value: int = field(metadata={"key": "from"})
    to_value: int = field(metadata={"key": "to"})


@dataclass(frozen=True, kw_only=True)
class RaiseLimit(Edit):
    """Raises a limit of a resource. If `to_value` is None, it removes the limit."""

    resource: str
    limit: Literal["per_stage", "per_fold", "max_even_stages"]
    from_value: int = field(metadata={"key": "from"})
    to_value: int | None = field(metadata={"key": "to"})


@dataclass(frozen=True, kw_only=True)
class DropFold(Edit):
    """No stages are folded."""


@dataclass(frozen=True, kw_only=True)
class ShrinkBlock(Edit):
    """Lowers a block's demand for some resources."""

    block: str
    demand: dict[str, Cut] = field(metadata=load_dict(Cut))


@dataclass(frozen=True, kw_only=True)
class ShrinkTable(Edit):
    """Lowers a table's number of entries."""

    table: str
    from_value: int = field(metadata={"key": "from"})
    to_value: int = field(metadata={"key": "to"})


@dataclass(frozen=True, kw_only=True)
class ShrinkArray(Edit):
    """Lowers the number of cells of a register, a counter or a meter."""

    array: str
    from_value: int = field(metadata={"key": "from"})
    to_value: int = field(metadata={"key": "to"})


@dataclass(frozen=True, kw_only=True)
class EmptyTable(Edit):
    """Removes a table's demand and its memory."""

    table: str


@dataclass(frozen=True, kw_only=True)
class DivideTable(Edit):
    """Lets a table that is marked `whole` be divided."""

    table: str


@dataclass(frozen=True, kw_only=True)
class ShrinkGroup(Edit):
    """Lowers a group's demand for some resources."""

    group: str
    demand: dict[str, Cut] = field(metadata=load_dict(Cut))


@dataclass(frozen=True, kw_only=True)
class BreakGroup(Edit):
    """Lets a group's blocks take different stages. Its demand, if it has any, stays with one of them."""

    group: str
    demand_stays_with: str | None


@dataclass(frozen=True, kw_only=True)
class RemovePin(Edit):
    """Removes a block's pin and its range."""

    block: str


@dataclass(frozen=True, kw_only=True)
class IgnoreVariable(Edit):
    """Drops every dependency on a variable."""

    variable: str


@dataclass(frozen=True, kw_only=True)
class IgnoreDependency(Edit):
    """Drops the data dependencies between two blocks. A control dependency stays."""

    between: list[str]


@dataclass(frozen=True, kw_only=True)
class ShortenLag(Edit):
    """Shortens an explicit lag between two blocks. If `to_value` is None, it removes the dependency."""

    between: list[str]
    from_value: int = field(metadata={"key": "from"})
    to_value: int | None = field(metadata={"key": "to"})


@dataclass(frozen=True, kw_only=True)
class DropApart(Edit):
    """Lets two blocks that must be apart share a stage."""

    between: list[str]


@dataclass(frozen=True, kw_only=True)
class UnpackFields(Edit):
    """Puts two fields in different containers."""

    fields: list[str]


@dataclass(frozen=True, kw_only=True)
class IsolateField(Edit):
    """Gives a field a container of its own."""

    field: str


@dataclass(frozen=True, kw_only=True)
class DropNest(Edit):
    """Lets any block lie between a branch and the blocks that it controls."""

    branch: str


@dataclass(frozen=True, kw_only=True)
class Rewrite(Edit):
    """Changes the P4 source in a way that keeps its behavior.

    Attributes:
        pattern: What the source has now.
        condition: The condition under which the change keeps the behavior.
        lines: The lines to change.
    """

    pattern: Literal["missing_else", "early_return", "exclusive_tables", "dead_write", "nested_statement"]
    condition: str = field(repr=False)
    lines: list[SourceLine] = field(metadata=load_list(SourceLine))
