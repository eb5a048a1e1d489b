"""The Python interface. Torch and Ray take seconds to import, so each loads after the quick checks."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raysearch.errors import UsageError, unknown_path

if TYPE_CHECKING:
    from raysearch.cache import Cache
    from raysearch.data import Dataset
    from raysearch.detector import Detector
    from raysearch.run.folder import Run
    from raysearch.settings import Settings

logger = logging.getLogger(__name__)


def search(
    data: str | Path,
    detector: str | None = None,
    *,
    out: str | Path | None = None,
    searcher: str | None = None,
    trials: int | None = None,
    time_limit: str | float | None = None,
    set: Mapping[str, Any] | None = None,
    space: Mapping[str, Any] | None = None,
    config: str | Path | None = None,
    seed: int | None = None,
    cache: str | Path | None = None,
    address: str | None = None,
    **settings: Any,
) -> "Run":
    """Tune a detector on labelled media, and evaluate the best once on a held-out test split.

    Args:
        data: A folder of class folders, or a CSV manifest.
        detector: A name from ``raysearch list detectors``.
        out: The run folder, which must not hold anything yet. By default a new one under ``runs``.
        searcher: A name from ``searchers.names()``; by default the detector's own.
        trials: How many trials to start, over all stages.
        time_limit: Seconds, or text such as ``"30m"``, after which no trial goes on.
        set: Hyperparameters to pin.
        space: Hyperparameters to search, each as a list of values or ``{"low", "high", "log"}``.
        config: A YAML file of settings, which the arguments override.
        seed: Fixes the split, the searcher and the training.
        cache: The feature cache; by default ``~/.cache/raysearch``.
        address: A Ray cluster to join. Without one, or a running Ray, a private Ray is started.
        settings: The rarer fields of ``raysearch.settings.Settings``, such as ``split`` or ``faces``.

    Raises:
        UsageError: The settings or the data cannot be used. Nothing has been left behind.
        RaysearchError: The search failed. The run folder can be resumed.
    """
    began = time.monotonic()
    from raysearch.data import read_dataset
    from raysearch.settings import Settings

    named = {"searcher": searcher, "trials": trials, "time_limit": time_limit, "seed": seed, "cache": cache}
    asked = Settings.gather(config, detector=detector, set=set, space=space, **named, **settings)
    dataset = read_dataset(data)

    from raysearch.run.folder import Run, require_unused

    out = require_unused(out or Path("runs", f"{asked.detector}-{time.strftime('%Y%m%d-%H%M%S')}"))
    store = split_data(dataset, asked)

    from raysearch.searching.preparation import make_plan
    from raysearch.searching.stages import Search, carry_on

    plan, assets = make_plan(data, dataset, asked, store)
    run = Run.create(out, plan, dataset.samples)
    with run.locked():
        run.add_seconds("preparation", time.monotonic() - began)
        carry_on([Search(run, assets, store)], address)
    return run


def split_data(dataset: "Dataset", settings: "Settings") -> "Cache":
    """Identify and split the samples in place. Returns the cache that remembers their digests."""
    from raysearch.cache import Cache
    from raysearch.data.duplicates import identify
    from raysearch.data.samples import SPLITS, count_classes
    from raysearch.data.split import assign_splits
    from raysearch.progress import name_skipped

    cache = Cache(settings.cache)
    cache.require_writable()
    identify(dataset, cache)
    assign_splits(
        dataset, settings.split, settings.seed if settings.split_seed is None else settings.split_seed
    )
    name_skipped(dataset.skipped)
    counts = ("{} {real} real and {fake} fake".format(s, **count_classes(dataset.part(s))) for s in SPLITS)
    logger.info("Split: %s.", ", ".join(counts))
    return cache


def resume(
    run: str | Path, *, trials: int | None = None, cache: str | Path | None = None, address: str | None = None
) -> "Run":
    """Finish an interrupted search, or extend one to ``trials`` in all. No finished trial is repeated."""
    from raysearch.cache import Cache
    from raysearch.run.folder import Run

    opened = Run(run)
    with opened.locked():
        plan, started = opened.plan, len(opened.trials)
        if trials is not None and trials < max(started, 1):
            raise UsageError(
                f"{run} has started {started} trials, and --trials gives the total. Ask for more."
            )
        plan.trials = trials or plan.trials
        if opened.is_finished and started == plan.trials:
            logger.info("The search has already finished its %d trials.", started)
            report(run)
            return opened
        store = Cache(cache or plan.cache)
        store.require_writable()
        opened.save_plan()

        from raysearch.searching.preparation import fetch_assets
        from raysearch.searching.stages import Search, carry_on

        carry_on([Search(opened, fetch_assets(plan, store), store)], address)
    return opened


def load(run: str | Path) -> "Detector":
    """The detector of a run folder, or a copy of its ``detector`` folder alone. Starts no Ray."""
    if not Path(run).expanduser().exists():
        raise unknown_path(run)
    from raysearch.detector import Detector

    return Detector(run)


def report(run: str | Path, *, pictures: bool = True) -> Path:
    """Write ``report.html`` again, from as much as the search has done, and return its path."""
    from raysearch.reporting import write_report
    from raysearch.run.folder import Run

    return write_report(Run(run), pictures=pictures)
