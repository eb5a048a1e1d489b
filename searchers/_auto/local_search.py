"""Maximise a cheap function over a search space, in a few large batches."""

from collections.abc import Callable

import numpy as np

from searchers._parameters import Array
from searchers._space import Space

SCATTERED = 50
# The model is least sure on the faces of the cube, where no uniform point falls. So scattered points come
# from a cube that is this much wider on every side, and are clipped.
OVERSHOOT = 2.0
ROUNDS = ((80, 1.5), (48, 1.0), (48, 0.5), (48, 0.2))  # the number of neighbours and their longest step
STEP_RANGE = 2.5  # steps are shortened by a factor of up to e to this power
SURVIVORS = 4


class LocalSearch:
    """Scores scattered points and neighbours of the starts, then ever closer neighbours of the best."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng
        self._ordered = np.array([parameter.ordered for parameter in space.parameters])
        self._least_step = np.array([0.7 / parameter.size for parameter in space.parameters])

    def maximize(self, score: Callable[[Array], Array], starts: Array) -> tuple[Array, float]:
        """The best snapped point that was found, and its score."""
        points, scores = starts[:0], np.empty(0)
        batch = self._rng.uniform(-OVERSHOOT, 1 + OVERSHOOT, (SCATTERED, self._space.dimension))
        for count, reach in ROUNDS:
            batch = self._space.snap(np.vstack([batch, self._neighbours(starts, count, reach)]).clip(0, 1))
            points, scores = np.vstack([points, batch]), np.append(scores, score(batch))
            starts, batch = points[np.argsort(-scores)[:SURVIVORS]], batch[:0]
        return starts[0], scores.max()

    def _neighbours(self, starts: Array, count: int, reach: float) -> Array:
        """Most differ from their start in two or three coordinates, and a fifth in all."""
        rng, shape = self._rng, (count, self._space.dimension)
        origins = starts[rng.integers(len(starts), size=count)]
        shares = np.array([1, 1, 2, 2, shape[1]])[np.arange(count) % 5, None] / shape[1]
        changed = rng.random(shape) < shares
        changed[np.arange(count), rng.integers(shape[1], size=count)] = True
        steps = np.maximum(reach * np.exp(-STEP_RANGE * rng.random((count, 1))), self._least_step)
        moved = np.where(self._ordered, origins + steps * rng.standard_normal(shape), rng.random(shape))
        return np.where(changed, moved, origins)
