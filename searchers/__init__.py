"""Hyperparameter searchers for Ray Tune.

    searcher = searchers.create("auto", seed=0, budget=50, max_epochs=30)
    tune.TuneConfig(
        search_alg=searcher, scheduler=searcher.scheduler(), metric="loss", mode="min", num_samples=-1
    )

Importing the package and listing its searchers loads neither Ray nor SciPy.
"""

from searchers._factory import create
from searchers._registry import describe, names

__all__ = ["create", "describe", "names"]
