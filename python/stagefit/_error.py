"""The one exception for bad input."""

from typing import Literal


class Error(ValueError):
    """Bad input, or a failure of the tool. "No placement exists" is a result, never an error.

    Attributes:
        kind: "invalid" input; input that is "too_large"; "io", for a file that cannot be read or written;
            "stopped", for a compile or a list of dependencies that the time limit ended;
            or an "internal" fault.
        cause: What is wrong, without the location.
        file: The file at fault, if there is one.
        line: Its line, counted from 1.
        item: The item at fault in a dict or an argument, such as `program.blocks[3].demand`.
    """

    __module__ = "stagefit"

    def __init__(
        self,
        message: str,
        kind: Literal["invalid", "too_large", "io", "stopped", "internal"] = "invalid",
        cause: str = "",
        file: str | None = None,
        line: int | None = None,
        item: str | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.cause, self.file, self.line, self.item = kind, cause or message, file, line, item
