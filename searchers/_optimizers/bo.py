"""Bayesian optimisation with a Gaussian process (Jones, Schonlau and Welch 1998).

The paper that uses it gives only the loop. The formulas are the textbook's and the constants are ours.
"""

import itertools
import math

import numpy as np

from searchers._gaussian_process import (
    Kernel,
    Process,
    log_expected_improvement,
    single_threaded,
    standardize,
)
from searchers._optimizer import Candidate, Optimizer
from searchers._parameters import Array
from searchers._population import DEFAULT_POPULATION
from searchers._settings import Settings
from searchers._space import Space

LENGTH_SCALES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)  # times the diagonal of the cube
NUGGETS = (1e-6, 1e-3, 0.1)
REFIT_INTERVAL = 10
MAX_POINTS = 500  # a fit costs their cube
UNIFORM_CANDIDATES = 200
LOCAL_STEPS = np.repeat([0.2, 0.05, 0.01], 100)[:, None]


class BO(Optimizer[Candidate]):
    """A random start, then the highest expected improvement under a Matern 5/2 kernel with one length scale.

    Failed points get the worst value seen, and points in flight their predicted mean.
    """

    max_repeats = 10

    def __init__(self, space: Space, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(space, settings, rng)
        self._in_flight: list[Candidate] = []
        self._told: dict[tuple[float, ...], float] = {}
        self._kernels = [
            Kernel(np.full(self.dimension, 1 / (length * math.sqrt(self.dimension))), self.dimension, nugget)
            for length, nugget in itertools.product(LENGTH_SCALES, NUGGETS)
        ]
        self._kernel = self._kernels[0]
        self._next_fit = 0

    def ask(self, spent: float) -> Candidate:
        started = len(self._told) + len(self._in_flight) >= (self.settings.population or DEFAULT_POPULATION)
        if started and len(set(self._told.values()) - {math.inf}) > 1:
            with single_threaded():
                return self.adopt(self._most_promising())
        return self.adopt(self.random_point())

    def adopt(self, point: Array) -> Candidate:
        self._in_flight.append(Candidate(self.space.snap(point[None])[0]))
        return self._in_flight[-1]

    def tell(self, candidate: Candidate, value: float) -> None:
        self._in_flight.remove(candidate)
        key = tuple(candidate.point.tolist())
        self._told[key] = min(value, self._told.get(key, math.inf))

    def _most_promising(self) -> Array:
        ranked = sorted(self._told, key=self._told.__getitem__)[:MAX_POINTS]
        points, values = np.array(ranked), np.array([self._told[key] for key in ranked])
        z = standardize(np.minimum(values, values[np.isfinite(values)].max()))
        if len(self._told) >= self._next_fit:
            self._kernel = min(self._kernels, key=lambda kernel: _deviance(Process.at(kernel, points), z))
            self._next_fit = len(self._told) + REFIT_INTERVAL
        process = Process.at(self._kernel, points)
        whitened = process.whiten(z)
        amplitude = math.sqrt(np.mean(whitened**2))
        if self._in_flight:
            process = process.extended(np.array([candidate.point for candidate in self._in_flight]))

        local = points[0] + LOCAL_STEPS * self.rng.standard_normal((len(LOCAL_STEPS), self.dimension))
        uniform = self.rng.random((UNIFORM_CANDIDATES, self.dimension))
        candidates = self.space.snap(np.vstack([uniform, local.clip(0, 1)]))
        mean, sd = process.predict(candidates, whitened)
        order = np.argsort(-log_expected_improvement(z[0], mean, amplitude * sd))
        new = (point for point in candidates[order] if tuple(point.tolist()) not in self._told)
        return next(new, candidates[0])


def _deviance(process: Process, z: Array) -> float:
    """n*log(s2) + log det K, up to a constant."""
    misfit = max(np.sum(process.whiten(z) ** 2), 1e-300)
    return len(z) * math.log(misfit) - 2 * np.log(process.whitener.diagonal()).sum()
