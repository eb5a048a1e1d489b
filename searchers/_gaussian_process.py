"""Gaussian-process regression, written for a few hundred points and very little time."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import blas, cholesky, lapack
from scipy.special import erfcx, ndtr
from threadpoolctl import ThreadpoolController

from searchers._parameters import Array

MIN_VARIANCE = 1e-12


@dataclass(frozen=True)
class Kernel:
    """Matern 5/2 on the features before `split`, plus a dot product of the rest, after scaling each one."""

    scales: Array
    split: int
    noise: float
    variance: float = 1.0

    def __call__(self, a: Array, b: Array) -> Array:
        (near_a, linear_a), (near_b, linear_b) = self.parts(a), self.parts(b)
        q = matern_distance(near_a, near_b)
        return (1 + q * (1 + q / 3)) * np.exp(math.log(self.variance) - q) + linear_a @ linear_b.T

    def diagonal(self, features: Array) -> Array:
        return self.variance + row_norms(self.parts(features)[1])

    def parts(self, features: Array) -> tuple[Array, Array]:
        scaled = features * self.scales
        return scaled[:, : self.split], scaled[:, self.split :]


@dataclass(frozen=True)
class Process:
    """A zero-mean process that is observed at the rows of `features`.

    It holds the inverse Cholesky factor and no targets. So adding a row costs n^2, not n^3, and the targets
    may be transformed afresh each time: pass them through `whiten`.
    """

    kernel: Kernel
    features: Array
    whitener: Array

    @classmethod
    def at(cls, kernel: Kernel, features: Array) -> "Process":
        return cls(kernel, features, inverse_factor(kernel(features, features), kernel.noise))

    def extended(self, features: Array) -> "Process":
        old, explained = len(self.features), self._explained(features)
        corner = inverse_factor(self.kernel(features, features) - explained @ explained.T, self.kernel.noise)
        whitener = np.zeros((old + len(features),) * 2, order="F")
        whitener[:old, :old], whitener[old:, old:] = self.whitener, corner
        whitener[old:, :old] = -corner @ (explained @ self.whitener)
        return Process(self.kernel, np.vstack([self.features, features]), whitener)

    def whiten(self, targets: Array) -> Array:
        return self.whitener @ targets

    def denoise(self, targets: Array) -> Array:
        """The posterior mean at the observed rows."""
        return targets - self.kernel.noise * (self.whitener.T @ self.whiten(targets))

    def predict(self, features: Array, whitened: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of the noise-free value at each row.

        Observed rows beyond the end of `whitened` count as having shown their predicted mean. That is how
        trials in flight keep new ones away.
        """
        explained = self._explained(features)
        variance = self.kernel.diagonal(features) - row_norms(explained)
        return explained[:, : len(whitened)] @ whitened, np.sqrt(np.maximum(variance, MIN_VARIANCE))

    def _explained(self, features: Array) -> Array:
        covariance = self.kernel(features, self.features)
        return blas.dtrmm(1.0, self.whitener, covariance.T, lower=True, overwrite_b=True).T


def matern_distance(a: Array, b: Array) -> Array:
    """sqrt(5) times the distance from each row of `a` to each row of `b`."""
    squares = (-10 * a) @ b.T
    squares += 5 * row_norms(a)[:, None]
    squares += 5 * row_norms(b)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def row_norms(rows: Array) -> Array:
    """The squared length of each row."""
    return np.einsum("ij,ij->i", rows, rows)


def inverse_factor(covariance: Array, noise: float) -> Array:
    """The inverse lower Cholesky factor of `covariance`, to whose diagonal `noise` is added in place."""
    covariance.flat[:: len(covariance) + 1] += noise
    factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def log_expected_improvement(best: float, mean: Array, sd: Array) -> Array:
    """log E[max(best - value, 0)], which still ranks points where the improvement itself underflows."""
    w = np.maximum((best - mean) / sd, -1e4)
    above, below = np.maximum(w, 0), np.minimum(w, 0)
    gain = np.log(above * ndtr(above) + np.exp(-(above**2) / 2) / math.sqrt(2 * math.pi))
    tail = np.log1p(below * math.sqrt(math.pi / 2) * erfcx(-below / math.sqrt(2))) - below**2 / 2
    return np.log(sd) + gain + tail


def standardize(values: Array) -> Array:
    values = values / (np.abs(values).max() or 1)  # the squares of huge losses would overflow
    return (values - values.mean()) / (values.std() or 1)


def single_threaded() -> AbstractContextManager:
    """On matrices this small, more threads only take cores from the trials."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
