"""Particle swarm optimisation (Kennedy and Eberhart 1995), with the constants of Clerc and Kennedy 2002."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from searchers._parameters import Array
from searchers._population import Agent, Population

MAX_SPEED = 0.2  # our choice


@dataclass(eq=False)
class Particle(Agent):
    velocity: Array = field(init=False)
    best: Array = field(init=False)
    best_value: float = math.inf

    def move_to(self, position: Array, value: float) -> None:
        super().move_to(position, value)
        if value < self.best_value:
            self.best, self.best_value = position, value


ParticleT = TypeVar("ParticleT", bound=Particle)


class PSO(Population[ParticleT]):
    """v = w*v + c1*U*(p - x) + c2*U*(g - x) and y = x + v, where p is the particle's own best point."""

    agent_type: ClassVar[type[Agent]] = Particle
    greedy = False

    def _new_agent(self) -> ParticleT:
        particle = super()._new_agent()
        particle.velocity = self.rng.uniform(-MAX_SPEED, MAX_SPEED, self.dimension)
        return particle

    def _coefficients(self, particle: ParticleT) -> tuple[float, float, float]:
        """w, c1 and c2."""
        return 0.7298, 1.49618, 1.49618

    def _leader(self, particle: ParticleT) -> Array:
        return self.best

    def _move(self, particle: ParticleT) -> Array:
        x, leader = particle.position, self._leader(particle)
        w, c1, c2 = self._coefficients(particle)
        v = w * particle.velocity + c1 * self._U() * (particle.best - x) + c2 * self._U() * (leader - x)
        v = v.clip(-MAX_SPEED, MAX_SPEED)
        y = x + v
        particle.velocity = v * ((y >= 0) & (y <= 1))  # a wall stops it
        return y.clip(0, 1)
