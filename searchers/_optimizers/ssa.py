"""Salp swarm algorithm (Mirjalili et al. 2017)."""

import math
from dataclasses import dataclass

from searchers._parameters import Array
from searchers._population import Agent, Population


@dataclass(eq=False)
class Salp(Agent):
    heading: Array | None = None  # its latest point, whose value may not be known yet


class SSA(Population[Salp]):
    """The front half of the chain circles the best point. The others move halfway to the salp ahead."""

    agent_type = Salp
    greedy = False

    def _move(self, salp: Salp) -> Array:
        if salp.index < len(self.agents) / 2:
            y = self.best + 2 * math.exp(-((4 * self.tau) ** 2)) * self._U() * self._signs()
        else:
            ahead = self.agents[salp.index - 1]
            y = (salp.position + (ahead.position if ahead.heading is None else ahead.heading)) / 2
        salp.heading = y.clip(0, 1)
        return y
