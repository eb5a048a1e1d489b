"""Bare-bones PSO with attraction and evasion.

Reconstructed: the formulas are ours, fitted to one phrase of the video deepfake paper.
"""

import math

from searchers._optimizers.bbpso import BBPSO
from searchers._optimizers.pso import Particle
from searchers._parameters import Array


class BBPSOV(BBPSO):
    """With equal chance: the bare-bones draw, a pull towards m = (p + g)/2, or a flight from the worst."""

    def _move(self, particle: Particle) -> Array:
        action = self.rng.integers(3)
        if action == 0:
            return super()._move(particle)
        x, m = particle.position, (particle.best + self.best) / 2
        jitter = 0.1 * (1 - self.tau) * (self._U() - 0.5)
        if action == 1:
            return x + self._U() * (m - x) + jitter
        away = m - max(self.agents, key=lambda other: other.value).position
        return m + self._U() * math.exp(-away @ away) * away + jitter
