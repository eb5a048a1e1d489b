"""A name in, a Tune Searcher out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from searchers._registry import optimizer_class
from searchers._settings import Settings

if TYPE_CHECKING:
    from searchers._tune import TuneSearcher


def create(
    name: str,
    *,
    seed: int | None = None,
    budget: int = 200,
    max_epochs: int | None = None,
    max_trials: int | None = None,
    time_attr: str = "training_iteration",
    points_to_evaluate: Sequence[Mapping[str, Any]] | None = None,
    population: int | None = None,
    as_published: bool = False,
    space: Mapping[str, Any] | None = None,
    metric: str | None = None,
    mode: str | None = None,
) -> TuneSearcher:
    """Make a `ray.tune.search.Searcher`. Each takes every argument and ignores those it has no use for.

    Args:
        name: One of `names()`.
        seed: The same seed and the same results in the same order give the same suggestions.
        budget: Full trainings to spend. A trial that the searcher stops costs its share of `max_epochs`.
        max_epochs: The length of a full training, in units of `time_attr`. Without it no trial is stopped.
        max_trials: Where the caller will cut the search short, if that does not come from Tune's
            `num_samples`. With few trials to spare, `auto` stops only the clearly hopeless.
        time_attr: The key of a result that counts epochs, from 1.
        points_to_evaluate: Configurations to train first, in full and exactly as given.
        population: A fixed number of agents. By default there are 10, and more if workers would be idle.
        as_published: Use the paper's origin and constants, and a fixed population of 10.
        space: The search space, if it does not come from Tune's `param_space`.
        metric: The key of a result to optimise, if it does not come from `TuneConfig`.
        mode: "min" or "max", if it does not come from `TuneConfig`.
    """
    optimizer = optimizer_class(name)
    settings = Settings(seed, budget, max_epochs, population, as_published, max_trials)

    from searchers._tune import TuneSearcher  # Ray takes a second to import

    searcher = TuneSearcher(optimizer, settings, time_attr, points_to_evaluate or ())
    searcher.set_search_properties(metric, mode, space)
    return searcher
