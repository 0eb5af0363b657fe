from collections.abc import Callable
from os import PathLike
from typing import Any, TypeAlias, TypedDict, final, type_check_only

from typing_extensions import Self

__all__ = ["VERSION", "Call", "Page", "main", "to_json"]

_Path: TypeAlias = str | PathLike[str]
# The pair is a name and JSON.
_Source: TypeAlias = tuple[str, str] | bytes | _Path

VERSION: str

@final
class Page:
    def html(self) -> str: ...

@type_check_only
class Reply(TypedDict):
    json: str
    text: str
    is_yes: bool | None
    notes: list[str]
    page: Page | None

@final
class Call:
    def __new__(
        cls, program: _Source, chip: _Source | None, arguments: str, progress: Callable[[Any], object] | None
    ) -> Self: ...
    def solve(
        self,
        start: _Source | None,
        near: _Source | None,
        output: _Path | None,
        proof: _Path | None,
        pragmas: _Path | None,
    ) -> Reply: ...
    def bound(self, placement: _Source | None, proof: _Path | None, pragmas: _Path | None) -> Reply: ...
    def verify(self, placement: _Source | None) -> Reply: ...
    def explain(self) -> Reply: ...
    def capacity(self, output: _Path | None) -> Reply: ...
    def plan(self, output: _Path | None) -> Reply: ...
    def optimize(self, output: _Path | None, keep_builds: _Path | None) -> Reply: ...
    def check(self, directory: _Path) -> Reply: ...
    def export(self, output: _Path) -> Reply: ...

def main(words: list[str]) -> int: ...
def to_json(value: object, plain: Callable[[object], object], path: list[object]) -> str: ...
