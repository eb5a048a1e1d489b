"""Tasmanian devil optimisation (Dehghani, Hubalovsky and Trojovsky 2022)."""

from searchers._parameters import Array
from searchers._population import Agent, Population


class TDO(Population[Agent]):
    """Approach a better devil or leave a worse one. Half of the attacks are followed by a short chase."""

    frame = "best"

    def _move(self, devil: Agent) -> Array:
        x = self._at(devil)
        if devil.second_step_due:
            devil.second_step_due = False
            return x + (2 * self._U() - 1) * 0.01 * (1 - self.tau) * x

        devil.second_step_due = self._u() < 0.5
        other = self._other(devil)
        if other.value < devil.value:
            return x + self._U() * (self._at(other) - self.rng.integers(1, 3) * x)
        return x + self._U() * (x - self._at(other))
