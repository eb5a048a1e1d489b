"""PSO with sine coefficients.

Reconstructed: the formulas are ours, fitted to one phrase of the video deepfake paper.
"""

import math

from searchers._optimizers.pso import PSO, Particle


class SPSO(PSO[Particle]):
    """Trust passes from the particle's own best point to the swarm's, along a quarter of a sine wave."""

    def _coefficients(self, particle: Particle) -> tuple[float, float, float]:
        h = self._trust_in_swarm(particle)
        return 0.6, 2.5 - 2 * h, 0.5 + 2 * h

    def _trust_in_swarm(self, particle: Particle) -> float:
        return math.sin(math.pi * self.tau / 2)
