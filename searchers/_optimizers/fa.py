"""Firefly algorithm (Yang 2008)."""

import math

from searchers._parameters import Array
from searchers._population import Agent, Population


class FA(Population[Agent]):
    """Be drawn to every brighter firefly in turn, the brightest first, and evaluate once at the end."""

    greedy = False

    def _move(self, firefly: Agent) -> Array:
        # The author's program cools so fast that a search of 200 points freezes.
        alpha = 0.5 * 0.97 ** (self.tau * self.settings.budget / self.size)
        y = firefly.position
        brighter = [other for other in self.agents if other.value < firefly.value]
        if not brighter:
            return y + alpha * (self._U() - 0.5)
        for other in sorted(brighter, key=lambda other: other.value):
            pull = other.position - y
            y = y + (0.2 + 0.8 * math.exp(-pull @ pull)) * pull + alpha * (self._U() - 0.5)
        return y
