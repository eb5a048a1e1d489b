"""Figures, as SVG data URIs."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from raysearch.reporting.examples import Example
from raysearch.run.trials import Trial

BLUE, ORANGE, GREY, RED = "#1f5fa8", "#d9822b", "#9aa3ad", "#c0392b"


def new_axes(width: float, xlabel: str, ylabel: str, height: float = 3.6) -> Axes:
    """Margins are fixed, since a layout engine would draw every figure twice."""
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0.75 / width, 0.55 / height, 1 - 0.9 / width, 1 - 0.7 / height))
    axes.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8ebee")
    return axes


def as_uri(axes: Axes) -> str:
    svg = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def convergence(trials: Sequence[Trial], objective: str) -> str:
    """Each trial's objective and the best so far. At least one trial must have an objective."""
    axes = new_axes(9, "trial", f"validation {objective}")
    numbers = np.arange(1, len(trials) + 1)
    values = np.array([trial.objective for trial in trials], dtype=float)
    statuses = np.array([trial.status for trial in trials])
    # A few terrible trials would flatten the rest, so they sit on the top edge.
    low = np.nanmin(values)
    top = max(
        np.nanmin([np.nanmax(values), low + 4 * (np.nanpercentile(values, 75) - low)]),
        np.nanmax(values[:1], initial=low),
    )
    for status, label, colour in (("finished", "finished", BLUE), ("stopped", "stopped early", GREY)):
        if (chosen := (statuses == status) & (values <= top)).any():
            axes.scatter(numbers[chosen], values[chosen], s=16, color=colour, alpha=0.7, label=label)
    for chosen, label, marker, colour in (
        (values > top, "worse", "^", GREY),
        (statuses == "failed", "failed", "x", RED),
    ):
        if chosen.any():
            axes.scatter(
                numbers[chosen], np.full(chosen.sum(), top), s=18, marker=marker, color=colour, label=label
            )
    axes.step(numbers, np.fmin.accumulate(values), where="post", color=ORANGE, label="best so far")
    if trials[0].objective is not None:
        axes.axhline(trials[0].objective, color="black", linestyle=":", linewidth=1, label="default")
    for number in range(1, len(trials)):
        if trials[number].stage != trials[number - 1].stage:
            axes.axvline(number + 0.5, color=GREY, linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    bottom, ceiling = axes.get_ylim()
    axes.set_ylim(bottom, ceiling + 0.14 * (ceiling - bottom))
    axes.legend(loc="upper center", ncols=6, frameon=False, fontsize=9)
    return as_uri(axes)


def roc(labels: np.ndarray, scores: np.ndarray, threshold: float) -> str:
    axes = new_axes(4.2, "real files flagged", "fake files found", height=4)
    false_alarms, found, _ = roc_curve(labels, scores)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="chance")
    axes.plot(false_alarms, found, color=BLUE)
    flagged = scores >= threshold
    axes.plot(flagged[labels == 0].mean(), flagged[labels == 1].mean(), "o", color=ORANGE, label="threshold")
    axes.legend(loc="lower right", frameon=False)
    return as_uri(axes)


def timeline(example: Example, threshold: float) -> str:
    """A clip's score in each frame, over the frames that are truly forged."""
    axes = new_axes(4.4, "frame", "score", height=1.6)
    frames = np.arange(max(example.frame_scores) + 1)
    forged = np.isin(frames, example.forged_frames)
    axes.fill_between(frames, 0, forged, step="mid", color="#cdeed2", linewidth=0)
    axes.plot(list(example.frame_scores), list(example.frame_scores.values()), color=RED)
    axes.axhline(threshold, color=GREY, linestyle=":")
    axes.set_ylim(-0.05, 1.05)
    return as_uri(axes)
