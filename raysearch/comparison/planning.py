"""Plans the searches of a comparison."""

from collections.abc import Sequence
from pathlib import Path

from raysearch.cache import Cache
from raysearch.data import Dataset
from raysearch.run.plan import Plan
from raysearch.searching.preparation import make_plan
from raysearch.settings import Settings

BASELINE = "random"


def plan_searches(
    data: str | Path,
    dataset: Dataset,
    detectors: Sequence[Settings],
    searchers: Sequence[str],
    repeats: int,
    cache: Cache,
) -> list[Plan]:
    """Every detector with every searcher and seed. Without searchers, each detector runs with its own.

    All get the same budget of full trainings and, unless told otherwise, run one trial at a time, so that
    none works from staler results than another. The cores are filled by running searches side by side.
    """
    bases = [make_plan(data, dataset, settings, cache)[0] for settings in detectors]
    shared = {
        "trials": max(base.trials for base in bases),
        "early_stopping": False,
        "workers": bases[0].workers or 1,
    }
    plans = {}
    for repeat in range(repeats):  # seed by seed, so that an interrupted comparison is a fair one
        for base in bases:
            for searcher in [*(searchers or [""]), BASELINE]:
                stages = [
                    stage.model_copy(update={"searcher": searcher or stage.searcher}) for stage in base.stages
                ]
                plan = base.model_copy(update=shared | {"stages": stages, "seed": base.seed + repeat})
                plans[plan.detector, plan.searcher, plan.seed] = plan
    return list(plans.values())
