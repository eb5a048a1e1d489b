"""What `auto` believes about objectives before it has seen one, and how it fits a kernel to this one.

An objective is the sum of a constant, a smooth effect of each input by itself, and a Matern term for
everything else. The single effects are learnt from few trials; the Matern term takes over near the optimum.
The inputs are the parameters and the earliness of a value: 0 after a full training, 1 at the first milestone.
"""

import math

import numpy as np
from scipy.optimize import minimize

from searchers._gaussian_process import Kernel, inverse_factor, matern_distance
from searchers._parameters import Array
from searchers._space import Space

# Medians of the log-normal priors. The first three are for six parameters and scale with their number.
LENGTH = 1.0
CATEGORY_LENGTH = 2.0
SINGLE_EFFECT = 0.37
EARLINESS_LENGTH = 1.5
AMPLITUDE = 0.75
NOISE = 0.004
NOISE_SPREAD = 2.0  # the others' logarithms have a standard deviation of 1
MIN_NOISE = 1e-6

HARMONICS = np.arange(1, 4)  # a single effect is a short cosine series
HARMONIC_WEIGHTS = math.sqrt(2) * HARMONICS**-2.0 / np.linalg.norm(HARMONICS**-2.0)
MARGIN = 0.8  # the share of a half period that a range covers, so that an effect can slope at the bounds
FIT_STEPS = 12  # few, since each fit goes on from the last


class KernelPrior:
    """Turns points into features, and finds the most probable kernel on them.

    The unknowns are the logarithms of each input's inverse length and single effect, and of the constant, the
    amplitude and the noise, all measured in standard deviations from their prior means.
    """

    def __init__(self, space: Space) -> None:
        sizes = np.array([parameter.size for parameter in space.parameters], dtype=float)
        unordered = np.array([not p.ordered and p.size > 2 for p in space.parameters])
        self._ordered = np.flatnonzero(~unordered)
        self._stretch = 1 / (1 - 1 / sizes[self._ordered])  # so that the outermost values lie 1 apart
        options = [(j, i) for j in np.flatnonzero(unordered) for i in range(int(sizes[j]))]
        self._option_of = np.array([j for j, _ in options], dtype=int)
        self._option_at = np.array([(i + 0.5) / sizes[j] for j, i in options])

        self._inputs = space.dimension + 1
        numeric = np.append(self._ordered, space.dimension)
        near = np.concatenate([numeric, self._option_of])
        single = np.concatenate([numeric.repeat(len(HARMONICS)), self._option_of, [self._inputs]])
        self._split = len(near)
        self._unknown_of = np.concatenate([near, self._inputs + single])  # for each feature

        breadth = math.sqrt(space.dimension / 6)
        lengths = np.append(np.where(unordered, CATEGORY_LENGTH, LENGTH) * breadth, EARLINESS_LENGTH)
        effects = np.full(self._inputs, SINGLE_EFFECT / breadth)
        self._mean = np.log(np.concatenate([1 / lengths, effects, [1, AMPLITUDE, NOISE]]))
        self._spread = np.append(np.ones(len(self._mean) - 1), NOISE_SPREAD)
        self._estimate = np.zeros(len(self._mean))

    def features(self, points: Array, earliness: Array | float = 0.0) -> Array:
        """One row for each of the snapped `points`."""
        numeric = np.empty((len(points), len(self._ordered) + 1))
        numeric[:, :-1], numeric[:, -1] = (points[:, self._ordered] - 0.5) * self._stretch, earliness - 0.5
        one_hot = np.abs(points[:, self._option_of] - self._option_at) < 1e-9
        waves = np.cos((MARGIN * numeric[:, :, None] + 0.5) * (np.pi * HARMONICS)) * HARMONIC_WEIGHTS
        constant = np.ones((len(points), 1))
        return np.hstack([numeric, one_hot / math.sqrt(2), waves.reshape(len(points), -1), one_hot, constant])

    def fit(self, features: Array, targets: Array) -> Kernel:
        self._estimate = minimize(
            self.loss,
            self._estimate,
            args=(features, targets),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-4, 4)] * len(self._estimate),
            options={"maxfun": FIT_STEPS, "ftol": 1e-4},
        ).x
        return self._kernel(self._estimate)

    def loss(self, unknowns: Array, features: Array, targets: Array) -> tuple[float, Array]:
        """The negative log posterior, up to a constant, and its gradient."""
        kernel = self._kernel(unknowns)
        near, linear = kernel.parts(features)
        q = matern_distance(near, near)
        decay = kernel.variance * np.exp(-q)
        slope = (1 + q) * decay
        matern = slope + q * q * decay / 3
        whitener = inverse_factor(matern + linear @ linear.T, kernel.noise)
        precision = whitener.T @ whitener
        weights = precision @ targets
        loss = targets @ weights / 2 - np.log(whitener.diagonal()).sum()

        # Each derivative is tr(residual @ dK) / 2 (Rasmussen and Williams, Eq. 5.9).
        residual = precision - np.outer(weights, weights)
        slope *= residual
        by_near = 5 / 3 * (near * (slope @ near - slope.sum(axis=1)[:, None] * near)).sum(axis=0)
        by_linear = (linear * (residual @ linear)).sum(axis=0)
        by_scale = np.bincount(self._unknown_of, np.concatenate([by_near, by_linear]))
        by_noise = residual.trace() * (kernel.noise - MIN_NOISE) / 2
        gradient = np.append(by_scale, [np.vdot(residual, matern), by_noise]) * self._spread

        # Thin tails for the lengths: one sharp edge must not make the model blind to the rest of a range.
        lengths = unknowns[: self._inputs]
        gradient[: self._inputs] += 2 * lengths**3
        return loss + (unknowns @ unknowns + np.sum(lengths**4)) / 2, gradient + unknowns

    def _kernel(self, unknowns: Array) -> Kernel:
        values = np.exp(self._mean + self._spread * unknowns)
        amplitude, noise = values[-2:]
        return Kernel(values[self._unknown_of], self._split, noise + MIN_NOISE, amplitude**2)
