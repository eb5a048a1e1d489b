"""Run one search on a simulated clock, through the Searcher's own methods and without starting Ray."""

import heapq
import itertools
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from benchmarks.searchers.problems import Problem


@dataclass
class History:
    """`finished` has a row per fully trained trial: trainings spent so far, reported error, true regret."""

    finished: list[tuple[float, float, float]] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)  # in the searcher, from one suggestion to the next

    def regret(self, trainings: float) -> float:
        """The true regret of the trial that looked best by then; 1, a random pick's, while there is none."""
        rows = [row[1:] for row in self.finished if row[0] <= trainings + 1e-9]
        return min(rows, key=lambda row: row[0])[1] if rows else 1.0


@dataclass
class _Training:
    reported: dict[int, float]
    regret: float
    seconds_per_epoch: float
    epoch: int = 0


def simulate(
    searcher: Any, problem: Problem, budget: int, *, seed: int, workers: int = 1, noisy: bool = False
) -> History:
    """Search until `budget` full trainings are spent. A configuration run again pays for all its epochs."""
    rng = np.random.default_rng(seed)
    reports = [*searcher.milestones[:-1], problem.epochs]
    trial_ids = map(str, itertools.count())
    running: dict[str, _Training] = {}
    next_reports: list[tuple[float, str, int]] = []
    history = History()
    now, epochs_spent = 0.0, 0

    def timed(method: Any, *arguments: Any) -> Any:
        start = time.process_time()
        answer = method(*arguments)
        history.cpu_seconds[-1] += time.process_time() - start
        return answer

    def train_on(trial_id: str) -> None:
        training = running[trial_id]
        epoch = next(epoch for epoch in reports if epoch > training.epoch)
        due = now + (epoch - training.epoch) * training.seconds_per_epoch
        heapq.heappush(next_reports, (due, trial_id, epoch))

    def start(trial_id: str) -> bool:
        history.cpu_seconds.append(0.0)
        config = timed(searcher.suggest, trial_id)
        if not isinstance(config, dict):
            history.cpu_seconds.pop()
            return False
        curve = problem.curve(config, np.array(reports))
        reported = problem.noisy_curve(config, np.array(reports), rng) if noisy else curve
        running[trial_id] = _Training(
            dict(zip(reports, reported, strict=True)), problem.regret(curve[-1]), rng.uniform(0.5, 1.5)
        )
        train_on(trial_id)
        return True

    while epochs_spent < budget * problem.epochs:
        while len(running) < workers and start(next(trial_ids)):
            pass
        if not running:
            break
        now, trial_id, epoch = heapq.heappop(next_reports)
        training = running[trial_id]
        epochs_spent += epoch - training.epoch
        training.epoch = epoch
        error = float(training.reported[epoch])
        result = None if np.isnan(error) else {"error": error, "training_iteration": epoch}
        if result and epoch < problem.epochs:
            timed(searcher.on_trial_result, trial_id, result)
            if not timed(searcher.should_stop, trial_id):
                train_on(trial_id)
                continue
        elif result:
            history.finished.append((epochs_spent / problem.epochs, error, float(training.regret)))
        timed(searcher.on_trial_complete, trial_id, result, result is None)
        del running[trial_id]
    return history
