"""The commands that run trials."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import raysearch
from raysearch.cli import options
from raysearch.cli.output import Format, FormatOption, print_record

if TYPE_CHECKING:
    from raysearch.run.folder import Run

logger = logging.getLogger(__name__)

_BRIEF_MEASURES = ("accuracy", "recall", "specificity", "pixel_f1", "frame_auc", "frame_accuracy", "n")


def search(
    data: options.Data,
    detector: Annotated[str | None, Option(metavar="NAME", help="See: raysearch list detectors.")] = None,
    out: options.Out = None,
    searcher: Annotated[
        str | None, Option(metavar="NAME", help="See: raysearch list searchers. Default: the detector's own.")
    ] = None,
    trials: options.Trials = None,
    time_limit: Annotated[
        str | None, Option(metavar="30m", help="End the trials after this long, even if some are left.")
    ] = None,
    pins: options.Pins = None,
    config: options.ConfigFile = None,
    seed: options.Seed = None,
    split: options.Shares = None,
    objective: Annotated[
        str | None, Option(metavar="NAME", help="log-loss (default), error-rate or auc-error, on validation.")
    ] = None,
    faces: options.Faces = None,
    face_weights: options.FaceWeights = None,
    as_published: options.AsPublished = None,
    workers: Annotated[int | None, Option(metavar="N", help="Trials at a time. Default: as fit.")] = None,
    cache: options.CacheFolder = None,
    address: options.Address = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Tune a detector on real and forged media, test it once, and write a report."""
    run = raysearch.search(
        data,
        detector,
        out=out,
        searcher=searcher,
        trials=trials,
        time_limit=time_limit,
        set=options.read_pins(pins),
        config=config,
        seed=seed,
        split=split,
        objective=objective,
        faces=faces,
        face_weights=face_weights,
        as_published=as_published,
        workers=workers,
        cache=cache,
        address=address,
    )
    _print_run(run, form)


def resume(
    run: options.RunFolder,
    trials: options.Trials = None,
    cache: options.CacheFolder = None,
    address: options.Address = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Finish an interrupted search, or extend a finished one."""
    _print_run(raysearch.resume(run, trials=trials, cache=cache, address=address), form)


def demo(
    out: options.Out = None, cache: options.CacheFolder = None, form: FormatOption = Format.TABLE
) -> None:
    """Generate a small labelled set and search on it. Needs no data."""
    from raysearch.demo import run_demo

    _print_run(run_demo(out, cache), form)


def brief_measures(measures: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    low, high = measures["auc_ci"]
    rest = {key: measures[key] for key in _BRIEF_MEASURES if key in measures}
    return {
        prefix + k: v for k, v in {"auc": measures["auc"], "auc_low": low, "auc_high": high, **rest}.items()
    }


def _print_run(run: "Run", form: Format) -> None:
    summary = run.summary
    for warning in summary["warnings"]:
        logger.warning("%s", warning)
    brief = {
        **brief_measures(summary["test"], "test_"),
        "best_objective": summary["best"]["objective"],
        "default_objective": summary["default"]["objective"],
        "trials": summary["trials"]["started"],
        "report": str(run.report),
    }
    print_record(summary, form, brief)
