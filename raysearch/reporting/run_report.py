"""The report of one run, from whatever its folder holds so far."""

from pathlib import Path

import numpy as np

import searchers
from raysearch.data.samples import SPLITS, count_classes
from raysearch.reporting import plots
from raysearch.reporting.examples import load_examples
from raysearch.reporting.page import write_page
from raysearch.run.folder import Run


def write_report(run: Run, *, pictures: bool = True) -> Path:
    trials, best = list(run.trials), run.trials.best()
    summary = run.summary if run.is_finished else {}
    roc = None
    if summary:
        scores = run.scores().to_pydict()
        test = np.array(scores["split"]) == "test"
        roc = plots.roc(
            np.array(scores["label"])[test], np.array(scores["score"])[test], summary["test"]["threshold"]
        )
    samples = run.samples()
    return write_page(
        run.report,
        "run.html.jinja",
        plan=run.plan,
        data_name=run.plan.data_name,
        summary=summary,
        trials=trials,
        best=best,
        searched={key for stage in run.plan.stages for key in stage.space},
        searchers={name: searchers.describe(name) for name in searchers.names()},
        counts={split: count_classes(s for s in samples if s.split == split) for split in SPLITS},
        convergence=plots.convergence(trials, run.plan.objective_name) if best else None,
        roc=roc,
        pictures=pictures,
        examples=[
            (example, example.frame_scores and plots.timeline(example, summary["test"]["threshold"]))
            for example in (load_examples(run.path) if summary else [])
        ],
    )
