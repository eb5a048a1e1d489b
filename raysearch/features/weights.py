"""A file of weights, known by its content."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from raysearch.cache.digests import sha256_of


@dataclass(frozen=True)
class Weights:
    path: Path
    sha256: str

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(path, sha256_of(path))
