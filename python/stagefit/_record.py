"""Typed views of the commands' JSON."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True, kw_only=True)
class Record:
    """A JSON object, with its main keys as attributes. `data` has all of them, as docs/commands.md lists them."""

    data: dict[str, Any] = field(repr=False, compare=False)

    @classmethod
    def _from_json(cls, data: dict[str, Any], **overrides: Any) -> Self:
        """A key that is absent or null gets its field's default, or None."""
        values = {"data": data, **overrides}
        for attribute in fields(cls):
            if attribute.name in values:
                continue
            value = data.get(attribute.metadata.get("key", attribute.name))
            if value is None:
                values[attribute.name] = attribute.default_factory() if callable(attribute.default_factory) else None
            else:
                values[attribute.name] = attribute.metadata["load"](value) if "load" in attribute.metadata else value
        return cls(**values)


@dataclass(frozen=True, kw_only=True)
class TaggedRecord(Record):
    """A record with a subclass for each `kind`: "too_large" loads as the subclass `TooLarge`."""

    kind: str

    @classmethod
    def _from_json(cls, data: dict[str, Any], **overrides: Any) -> Self:
        class_name = data["kind"].title().replace("_", "")
        for subclass in cls.__subclasses__():
            if subclass.__name__ == class_name:
                return subclass._from_json(data, **overrides)
        return super()._from_json(data, **overrides)


def load_record(record_type: type[Record]) -> dict[str, Callable[[Any], object]]:
    """Returns the metadata of a field that holds a record."""
    return {"load": record_type._from_json}


def load_list(record_type: type[Record]) -> dict[str, Callable[[Any], object]]:
    """Returns the metadata of a field that holds a list of records."""
    return {"load": lambda items: [record_type._from_json(item) for item in items]}


def load_dict(record_type: type[Record]) -> dict[str, Callable[[Any], object]]:
    """Returns the metadata of a field that holds a dict of records."""
    return {"load": lambda items: {name: record_type._from_json(item) for name, item in items.items()}}


def load_dict_of_lists(record_type: type[Record]) -> dict[str, Callable[[Any], object]]:
    """Returns the metadata of a field that holds a dict of lists of records."""
    load_items = load_list(record_type)["load"]
    return {"load": lambda lists: {name: load_items(items) for name, items in lists.items()}}
