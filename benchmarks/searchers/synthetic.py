"""Made-up problems with what the real ones lack: interior optima, noise, failures and curves that cross.

Each seed moves the optimum, so no position is worth preferring.
"""

import math
from abc import abstractmethod

import numpy as np

from benchmarks.searchers.problems import Config, Problem, Spec

KINDS = list("abcde")


class Synthetic(Problem):
    """An error whose minimum is 0, at a random point well inside a cube."""

    dimension = 6
    categorical = 0

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng([seed, self.dimension])
        self.centre = self.rng.uniform(0.15, 0.85, self.dimension)
        self.rotation = np.linalg.qr(self.rng.standard_normal((self.dimension, self.dimension)))[0]
        self.kinds = np.array([self.rng.permutation(len(KINDS)) for _ in range(self.categorical)], dtype=int)
        spec: Spec = {f"x{j}": ["uniform", 0.0, 1.0] for j in range(self.dimension)}
        spec |= {f"kind{j}": ["choice", KINDS] for j in range(self.categorical)}
        errors = [
            self.errors(
                self.rng.random(self.dimension) - self.centre, self.rng.integers(5, size=self.categorical)
            )
            for _ in range(500)
        ]
        super().__init__(spec, best=0.0, median=float(np.nanmedian([curve[-1] for curve in errors])))

    @abstractmethod
    def errors(self, offset: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """The curve at `offset` from the optimum, with categories whose `ranks` are 0 at best."""

    def curve(self, config: Config, epochs: np.ndarray) -> np.ndarray:
        point = np.array([config[f"x{j}"] for j in range(self.dimension)])
        ranks = [order[KINDS.index(config[f"kind{j}"])] for j, order in enumerate(self.kinds)]
        return self.errors(point - self.centre, np.array(ranks))[epochs - 1]

    def valley(self, offset: np.ndarray) -> float:
        """A cone with unequal axes, none along a parameter."""
        return float(np.linalg.norm(np.geomspace(1, 0.2, self.dimension) * (self.rotation @ offset)))


class Valley(Synthetic):
    def errors(self, offset: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return np.array([self.valley(offset)])


class Ripples(Synthetic):
    """Many local minima, in four of twelve parameters. The others do nothing."""

    dimension = 12

    def errors(self, offset: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return np.array([np.sum(offset[::3] ** 2 + 0.03 * (1 - np.cos(6 * np.pi * offset[::3])))])


class Mixed(Synthetic):
    """Each category has a cost, and also moves the best value of one number."""

    dimension = 3
    categorical = 3

    def errors(self, offset: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return np.array([self.valley(offset + 0.08 * ranks * (-1) ** ranks) + 0.03 * ranks.sum()])


class Noisy(Valley):
    def noisy_curve(self, config: Config, epochs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.curve(config, epochs) + 0.15 * self.median * rng.standard_normal()


class Cliff(Synthetic):
    """Training fails just beyond the optimum, as it does above the best learning rate."""

    def errors(self, offset: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return np.array([math.nan if offset[0] > 0.08 else self.valley(offset)])


class Crossing(Synthetic):
    """One parameter sets the speed of learning, so the early leaders are not the final winners."""

    epochs = 30

    def errors(self, offset: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        remaining = np.linspace(1, 0, self.epochs + 1)[1:]
        return self.valley(offset) + remaining ** (4 * math.exp(4 * offset[0]))


PROBLEMS = {problem.__name__.lower(): problem for problem in (Valley, Ripples, Mixed, Noisy, Cliff, Crossing)}
