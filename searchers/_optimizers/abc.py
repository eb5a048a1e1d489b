"""Artificial bee colony (Karaboga 2005)."""

from dataclasses import dataclass

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Move, Population


@dataclass(eq=False)
class Source(Agent):
    failures: int = 0


class ABC(Population[Source]):
    """Vary one coordinate of the bee's own source, then of one drawn by quality. Abandon spent sources."""

    agent_type = Source

    def _move(self, source: Source) -> Move:
        if self._is_exhausted(source):
            source.failures = 0
            return Move(self.random_point(), forced=True)
        source.second_step_due = not source.second_step_due
        visited = self._visit(source, first_step=source.second_step_due)
        away = visited.position - self._other(visited).position
        return Move(visited.position + self._step_factors() * away, rival=visited)

    def _learn(self, move: Move, value: float, improved: bool) -> None:
        if move.rival:
            move.rival.failures = 0 if improved else move.rival.failures + 1

    def _is_exhausted(self, source: Source) -> bool:
        return source.failures > len(self.agents) * self.dimension

    def _visit(self, own: Source, first_step: bool) -> Source:
        if first_step:
            return own
        f = self._values()
        return self._roulette(np.where(f >= 0, 1 / (1 + np.abs(f)), 1 + np.abs(f)))

    def _step_factors(self) -> Array:
        factors = np.zeros(self.dimension)
        factors[self.rng.integers(self.dimension)] = 2 * self._u() - 1
        return factors

    def _roulette(self, weights: Array) -> Source:
        weights = weights / weights.max()
        return self.agents[self.rng.choice(len(weights), p=weights / weights.sum())]
