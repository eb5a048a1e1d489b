"""The measures of a set of scores. 1 is fake, and so is a score at or above the threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import brentq
from sklearn.metrics import confusion_matrix, roc_auc_score

from raysearch.data.samples import Sample

RESAMPLES = 1000
_Z = 1.959964  # 95%


def measure(samples: Sequence[Sample], scores: np.ndarray, threshold: float) -> dict[str, Any]:
    """The ``test`` entry of a summary. The samples must hold both classes."""
    labels = np.array([sample.label for sample in samples])
    groups = np.unique([sample.group for sample in samples], return_inverse=True)[1]
    (true_real, false_fake), (false_real, true_fake) = confusion_matrix(labels, scores >= threshold).tolist()
    recall, specificity = true_fake / (true_fake + false_real), true_real / (true_real + false_fake)
    return {
        "n": len(samples),
        "groups": int(groups.max()) + 1,
        "auc": float(roc_auc_score(labels, scores)),
        "auc_ci": auc_interval(labels, scores, groups),
        "accuracy": (true_real + true_fake) / len(samples),
        "balanced_accuracy": (recall + specificity) / 2,
        "recall": recall,
        "specificity": specificity,
        "threshold": threshold,
        "confusion": [[true_real, false_fake], [false_real, true_fake]],
    }


def auc_interval(labels: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> list[float]:
    """A 95% interval in which groups, not files, are the independent units.

    Resampling alone collapses to a point with one group or a perfect score, so the interval also spans
    Newcombe's (2006, method 5), which does not.
    """
    low, high = _newcombe(
        float(roc_auc_score(labels, scores)), *(len(set(groups[labels == c])) for c in (0, 1))
    )
    if resampled := _resample(labels, scores, groups):
        lower, upper = np.quantile(resampled, [0.025, 0.975])
        low, high = min(low, lower), max(high, upper)
    return [float(low), float(high)]


def _resample(labels: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> list[float]:
    """Weighs ranks that are found once: ``roc_auc_score`` would take a second over these resamples."""
    ranks = np.unique(scores, return_inverse=True)[1]
    random, count = np.random.default_rng(0), groups.max() + 1
    aucs = []
    for _ in range(RESAMPLES):
        weights = np.bincount(random.integers(count, size=count), minlength=count)[groups]
        real, fake = np.bincount(ranks, weights * (1 - labels)), np.bincount(ranks, weights * labels)
        if pairs := real.sum() * fake.sum():
            aucs.append(fake @ (real.cumsum() - real / 2) / pairs)
    return aucs


def _newcombe(auc: float, reals: int, fakes: int) -> tuple[float, float]:
    def excess(true: float) -> float:
        spread = 1 + ((reals + fakes) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        return (auc - true) ** 2 - _Z**2 * true * (1 - true) * spread / (reals * fakes)

    inside = min(max(auc, 1e-12), 1 - 1e-12)
    return 0.0 if auc == 0 else brentq(excess, 0, inside), 1.0 if auc == 1 else brentq(excess, inside, 1)
