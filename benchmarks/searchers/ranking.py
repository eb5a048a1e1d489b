"""Rank every searcher on the twelve real problems, by mean regret after 100 full trainings.

python -m benchmarks.searchers.ranking
"""

import numpy as np
from threadpoolctl import threadpool_limits

import searchers
from benchmarks.searchers import problems
from benchmarks.searchers.runs import Run, mean_with_error, print_table, standard_error

BUDGET = 100
SEEDS = 10


def regrets(name: str, problem_names: list[str]) -> np.ndarray:
    """A row for each problem and a column for each seed."""
    runs = [[Run(name, problem, seed, BUDGET) for seed in range(SEEDS)] for problem in problem_names]
    return np.array([[run.history().regret(BUDGET) for run in row] for row in runs])


def verdict(ours: np.ndarray, theirs: np.ndarray) -> str:
    """Level unless the means are more than two standard errors apart."""
    lead = theirs - ours
    if abs(lead.mean()) <= 2 * standard_error(lead):
        return "level"
    return "wins" if lead.mean() > 0 else "loses"


def main() -> None:
    groups = (problems.table_names(), problems.curve_names())
    results = {name: [regrets(name, group) for group in groups] for name in searchers.names()}
    rows = []
    for rank, name in enumerate(sorted(results, key=lambda name: np.mean(results[name])), start=1):
        against_pso = "" if name == "pso" else ", ".join(map(verdict, results[name], results["pso"]))
        rows.append(
            [
                str(rank),
                f"`{name}`",
                searchers.describe(name),
                *map(mean_with_error, results[name]),
                against_pso,
            ]
        )
    print_table(["", "Searcher", "What it is", "Tables", "Curves", "Against `pso`"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
