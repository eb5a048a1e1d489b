"""Gaussian-process regression with a Matern 5/2 kernel, written for a few hundred points and little time."""

import math
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.spatial.distance import cdist
from scipy.special import erfcx, ndtr
from threadpoolctl import ThreadpoolController

from searchers._parameters import Array

MIN_VARIANCE = 1e-12


def matern(a: Array, b: Array) -> Array:
    """The correlations between the rows of `a` and of `b`, which are already divided by the length scales."""
    q = math.sqrt(5) * cdist(a, b)
    return (1 + q * (1 + q / 3)) * np.exp(-q)


class Posterior:
    """A process of mean 0 and variance 1, given `targets` at the rows of `inputs`, with `noise` as variance."""

    def __init__(self, inputs: Array, targets: Array, noise: float) -> None:
        self._inputs, self._targets, self._noise = inputs, targets, noise
        covariance = matern(inputs, inputs)
        covariance.flat[:: len(inputs) + 1] += noise
        factor = cholesky(covariance, lower=True, check_finite=False)
        self._whitener = lapack.dtrtri(factor, lower=True)[0]
        self._weights = self._whitener.T @ (self._whitener @ targets)
        self.misfit = float(targets @ self._weights)
        self.log_determinant = 2 * float(np.log(factor.diagonal()).sum())

    def predict(self, inputs: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of the noise-free value at each row."""
        correlation = matern(inputs, self._inputs)
        whitened = correlation @ self._whitener.T
        variance = 1 - np.einsum("ij,ij->i", whitened, whitened)
        return correlation @ self._weights, np.sqrt(np.maximum(variance, MIN_VARIANCE))

    def believing(self, inputs: Array) -> "Posterior":
        """The posterior after seeing the predicted mean at each row, which keeps parallel trials apart."""
        targets = np.concatenate([self._targets, self.predict(inputs)[0]])
        return Posterior(np.vstack([self._inputs, inputs]), targets, self._noise)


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
