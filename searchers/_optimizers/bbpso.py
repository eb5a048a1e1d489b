"""Bare-bones particle swarm optimisation (Kennedy 2003)."""

import numpy as np

from searchers._optimizers.pso import Particle
from searchers._parameters import Array
from searchers._population import Population


class BBPSO(Population[Particle]):
    """y = (p + g)/2 + |p - g|*G. The leading particle, whose spread would be zero, borrows another's p."""

    agent_type = Particle
    greedy = False

    def _move(self, particle: Particle) -> Array:
        p, g = particle.best, self.best
        spread = np.abs(p - (self._other(particle).best if np.array_equal(p, g) else g))
        return (p + g) / 2 + spread * self._G()
