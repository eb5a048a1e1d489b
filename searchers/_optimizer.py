"""The ask/tell interface that every optimiser implements."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from searchers._parameters import Array
from searchers._settings import Settings
from searchers._space import Space


@dataclass(eq=False)
class Candidate:
    """A point of the unit cube on its way from `ask` to `tell`. Subclasses add what `tell` needs to know."""

    point: Array


CandidateT = TypeVar("CandidateT", bound=Candidate)


class Optimizer(ABC, Generic[CandidateT]):
    """Minimises over the unit cube. It never evaluates anything, and its whole state can be pickled.

    A candidate comes from `ask` or `adopt` and goes back once, to `tell`. Any number may be out at a time,
    and they return in any order. The caller keeps the budget and answers repeated configurations from memory.
    """

    max_repeats: ClassVar[int] = 50
    """Repeats in a row after which the caller stops asking and has a random new point adopted."""

    def __init__(self, space: Space, settings: Settings, rng: np.random.Generator) -> None:
        self.space = space
        self.dimension = space.dimension
        self.settings = settings
        self.rng = rng

    @abstractmethod
    def ask(self, spent: float) -> CandidateT | None:
        """The next candidate once `spent` trainings are started; None if one must be told first."""

    @abstractmethod
    def adopt(self, point: Array) -> CandidateT:
        """A candidate for a point that was chosen by someone else."""

    @abstractmethod
    def tell(self, candidate: CandidateT, value: float) -> None:
        """Learn the candidate's final value: finite, or infinity if it failed."""

    def random_point(self) -> Array:
        return self.rng.random(self.dimension)


class EarlyStoppingOptimizer(Optimizer[CandidateT]):
    """Also learns from unfinished trainings.

    At each milestone but the last the caller calls `observe` and then `is_hopeless`. A candidate that was
    stopped goes back to `tell_stopped` instead of `tell`, and its point may be asked again.
    """

    @staticmethod
    @abstractmethod
    def milestones(max_epochs: int) -> tuple[int, ...]:
        """The rising epochs at which it wants a value, ending with `max_epochs`."""

    @abstractmethod
    def observe(self, candidate: CandidateT, epoch: float, value: float) -> None:
        """Learn a finite value from the middle of a training."""

    @abstractmethod
    def is_hopeless(self, candidate: CandidateT) -> bool:
        """Whether the remaining epochs would be better spent on another candidate."""

    @abstractmethod
    def tell_stopped(self, candidate: CandidateT) -> None:
        """Learn that no more values will come."""
