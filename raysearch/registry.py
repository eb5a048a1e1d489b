"""Names in, objects out. Nothing is imported until it is asked for, so listing is instant."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any, NamedTuple

from raysearch.errors import unknown_name


class Entry(NamedTuple):
    name: str
    target: str  # "module:attribute"
    description: str


class Registry:
    def __init__(self, kind: str, *entries: Entry) -> None:
        self.kind = kind
        self._entries = {entry.name: entry for entry in entries}

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def entry(self, name: str) -> Entry:
        if name not in self._entries:
            raise unknown_name(self.kind, name, self._entries)
        return self._entries[name]

    def load(self, name: str) -> Any:
        return resolve_name(self.entry(name).target)
