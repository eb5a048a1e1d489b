"""Self-upgraded jellyfish optimisation. The equation numbers are those of the ear deepfake paper.

Partly reconstructed: the paper does not say that Eq. 37 is a second, evaluated move or that selection is
greedy, and its equal inertia bounds would cancel half of Eq. 28.
"""

from dataclasses import dataclass

from searchers._optimizers.jfo import JFO
from searchers._parameters import Array
from searchers._population import Agent


@dataclass(eq=False)
class Jellyfish(Agent):
    attraction: float = 0.7  # R


class SUJFO(JFO[Jellyfish]):
    """Jellyfish search with a scheduled attraction, a current in the active move, and a second move."""

    agent_type = Jellyfish
    min_inertia = 0.4
    max_inertia = 0.9

    def _move(self, jellyfish: Jellyfish) -> Array:
        jellyfish.second_step_due = not jellyfish.second_step_due
        if jellyfish.second_step_due:
            y = super()._move(jellyfish)
            low = self.max_inertia if self.settings.as_published else self.min_inertia
            jellyfish.attraction = jellyfish.attraction * low + (self.max_inertia - low) * self.tau  # Eq. 28
            return y

        a, b, e = map(self._at, self._distinct(3))
        r1 = self._u()
        return self._at(jellyfish) + r1 * (a - b) + (1 - r1) * (self._g - e)  # Eq. 37

    def _attraction(self, jellyfish: Jellyfish) -> float:
        return jellyfish.attraction  # Eq. 27

    def _swim(self, jellyfish: Jellyfish) -> Array:
        return super()._swim(jellyfish) + self._current(self._u())  # Eq. 35
