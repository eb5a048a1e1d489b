"""One benchmark run, named by its settings and kept on disk so that it is computed once.

Delete a searcher's files from the cache after changing it.
"""

import json
import os
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ray import tune

import searchers
from benchmarks.searchers import problems, synthetic
from benchmarks.searchers.baselines import SAMPLERS, OptunaBaseline
from benchmarks.searchers.simulation import History, simulate

CACHE = Path(os.environ.get("RAYSEARCH_BENCHMARK_CACHE", Path.home() / ".cache/raysearch/searcher-benchmark"))


@dataclass(frozen=True)
class Run:
    method: str
    problem: str
    seed: int
    budget: int
    workers: int = 1
    noisy: bool = False

    def history(self) -> History:
        path = CACHE / ("_".join(map(str, astuple(self))) + ".json")
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(asdict(self.simulate())))
        return History(**json.loads(path.read_text()))

    def simulate(self) -> History:
        made_up = synthetic.PROBLEMS.get(self.problem)
        problem = made_up(self.seed) if made_up else problems.load(self.problem)
        searcher = self._searcher(problem)
        return simulate(
            searcher, problem, self.budget, seed=self.seed, workers=self.workers, noisy=self.noisy
        )

    def _searcher(self, problem: problems.Problem) -> Any:
        if self.method in SAMPLERS:
            return OptunaBaseline(self.method, problem.spec, self.seed)
        return searchers.create(
            self.method,
            seed=self.seed,
            budget=self.budget,
            max_epochs=problem.epochs,
            space={name: getattr(tune, sampler)(*rest) for name, (sampler, *rest) in problem.spec.items()},
            metric="error",
            mode="min",
        )


def standard_error(regrets: np.ndarray) -> float:
    """Of the mean over fixed problems (rows) and random seeds (columns)."""
    return float(np.sqrt(regrets.var(axis=1, ddof=1).mean() / regrets.size))


def mean_with_error(regrets: np.ndarray) -> str:
    return f"{regrets.mean():.3f} ± {standard_error(regrets):.3f}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print(flush=True)
