"""PSO with three subswarms and adaptive coefficients.

Reconstructed: the formulas are ours, fitted to one phrase of the video deepfake paper.
"""

import math

from searchers._optimizers.pso import Particle
from searchers._optimizers.spso import SPSO


class ACPSO(SPSO):
    """As SPSO, with a sine, a circle or a spiral as the schedule of each third of the swarm."""

    def _trust_in_swarm(self, particle: Particle) -> float:
        sine = super()._trust_in_swarm(particle)
        circle = math.sqrt(1 - (1 - self.tau) ** 2)
        spiral = min(1, self.tau * (1 + 0.3 * math.sin(6 * math.pi * self.tau)))
        return (sine, circle, spiral)[particle.index % 3]
