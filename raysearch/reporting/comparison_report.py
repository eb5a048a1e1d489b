"""The report of a comparison, from the searches that have finished."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator

import searchers
from raysearch.comparison.folder import Comparison
from raysearch.comparison.statistics import SIGNIFICANCE
from raysearch.reporting.page import write_page
from raysearch.reporting.plots import as_uri, new_axes
from raysearch.run.folder import Run

_DASHES = ("-", "--", ":")


def write_comparison_report(comparison: Comparison) -> Path:
    summary = comparison.summary
    figures = {}
    for detector in dict.fromkeys(entrant["detector"] for entrant in summary["entrants"]):
        own = [entrant for entrant in summary["entrants"] if entrant["detector"] == detector]
        figures[detector] = _convergence({e["searcher"]: comparison.entrants[e["name"]] for e in own})
    used = {stage.searcher for run in comparison.runs for stage in run.plan.stages}
    return write_page(
        comparison.report,
        "comparison.html.jinja",
        summary=summary,
        data_name=comparison.runs[0].plan.data_name,
        figures=figures,
        p_values={
            measure: {
                pair: test["p_corrected"]
                for test in tests
                for pair in ((test["a"], test["b"]), (test["b"], test["a"]))
            }
            for measure, tests in summary["tests"].items()
        },
        significance=SIGNIFICANCE,
        searchers={name: searchers.describe(name) for name in searchers.names() if name in used},
    )


def _convergence(entrants: Mapping[str, Sequence[Run]]) -> str:
    """The median and quartiles, over repeats, of the best objective so far."""
    plan = next(iter(entrants.values()))[0].plan
    axes = new_axes(9, "trial", f"best validation {plan.objective_name}", height=4.2)
    for number, (name, runs) in enumerate(entrants.items()):
        curves = [_best_so_far(run) for run in runs if run.is_finished]
        low, median, high = np.percentile(curves, [25, 50, 75], axis=0)
        trials, colour = np.arange(1, len(median) + 1), colormaps["tab10"](number % 10)
        axes.step(trials, median, where="post", color=colour, linestyle=_DASHES[number // 10 % 3], label=name)
        if len(entrants) <= 6:
            axes.fill_between(trials, low, high, step="post", color=colour, alpha=0.12, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False, ncols=1 + len(entrants) // 8, loc="upper right")
    return as_uri(axes)


def _best_so_far(run: Run) -> np.ndarray:
    """Over the whole budget, even if the space was used up before that."""
    values = np.full(run.plan.trials, np.nan)
    values[: len(run.trials)] = np.array([trial.objective for trial in run.trials], dtype=float)
    return np.fmin.accumulate(values)
