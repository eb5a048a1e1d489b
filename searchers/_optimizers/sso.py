"""Social spider algorithm (Yu and Li 2015)."""

import math
from dataclasses import dataclass, field

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Population


@dataclass(eq=False)
class Spider(Agent):
    target: Array = field(init=False)
    target_value: float = math.inf
    target_attenuation: float = 0.0
    turns_unchanged: int = 0
    mask: np.ndarray | bool = False
    last_step: Array | float = 0.0


class SSO(Population[Spider]):
    """Walk towards the strongest vibration felt so far, except in masked coordinates. Slow by design."""

    agent_type = Spider
    greedy = False

    def _move(self, spider: Spider) -> Array:
        x, positions = spider.position, self._positions()
        self._listen(spider, positions)
        if self._u() > 0.7**spider.turns_unchanged:
            spider.turns_unchanged = 0
            spider.mask = self._U() < 0.1 * self._u()
        strangers = positions[
            self.rng.integers(len(positions), size=self.dimension), np.arange(self.dimension)
        ]
        y = (
            x
            + self._u() * spider.last_step
            + self._U() * (np.where(spider.mask, strangers, spider.target) - x)
        )
        y = np.where(y > 1, x + self._U() * (1 - x), np.where(y < 0, self._U() * x, y))
        spider.last_step = y - x
        return y

    def _listen(self, spider: Spider, positions: Array) -> None:
        values = self._values()
        # The original measures intensity from a known lower bound. We put one just below the best value.
        margin = 0.01 * (values.max() - self.best_value) + 1e-12
        intensity = np.log1p(1 / (np.append(values, spider.target_value) - self.best_value + margin))
        distance = np.abs(positions - spider.position).sum(axis=1)
        attenuation = np.exp(-distance / (positions.std(axis=0).mean() + 1e-300))
        k = np.argmax(intensity[:-1] * attenuation)
        spider.turns_unchanged += 1
        if intensity[k] * attenuation[k] > intensity[-1] * spider.target_attenuation:
            spider.target, spider.target_value, spider.target_attenuation = (
                positions[k],
                values[k],
                attenuation[k],
            )
            spider.turns_unchanged = 0
