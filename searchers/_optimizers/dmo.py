"""Dwarf mongoose optimisation (Agushaka, Ezugwu and Abualigah 2022)."""

import numpy as np

from searchers._optimizers.abc import ABC, Source
from searchers._parameters import Array
from searchers._population import Move

BABYSITTERS = 3


class DMO(ABC):
    """A bee colony whose two steps are swapped and move every coordinate. Only babysitters are redrawn.

    The authors' program also computes a "sleeping mound" move, which it never evaluates. We leave it out.
    """

    def _learn(self, move: Move, value: float, improved: bool) -> None:
        if move.rival and not improved:
            move.rival.failures += 1

    def _is_exhausted(self, source: Source) -> bool:
        return source.index < BABYSITTERS and source.failures >= round(0.6 * BABYSITTERS * self.dimension)

    def _visit(self, own: Source, first_step: bool) -> Source:
        if not first_step:
            return own
        excess = self._values() - self._values().min()
        return self._roulette(np.exp(-excess / (excess.mean() + 1e-12)))

    def _step_factors(self) -> Array:
        return 2 * self._U() - 1
