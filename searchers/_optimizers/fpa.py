"""Flower pollination algorithm (Yang 2012)."""

from searchers._parameters import Array
from searchers._population import Agent, Population

GLOBAL_SHARE = 0.2  # as in the author's program; descriptions often swap the two shares


class FPA(Population[Agent]):
    """Pollinate globally, by a Levy flight, or locally, along the difference of two flowers."""

    def _move(self, flower: Agent) -> Array:
        x = flower.position
        if self._u() < GLOBAL_SHARE:
            return x + 0.01 * self._levy() * (x - self.best)
        a, b = self._distinct(2)
        return x + self._u() * (a.position - b.position)
