"""Every value that `auto` has seen, and the forecast of final values that follows from them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from searchers._auto.prior import KernelPrior
from searchers._gaussian_process import Process, log_expected_improvement, standardize
from searchers._parameters import Array
from searchers._space import Space

MAX_ROWS = 256  # beyond this, the best half of that number and a random sample of the rest
REFIT_GROWTH = 0.15
MAX_REFIT_INTERVAL = 50
LEADERS = 5

# In units of the gap between the best value and the median.
LOG_OFFSET = 0.4
WORST_EXCESS = 20


@dataclass(frozen=True)
class Forecast:
    """Beliefs about values after a full training, on the scale of `warp`."""

    prior: KernelPrior
    process: Process
    whitened: Array
    best: float  # the lowest posterior mean of a finished trial, so that one lucky value does not set the bar
    leaders: Array  # the points that look best

    def promise(self, points: Array, boldness: float) -> Array:
        """The log expected improvement of each point, with its uncertainty multiplied by `boldness`."""
        mean, sd = self.process.predict(self.prior.features(points), self.whitened)
        return log_expected_improvement(self.best, mean, boldness * sd)

    def expecting(self, points: Array) -> "Forecast":
        """The forecast once trials at `points` have finished just as predicted."""
        features = self.prior.features(points)
        best = min(self.best, self.process.predict(features, self.whitened)[0].min())
        return replace(self, process=self.process.extended(features), best=best)


class Model:
    """Refits its kernel each time the data have grown by a share, and only adds rows in between."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._prior = KernelPrior(space)
        self._rng = rng
        self._points = np.empty((0, space.dimension))
        self._earliness = np.empty(0)
        self._values = np.empty(0)
        self._rows = np.empty(0, dtype=int)  # the values that the process holds, in its order
        self._forecast: Forecast | None = None
        self._values_used = 0
        self._next_fit = 0.0

    def add(self, point: Array, earliness: float, value: float) -> None:
        """A failure has an infinite value."""
        self._points = np.vstack([self._points, point])
        self._earliness = np.append(self._earliness, earliness)
        self._values = np.append(self._values, value)

    @property
    def has_contrast(self) -> bool:
        """Whether anything has been better than anything else. There is no forecast until then."""
        return len(self._values) > 0 and self._values.min() < self._values.max()

    def lowest(self, earliness: float) -> float:
        return self._values[self._earliness == earliness].min(initial=math.inf)

    def forecast(self) -> Forecast:
        if self._forecast and self._values_used == len(self._values):
            return self._forecast
        targets = warp(self._values)
        process = self._updated_process(targets)
        self._values_used = len(targets)

        targets, finished = targets[self._rows], self._earliness[self._rows] == 0
        means = process.denoise(targets)
        best = means[finished].min() if finished.any() else means.min()
        leaders = self._points[self._rows[np.argsort(means)[:LEADERS]]]
        self._forecast = Forecast(self._prior, process, process.whiten(targets), best, leaders)
        return self._forecast

    def _updated_process(self, targets: Array) -> Process:
        count = len(targets)
        if self._forecast and count < self._next_fit:
            new = np.arange(self._values_used, count)
            self._rows = np.append(self._rows, new)
            return self._forecast.process.extended(self._features(new))

        self._next_fit = count + min(REFIT_GROWTH * count, MAX_REFIT_INTERVAL)
        self._rows = np.argsort(targets)
        self._rng.shuffle(self._rows[MAX_ROWS // 2 :])
        self._rows = self._rows[:MAX_ROWS]
        features = self._features(self._rows)
        return Process.at(self._prior.fit(features, targets[self._rows]), features)

    def _features(self, rows: np.ndarray) -> Array:
        return self._prior.features(self._points[rows], self._earliness[rows])


def warp(values: Array) -> Array:
    """Standardised targets that spread out the good values and press the bad ones together.

    The result does not depend on the objective's units or offset. A failure counts as the worst value.
    """
    excess = values - values.min()
    finite = excess[np.isfinite(excess)]
    gap = np.median(finite) or finite.max() or 1.0
    worst = min(max(finite.max(), gap), WORST_EXCESS * gap)
    return standardize(np.log(np.minimum(excess, worst) / gap + LOG_OFFSET))
