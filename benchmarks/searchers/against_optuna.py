"""Measure `auto` beside Optuna's TPESampler and GPSampler.

    python -m benchmarks.searchers.against_optuna [--seeds 10] [SECTION...]

Each cell is the mean regret, with its standard error, after that many full trainings. A row comes from one
run for each problem and seed.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.searchers import problems, synthetic
from benchmarks.searchers.runs import Run, mean_with_error, print_table

LONGEST = {"auto": 100, "TPESampler": 200, "GPSampler": 100}


@dataclass(frozen=True)
class Section:
    problems: list[str]
    budgets: tuple[int, ...] = (25, 50)
    workers: int = 1
    noisy: bool = False

    def row(self, method: str, seeds: int) -> list[str]:
        budgets = [budget for budget in self.budgets if budget <= LONGEST[method]]
        histories = [
            [
                Run(method, name, seed, budgets[-1], self.workers, self.noisy).history()
                for seed in range(seeds)
            ]
            for name in self.problems
        ]
        regrets = np.array([[[run.regret(budget) for run in row] for row in histories] for budget in budgets])
        return [method, *map(mean_with_error, regrets), *[""] * (len(self.budgets) - len(budgets))]


def sections() -> dict[str, Section]:
    tables, curves = problems.table_names(), problems.curve_names()
    return {
        "tables": Section(tables, (25, 50, 100, 200)),
        "curves": Section(curves, (17, 25, 33, 50, 100, 200)),
        "tables-noisy": Section(tables, noisy=True),
        "tables-parallel": Section(tables, workers=8),
        "curves-parallel": Section(curves, workers=8),
        **{name: Section([name], (50,), noisy=True) for name in synthetic.PROBLEMS},
    }


def milliseconds_per_trial(method: str, problem: str, trials: int) -> str:
    """CPU time in the searcher, reports and refits included, over the last fifth of that many trials."""
    history = Run(method, problem, seed=0, budget=trials).simulate()
    return f"{1000 * np.mean(history.cpu_seconds[trials * 4 // 5 : trials]):.1f}"


def print_costs() -> None:
    lengths = {"auto": (100, 200, 2000), "TPESampler": (100, 200), "GPSampler": (100,)}
    rows = [
        [
            method,
            problem,
            *(milliseconds_per_trial(method, problem, n) for n in counts),
            *[""] * (3 - len(counts)),
        ]
        for problem in ("fcnet-protein_structure", "lcbench-7593")
        for method, counts in lengths.items()
    ]
    print_table(["ms a trial", "problem", "100", "200", "2000"], rows)


def main() -> None:
    available = sections()
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(available)}, cost")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for name in arguments.sections or [*available, "cost"]:
        if name == "cost":
            print_costs()
        elif name in available:
            section = available[name]
            print_table(
                [name, *map(str, section.budgets)], [section.row(m, arguments.seeds) for m in LONGEST]
            )
        else:
            parser.error(f"unknown section {name!r}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
