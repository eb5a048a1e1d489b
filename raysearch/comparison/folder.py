"""The folder of a comparison: an ordinary run folder for each search, and the results of them all."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from raysearch.atomic import write_text
from raysearch.comparison.statistics import describe, rank_sum_tests, repeats_needed
from raysearch.data import Sample
from raysearch.run.folder import Run, new_folder
from raysearch.run.plan import Plan
from raysearch.run.stored import FORMAT_VERSION, read_versioned

INDEX = "comparison.json"
MEASURES = {
    "objective": False,
    "test_auc": True,
    "test_accuracy": True,
    "seconds_per_trial": False,
}  # higher wins?


class _Index(BaseModel):
    format_version: int = FORMAT_VERSION
    entrants: dict[str, list[str]]  # the run folders of each


class Comparison:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        index = read_versioned(_Index, self.path / INDEX)
        self.entrants = {
            name: [Run(self.path / run) for run in runs] for name, runs in index.entrants.items()
        }

    @classmethod
    def create(cls, path: Path, plans: Sequence[Plan], samples: Sequence[Sample]) -> Self:
        index = _Index(entrants={})
        with new_folder(path) as folder:
            for plan in plans:
                run = f"runs/{plan.detector}/{plan.searcher}/seed-{plan.seed}"
                index.entrants.setdefault(f"{plan.detector}/{plan.searcher}", []).append(run)
                Run.create(folder / run, plan, samples)
            write_text(folder / INDEX, index.model_dump_json(indent=2))
        return cls(path)

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.entrants.values() for run in runs]

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def summary(self) -> dict[str, Any]:
        """The results of the searches that have finished, with the best median objective first."""
        finished = {name: [run for run in runs if run.is_finished] for name, runs in self.entrants.items()}
        results = {name: _results(runs) for name, runs in finished.items() if runs}
        ranked = sorted(results, key=lambda name: float(np.median(results[name]["objective"])))
        plan = self.runs[0].plan
        return {
            "format_version": FORMAT_VERSION,
            "objective": plan.objective_name,
            "trials": plan.trials,
            "entrants": [
                {
                    "name": name,
                    "detector": finished[name][0].plan.detector,
                    "searcher": finished[name][0].plan.searcher,
                    "repeats": len(finished[name]),
                    **{
                        m: describe(results[name][m], higher_is_better=higher)
                        for m, higher in MEASURES.items()
                    },
                }
                for name in ranked
            ],
            "tests": {m: rank_sum_tests({name: results[name][m] for name in ranked}) for m in MEASURES},
            "warnings": self._warnings(finished),
        }

    def save_summary(self) -> None:
        write_text(self.path / "summary.json", json.dumps(self.summary, indent=2))

    def _warnings(self, finished: Mapping[str, list[Run]]) -> list[str]:
        done = [run for runs in finished.values() for run in runs]
        warnings = list(dict.fromkeys(warning for run in done for warning in run.summary["warnings"]))
        if len(done) < len(self.runs):
            warnings.append(f"Only {len(done)} of {len(self.runs)} searches have finished.")
        if min(map(len, self.entrants.values())) < (needed := repeats_needed(len(self.entrants))):
            warnings.append(
                f"Among {len(self.entrants)} entrants, a difference takes {needed} repeats to be significant."
            )
        if len({run.plan.objective_name for run in self.runs}) > 1:
            warnings.append("The detectors have different objectives. Compare them by their test scores.")
        return warnings


def _results(runs: Sequence[Run]) -> dict[str, list[float]]:
    summaries = [run.summary for run in runs]
    return {
        "objective": [summary["best"]["objective"] for summary in summaries],
        "test_auc": [summary["test"]["auc"] for summary in summaries],
        "test_accuracy": [summary["test"]["accuracy"] for summary in summaries],
        "seconds_per_trial": [float(np.mean([t.seconds for t in run.trials if t.seconds])) for run in runs],
    }
