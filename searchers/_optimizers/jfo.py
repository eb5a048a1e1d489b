"""Jellyfish search (Chou and Truong 2021)."""

from typing import TypeVar

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Population

JellyfishT = TypeVar("JellyfishT", bound=Agent)


class JFO(Population[JellyfishT]):
    """A time control c chooses between the ocean current, passive drift and active swimming."""

    frame = "best"

    def _move(self, jellyfish: JellyfishT) -> Array:
        x = self._at(jellyfish)
        c = abs((1 - self.tau) * (2 * self._u() - 1))
        if c >= 0.5:
            return x + self._current(self._attraction(jellyfish))
        if self._u() > 1 - c:
            return x + 0.1 * self._u() * self._Z()
        return x + self._swim(jellyfish)

    def _attraction(self, jellyfish: JellyfishT) -> float:
        return self._u()

    def _current(self, attraction: float) -> Array:
        return self._U() * (self._g - 3 * attraction * self._mu)

    def _swim(self, jellyfish: JellyfishT) -> Array:
        other = self._other(jellyfish)
        towards = other.position - jellyfish.position
        return self._U() * (towards if other.value <= jellyfish.value else -towards)

    def _bound(self, jellyfish: JellyfishT, point: Array) -> Array:
        """The oceans are round."""
        return np.where((point < 0) | (point > 1), point % 1, point)
