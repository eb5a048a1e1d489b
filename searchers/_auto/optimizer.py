"""Bayesian optimisation that learns from unfinished trainings and stops those that disappoint."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from searchers._auto.local_search import LocalSearch
from searchers._auto.model import Forecast, Model
from searchers._gaussian_process import single_threaded
from searchers._optimizer import Candidate, EarlyStoppingOptimizer
from searchers._parameters import Array
from searchers._settings import Settings
from searchers._space import Space

INITIAL_POINTS = 6
MILESTONE_SHARES = (0.1, 0.25, 0.5, 1.0)


class Temper(NamedTuple):
    boldness: float  # multiplies the model's uncertainty, as one fitted to its own choices is too sure
    kept_promise: float  # the share of its expected improvement that a trial must keep in order to go on


SPARING_TRIALS = Temper(boldness=1.8, kept_promise=0.1)
SPARING_EPOCHS = Temper(boldness=4.0, kept_promise=0.75)  # a bad guess then costs a tenth of a training
TRIALS_TO_SPARE = 2  # for each training of the budget, without which the epochs saved cannot be used

CAUTION = 0.7  # the boldness of every few trials if points were given, which are likely worth refining
CAUTIOUS_TURN = 4
SECOND_CHANCES = 32  # how many of the latest stopped trials may be run again


@dataclass(eq=False)
class Training(Candidate):
    promise: float = -math.inf  # its log expected improvement at the start, if the model chose it
    boldness: float = 1.0
    adopted: bool = False
    rerun: bool = False
    earliness: float = math.inf  # of its latest value
    value: float = math.inf


class Auto(EarlyStoppingOptimizer[Training]):
    """Starts from a Latin hypercube, then takes the highest expected improvement after a full training.

    One Gaussian process covers the values at all milestones. A trial is chosen because nothing else promises
    more, so once its own curve has lowered that promise, another would do better and it is stopped. If later
    results make a stopped configuration the most promising of all, it is run again, in full.
    """

    max_repeats = 2  # it repeats a point only when it can find no new one

    def __init__(self, space: Space, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(space, settings, rng)
        self._milestones = self.milestones(settings.max_epochs or 1)
        has_trials_to_spare = (settings.max_trials or math.inf) >= TRIALS_TO_SPARE * settings.budget
        self._temper = SPARING_EPOCHS if len(self._milestones) > 1 and has_trials_to_spare else SPARING_TRIALS
        self._model = Model(space, rng)
        self._search = LocalSearch(space, rng)
        strata = rng.permuted(np.indices((INITIAL_POINTS, self.dimension))[0], axis=0)
        self._design = (strata + rng.random(strata.shape)) / INITIAL_POINTS
        self._tried: set[bytes] = set()
        self._has_adopted = False
        self._in_flight: list[Training] = []
        self._stopped: deque[Training] = deque(maxlen=SECOND_CHANCES)

    @staticmethod
    def milestones(max_epochs: int) -> tuple[int, ...]:
        return tuple(sorted({math.ceil(round(max_epochs * share, 6)) for share in MILESTONE_SHARES}))

    def ask(self, spent: float) -> Training:
        if len(self._tried) < INITIAL_POINTS:
            return self._start(Training(self._snap(self._design[len(self._tried)])))
        if not self._model.has_contrast:
            return self._start(Training(self._snap(self.random_point())))
        with single_threaded():
            forecast = self._model.forecast()
            if self._in_flight:
                forecast = forecast.expecting(np.array([training.point for training in self._in_flight]))
            newcomer = self._best_newcomer(forecast)
            return self._start(self._second_chance(forecast, newcomer) or newcomer)

    def adopt(self, point: Array) -> Training:
        self._has_adopted = True
        return self._start(Training(self._snap(point), adopted=True))

    def observe(self, training: Training, epoch: float, value: float) -> None:
        first, last = self._milestones[0], self._milestones[-1]
        earliness = math.log(last / epoch) / math.log(last / first)
        if earliness < training.earliness:  # a rerun repeats what is known
            training.earliness, training.value = earliness, value
            self._model.add(training.point, earliness, value)

    def is_hopeless(self, training: Training) -> bool:
        if training.rerun:
            return False
        if training.promise == -math.inf or self._model.lowest(earliness=0) == math.inf:
            # Until there is a model, and a finished trial to beat, only the leader goes on.
            return bool(training.value > self._model.lowest(training.earliness))
        with single_threaded():
            (promise,) = self._model.forecast().promise(training.point[None], training.boldness)
        return bool(promise < training.promise + math.log(self._temper.kept_promise))

    def tell(self, training: Training, value: float) -> None:
        self._in_flight.remove(training)
        # A repeat of a point in flight comes back without a value, which is no failure.
        if not any(np.array_equal(training.point, other.point) for other in self._in_flight):
            self._model.add(training.point, 0, value)

    def tell_stopped(self, training: Training) -> None:
        self._in_flight.remove(training)
        if not training.adopted:
            self._stopped.append(training)

    def _best_newcomer(self, forecast: Forecast) -> Training:
        cautious = self._has_adopted and len(self._tried) % CAUTIOUS_TURN == 0
        boldness = CAUTION if cautious else self._temper.boldness

        def score(points: Array) -> Array:
            tried = [point.tobytes() in self._tried for point in points]
            return np.where(tried, -math.inf, forecast.promise(points, boldness))

        return Training(*self._search.maximize(score, forecast.leaders), boldness)

    def _second_chance(self, forecast: Forecast, newcomer: Training) -> Training | None:
        if not self._stopped:
            return None
        promises = forecast.promise(
            np.array([training.point for training in self._stopped]), newcomer.boldness
        )
        if promises.max() <= newcomer.promise:
            return None
        training = self._stopped[int(promises.argmax())]
        self._stopped.remove(training)
        return training

    def _start(self, training: Training) -> Training:
        training.rerun = training.point.tobytes() in self._tried
        self._tried.add(training.point.tobytes())
        self._in_flight.append(training)
        return training

    def _snap(self, point: Array) -> Array:
        return self.space.snap(point[None])[0]
