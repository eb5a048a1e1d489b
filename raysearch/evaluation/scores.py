"""From the logits of a file's windows to the probability that the file is fake."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.optimize import minimize
from scipy.special import expit

from raysearch.evaluation.objectives import balanced_mean

_SLOPES = (0.05, 20.0)  # positive, so that calibration never reorders scores


def combine_windows(logits: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each file's logit: the log of the mean of its windows' odds.

    These are the odds that one unknown window is forged. One clear window carries a file, yet a real
    file's logit does not creep up with its length, as a maximum would.
    """
    counts = np.bincount(owners)
    combined = np.full(len(counts), -np.inf)
    with np.errstate(invalid="ignore"):  # callers check for NaN
        np.logaddexp.at(combined, owners, logits.astype(np.float64))
    return combined - np.log(counts)


class Calibration(BaseModel):
    """Platt scaling, for classes that are equally likely beforehand."""

    model_config = ConfigDict(frozen=True)

    slope: float = 1.0
    offset: float = 0.0
    threshold: float = 0.5

    @classmethod
    def fit(cls, labels: np.ndarray, logits: np.ndarray) -> Self:
        """Fit on files that the module did not train on. With few files it stays near the identity."""
        counts = np.bincount(labels, minlength=2)
        evidence = 4 / (1 / counts).sum()  # the number of files, were the classes of equal size

        def loss(parameters: np.ndarray) -> float:
            slope, offset = parameters
            scaled = slope * logits + offset
            misfit = balanced_mean(labels, np.logaddexp(0, scaled) - labels * scaled)
            return evidence * misfit + (np.log(slope) ** 2 + offset**2 / 4) / 2

        slope, offset = minimize(loss, [1.0, 0.0], bounds=[_SLOPES, (None, None)]).x
        return cls(slope=slope, offset=offset)

    def scores(self, logits: np.ndarray) -> np.ndarray:
        return expit(self.slope * logits.astype(np.float64) + self.offset)
