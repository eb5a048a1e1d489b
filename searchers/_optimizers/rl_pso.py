"""PSO whose particles choose their leader by Q-learning (Cunha, Zhang, Sowan, Lim and Kong 2024).

Reconstructed: the paper's equations were not available, so every formula here is ours, fitted to its prose.
"""

import heapq
import math
from dataclasses import dataclass, field

import numpy as np

from searchers._optimizers.pso import PSO, Particle
from searchers._parameters import Array
from searchers._population import Move

ACTIONS = 3
EXPLORATION = 0.1
DISCOUNT = 0.8
ELITE = 5


@dataclass(eq=False)
class Learner(Particle):
    q: Array = field(default_factory=lambda: np.zeros((ACTIONS, ACTIONS)))
    state: int = 0  # the action before the one in flight
    action: int = 0
    learning_rate: float = 1.0


class RLPSO(PSO[Learner]):
    """The leader is m*g + (1 - m)*h, with h the elite personal best farthest from g. An action sets m."""

    agent_type = Learner

    def _leader(self, particle: Learner) -> Array:
        q = particle.q[particle.state]
        options = np.arange(ACTIONS) if self._u() < EXPLORATION else np.flatnonzero(q == q.max())
        particle.action = int(options[self.rng.integers(len(options))])
        particle.learning_rate = 1 - 0.9 * self.tau

        elite = heapq.nsmallest(ELITE, self.agents, key=lambda other: other.best_value)
        h = max((other.best for other in elite), key=lambda point: math.dist(point, self.best))
        m = (1, 0.5 + 0.5 * math.sin(math.pi * self.tau / 2), 0.2 + 0.8 * self.tau**2)[particle.action]
        return m * self.best + (1 - m) * h

    def _learn(self, move: Move, value: float, improved: bool) -> None:
        particle: Learner = move.agent
        q, s, a = particle.q, particle.state, particle.action
        reward = 1 if improved else -1
        q[s, a] += particle.learning_rate * (reward + DISCOUNT * q[a].max() - q[s, a])
        particle.state = a
