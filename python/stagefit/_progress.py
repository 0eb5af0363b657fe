"""The argument of a progress callback."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias


class Progress(NamedTuple):
    """The progress of any function. A field is None where it is not yet known, or does not apply to the current step.

    Attributes:
        stages: The stages of the best placement or compile.
        lower_bound: A lower bound on `edits` if that is set, else on `stages`.
        edits: The number of edits in the best plan.
        finished_count: The changes, tables or compiles that are finished.
        running_count: The compiles that are running.
        total_count: The value that `finished_count` will reach.
    """

    stages: int | None = None
    lower_bound: int | None = None
    edits: int | None = None
    finished_count: int | None = None
    running_count: int | None = None
    total_count: int | None = None

    def __repr__(self) -> str:
        known = (f"{name}={value}" for name, value in self._asdict().items() if value is not None)
        return f"Progress({', '.join(known)})"


ProgressCallback: TypeAlias = Callable[[Progress], object]
