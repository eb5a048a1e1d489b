"""One hyperparameter as a map between [0, 1] and its values. A uniform coordinate gives its prior."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

Array = NDArray[np.float64]

NORMAL_TAIL = 1e-4  # the mass cut from each end of a normal prior, so that 0 and 1 have finite values


@dataclass(frozen=True)
class LinearScale:
    lower: float
    upper: float

    def from_unit(self, unit: Any) -> Any:
        return self.lower + unit * (self.upper - self.lower)

    def to_unit(self, value: Any) -> Any:
        return (value - self.lower) / (self.upper - self.lower)


@dataclass(frozen=True)
class LogScale:
    lower: float
    upper: float

    def from_unit(self, unit: Any) -> Any:
        return self.lower ** (1 - unit) * self.upper**unit

    def to_unit(self, value: Any) -> Any:
        return np.log(value / self.lower) / math.log(self.upper / self.lower)


@dataclass(frozen=True)
class NormalScale:
    mean: float
    sd: float

    @property
    def lower(self) -> float:
        return float(self.from_unit(0.0))

    @property
    def upper(self) -> float:
        return float(self.from_unit(1.0))

    def from_unit(self, unit: Any) -> Any:
        return self.mean + self.sd * ndtri(NORMAL_TAIL + unit * (1 - 2 * NORMAL_TAIL))

    def to_unit(self, value: Any) -> Any:
        unit = (ndtr((value - self.mean) / self.sd) - NORMAL_TAIL) / (1 - 2 * NORMAL_TAIL)
        return np.clip(unit, 0, 1)


Scale = LinearScale | LogScale | NormalScale


class Parameter(ABC):
    ordered = True
    """Whether near coordinates have similar values."""

    @property
    @abstractmethod
    def size(self) -> float:
        """The number of values, which may be infinite."""

    @abstractmethod
    def decode(self, unit: float) -> Any:
        """The value at a coordinate."""

    @abstractmethod
    def encode(self, value: Any) -> float | None:
        """The coordinate of the nearest value; None if no value is nearer than another."""

    @abstractmethod
    def snap(self, units: Array) -> Array:
        """Coordinates moved so that all those with one value are equal."""

    def values(self) -> Iterable[Any]:
        """Every value of a finite parameter."""
        raise NotImplementedError


@dataclass(frozen=True)
class Continuous(Parameter):
    scale: Scale

    @property
    def size(self) -> float:
        return 1 if self.scale.lower == self.scale.upper else math.inf

    def decode(self, unit: float) -> float:
        return self._clip(self.scale.from_unit(unit))

    def encode(self, value: Any) -> float | None:
        return float(self.scale.to_unit(self._clip(value))) if _is_number(value) else None

    def snap(self, units: Array) -> Array:
        return units

    def _clip(self, value: float) -> float:
        return float(min(max(value, self.scale.lower), self.scale.upper))


@dataclass(frozen=True)
class Stepped(Parameter):
    """The multiples of `step`. Multiple i owns the part of the scale from i to i + 1."""

    scale: Scale
    step: float
    integer: bool

    @property
    def size(self) -> float:
        return self._last - self._first + 1

    def decode(self, unit: float) -> float:
        return self._value(min(max(math.floor(self.scale.from_unit(unit)), self._first), self._last))

    def encode(self, value: Any) -> float | None:
        if not _is_number(value):
            return None
        return float(self._centre(round(min(max(value / self.step, self._first), self._last))))

    def snap(self, units: Array) -> Array:
        return self._centre(np.floor(self.scale.from_unit(units)).clip(self._first, self._last))

    def values(self) -> Iterable[float]:
        return map(self._value, range(self._first, self._last + 1))

    @property
    def _first(self) -> int:
        return math.floor(self.scale.lower)

    @property
    def _last(self) -> int:
        return math.ceil(self.scale.upper) - 1

    def _centre(self, multiple: Any) -> Any:
        return (self.scale.to_unit(multiple) + self.scale.to_unit(multiple + 1)) / 2

    def _value(self, multiple: int) -> float:
        value = multiple * self.step
        return int(value) if self.integer else float(f"{value:.15g}")  # 0.3, not 0.30000000000000004


@dataclass(init=False)
class Choice(Parameter):
    """Listed values with equal shares of the interval. Numbers are sorted and count as ordered."""

    _index_of: dict[Hashable, int]

    def __init__(self, options: Iterable[Any]) -> None:
        self._options = list({identity(option): option for option in options}.values())
        self.ordered = all(map(_is_number, self._options))
        if self.ordered:
            self._options.sort()
        self._index_of = {identity(option): index for index, option in enumerate(self._options)}

    @property
    def size(self) -> int:
        return len(self._options)

    def decode(self, unit: float) -> Any:
        return self._options[min(int(unit * self.size), self.size - 1)]

    def encode(self, value: Any) -> float | None:
        index = self._index_of.get(identity(value))
        if index is None and self.ordered and _is_number(value):
            index = min(range(self.size), key=lambda i: abs(self._options[i] - value))
        return None if index is None else (index + 0.5) / self.size

    def snap(self, units: Array) -> Array:
        return (np.minimum(np.floor(units * self.size), self.size - 1) + 0.5) / self.size

    def values(self) -> Iterable[Any]:
        return self._options


def identity(value: Any) -> Hashable:
    """A dictionary key for any value. A list equals a tuple, as it must after a round trip through JSON."""
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(identity, value))
    if isinstance(value, Mapping):
        return frozenset((key, identity(item)) for key, item in value.items())
    return value if isinstance(value, Hashable) else repr(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not math.isnan(value)
