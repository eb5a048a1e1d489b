"""The adapter that makes any optimiser a Ray Tune Searcher, and the scheduler that acts on its advice."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ray import cloudpickle
from ray.tune.result import DEFAULT_METRIC
from ray.tune.schedulers import FIFOScheduler, TrialScheduler
from ray.tune.search import Searcher

from searchers._domains import check_given_point, read_space
from searchers._optimizer import EarlyStoppingOptimizer, Optimizer
from searchers._settings import Settings
from searchers._study import Study

Result = Mapping[str, Any]

SIGNS = {"min": 1, "max": -1}


class TuneSearcher(Searcher):
    """Made by `searchers.create`. It needs no running Ray: any loop can call these methods."""

    def __init__(
        self,
        optimizer: type[Optimizer],
        settings: Settings,
        time_attr: str,
        points_to_evaluate: Sequence[Mapping[str, Any]],
    ) -> None:
        super().__init__()
        if not all(isinstance(point, Mapping) for point in points_to_evaluate):
            raise ValueError(f"points_to_evaluate must be a list of dicts, got {points_to_evaluate!r}")
        self._optimizer = optimizer
        self._settings = settings
        self._time_attr = time_attr
        self._points_to_evaluate = list(points_to_evaluate)
        self._study: Study | None = None

    @property
    def milestones(self) -> tuple[int, ...]:
        """The only epochs that a trial need report. It may be stopped at any but the last, `max_epochs`."""
        max_epochs = self._settings.max_epochs
        if max_epochs is None:
            return ()
        if issubclass(self._optimizer, EarlyStoppingOptimizer):
            return self._optimizer.milestones(max_epochs)
        return (max_epochs,)

    def scheduler(self) -> TrialScheduler:
        """The scheduler to give to Tune beside this searcher."""
        return StoppingScheduler(self) if len(self.milestones) > 1 else FIFOScheduler()

    def should_stop(self, trial_id: str) -> bool:
        """Whether the results reported so far show the trial to be hopeless."""
        return self._study is not None and self._study.should_stop(trial_id)

    def set_search_properties(
        self, metric: str | None, mode: str | None, config: Mapping[str, Any] | None, **spec: Any
    ) -> bool:
        """Take whatever is not known yet. Returns False if `config` searches other parameters than before."""
        if mode is not None and mode not in SIGNS:
            raise ValueError(f"mode must be 'min' or 'max', got {mode!r}")
        self._metric = _agree("metric", self.metric, metric)
        self._mode = _agree("mode", self.mode, mode)
        if config is None:
            return True
        space = read_space(config)
        if self._study is None:
            if self._settings.max_trials is None and spec.get("num_samples", -1) > 0:
                self._settings = replace(self._settings, max_trials=spec["num_samples"])
            for point in self._points_to_evaluate:
                check_given_point(space, point)
            self._study = Study(
                self._optimizer, space, self._settings, self.milestones, self._points_to_evaluate
            )
        known = self._study.space
        return not space.dimension or (space.paths, space.parameters) == (known.paths, known.parameters)

    def suggest(self, trial_id: str) -> Any:
        """A configuration, None while a result must be awaited, or `Searcher.FINISHED`."""
        study = self._ready_study()
        config = study.start(trial_id)
        return Searcher.FINISHED if config is None and study.finished else config

    def on_trial_result(self, trial_id: str, result: Result) -> None:
        value, epoch = result.get(self.metric or DEFAULT_METRIC), result.get(self._time_attr)
        if value is not None and epoch is not None:
            self._ready_study().report(trial_id, epoch, self._loss(value))

    def on_trial_complete(self, trial_id: str, result: Result | None = None, error: bool = False) -> None:
        result = {} if error or result is None else result
        value, epoch = result.get(self.metric or DEFAULT_METRIC), result.get(self._time_attr)
        self._ready_study().complete(trial_id, epoch, self._loss(value))

    def add_evaluated_point(
        self,
        parameters: Mapping[str, Any],
        value: float | None,
        error: bool = False,
        pruned: bool = False,
        intermediate_values: Sequence[float] | None = None,
        *,
        curve: Mapping[int, float] | None = None,
    ) -> None:
        """Learn from a trial that ran elsewhere. It counts against the budget and is not suggested again.

        Args:
            parameters: Its configuration.
            value: Its last value.
            error: Whether it failed.
            pruned: Whether it was stopped, at the last epoch of its curve.
            intermediate_values: Its values after epochs 1, 2, 3 and so on.
            curve: Its values by epoch, where only some are known.
        """
        study = self._ready_study()
        by_epoch = dict(enumerate([] if intermediate_values is None else intermediate_values, start=1))
        losses = {epoch: self._loss(seen) for epoch, seen in {**by_epoch, **(curve or {})}.items()}
        study.replay(parameters, math.nan if error else self._loss(value), losses, stopped=pruned)

    def get_state(self) -> dict[str, Any]:
        return cloudpickle.loads(cloudpickle.dumps(vars(self)))

    def set_state(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._study:
            self._study.note_restore()

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).write_bytes(cloudpickle.dumps(vars(self)))

    def restore(self, checkpoint_path: str) -> None:
        """Continue exactly where `save` was called. The file is a pickle: restore only your own."""
        self.set_state(cloudpickle.loads(Path(checkpoint_path).read_bytes()))

    def _ready_study(self) -> Study:
        if self._study is None:
            raise RuntimeError("no search space: give param_space to the Tuner, or space to searchers.create")
        if self.mode is None:
            raise RuntimeError(
                "no mode: give metric and mode to searchers.create, or to TuneConfig along with a param_space"
            )
        return self._study

    def _loss(self, value: Any) -> float:
        """The value as one to minimise; NaN if it is not a number."""
        try:
            return SIGNS[self.mode] * float(value)
        except (TypeError, ValueError):
            return math.nan


class StoppingScheduler(FIFOScheduler):
    """Stops the trials that its searcher finds hopeless. It keeps no state of its own."""

    def __init__(self, searcher: TuneSearcher) -> None:
        super().__init__()
        self._searcher = searcher

    def on_trial_result(self, tune_controller: Any, trial: Any, result: Result) -> str:
        # Tune asks the scheduler first, and never shows the searcher a result that stops a trial.
        self._searcher.on_trial_result(trial.trial_id, result)
        return self.STOP if self._searcher.should_stop(trial.trial_id) else self.CONTINUE

    def debug_string(self) -> str:
        return f"Stopping hopeless trials at epochs {list(self._searcher.milestones[:-1])}."


def _agree(name: str, known: str | None, offered: str | None) -> str | None:
    if known and offered and known != offered:
        raise ValueError(f"the searcher's {name} is {known!r}, but it was now given {offered!r}; set it once")
    return known or offered
