"""Genetic PSO.

Reconstructed: the formulas are ours, fitted to one phrase of the video deepfake paper.
"""

import numpy as np

from searchers._optimizers.pso import PSO, Particle
from searchers._parameters import Array


class GPSO(PSO[Particle]):
    """The PSO step, then perhaps uniform crossover with the winner of a tournament, then mutation."""

    def _move(self, particle: Particle) -> Array:
        y = super()._move(particle)
        if self._u() < 0.5:
            mate = min(self._distinct(2, without=particle), key=lambda other: other.best_value)
            y = np.where(self._U() < 0.5, mate.best, y)
        return y + 0.1 * self._G() * (self._U() < 0.1)
