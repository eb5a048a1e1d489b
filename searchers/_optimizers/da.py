"""Dragonfly algorithm (Mirjalili 2016)."""

import math
from dataclasses import dataclass, field

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Move, Population

MAX_SPEED = 0.1


@dataclass(eq=False)
class Dragonfly(Agent):
    velocity: Array = field(init=False)


class DA(Population[Dragonfly]):
    """Flock within a growing radius, with the best point as food and the worst as the enemy."""

    agent_type = Dragonfly
    frame = "best"
    greedy = False
    _worst: Array
    _worst_value = -math.inf

    def _new_agent(self) -> Dragonfly:
        dragonfly = super()._new_agent()
        dragonfly.velocity = self.rng.uniform(-MAX_SPEED, MAX_SPEED, self.dimension)
        return dragonfly

    def _move(self, dragonfly: Dragonfly) -> Array:
        x, v = self._at(dragonfly), dragonfly.velocity
        radius, w, m = 0.25 + 2 * self.tau, 0.9 - 0.5 * self.tau, max(0, 0.1 - 0.2 * self.tau)

        def is_near(points: Array) -> Array:
            return np.abs(points - dragonfly.position).max(axis=-1) <= radius

        near = [self.agents[k] for k in np.flatnonzero(is_near(self._positions())) if k != dragonfly.index]
        flocking = np.array([np.zeros_like(v), v, np.zeros_like(v)])  # separation, alignment, cohesion
        if len(near) >= 2:
            offsets = np.array([other.position for other in near]) - dragonfly.position
            alignment = np.mean([other.velocity for other in near], axis=0)
            flocking = np.array([-offsets.sum(axis=0), alignment, offsets.mean(axis=0)])

        if is_near(self.best):
            enemy = (self._worst - self._origin + x) * is_near(self._worst)  # the plus is the original's
            v = w * v + 2 * m * self.rng.random(3) @ flocking + 2 * self._u() * (self._g - x) + m * enemy
        elif len(near) >= 2:
            v = w * v + (self.rng.random(flocking.shape) * flocking).sum(axis=0)
        else:
            dragonfly.velocity = np.zeros_like(v)
            return x + 0.01 * self._levy() * x
        dragonfly.velocity = v.clip(-MAX_SPEED, MAX_SPEED)
        return x + dragonfly.velocity

    def tell(self, move: Move, value: float) -> None:
        if self._worst_value < value < math.inf:
            self._worst, self._worst_value = move.point, value
        super().tell(move, value)
