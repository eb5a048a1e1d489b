"""Coronavirus herd immunity optimiser (Al-Betar, Alyasseri, Awadallah and Abu Doush 2021)."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from searchers._parameters import Array
from searchers._population import Agent, Move, Population

PUBLISHED_RATE = 0.05  # with four parameters, 81% of the candidates then equal their parent
RATE = 0.5


class Status(Enum):
    SUSCEPTIBLE = auto()
    INFECTED = auto()
    IMMUNE = auto()


@dataclass(eq=False)
class Case(Agent):
    status: Status = Status.SUSCEPTIBLE
    age: int = 0
    contact: bool = False  # whether the move in flight met an infected case


class CHIO(Population[Case]):
    """With probability BRr each coordinate takes y_j = x_j + (2u - 1)*(x_j - partner_j).

    The partner is, with equal chance, an infected case, a susceptible one or the best immune one. Unless the
    published form is asked for, BRr is 0.5 and at least one coordinate moves.
    """

    agent_type = Case
    max_age = 100
    _outbreak_started = False

    def _move(self, case: Case) -> Array | Move:
        if not self._outbreak_started:
            self._outbreak_started = True
            self._pick(self.agents).status = Status.INFECTED
        case.contact = False
        if case.age >= self.max_age:
            case.status, case.age = Status.SUSCEPTIBLE, 0
            return Move(self.random_point(), forced=True)

        draws = self._U() / (PUBLISHED_RATE if self.settings.as_published else RATE)
        if draws.min() >= 1 and not self.settings.as_published:
            draws[self.rng.integers(self.dimension)] = self._u()
        y = case.position.copy()
        for j in np.flatnonzero(draws < 1):
            partner = self._meet(
                case, (Status.INFECTED, Status.SUSCEPTIBLE, Status.IMMUNE)[int(3 * draws[j])]
            )
            y[j] += (2 * self._u() - 1) * (y[j] - partner.position[j])
        return y

    def _meet(self, case: Case, status: Status) -> Case:
        group = [other for other in self.agents if other.status is status and other is not case]
        if not group:
            return self._other(case)
        case.contact |= status is Status.INFECTED
        return min(group, key=lambda other: other.value) if status is Status.IMMUNE else self._pick(group)

    def _learn(self, move: Move, value: float, improved: bool) -> None:
        case: Case = move.agent
        if case.status is Status.INFECTED and not improved:
            case.age += 1
        worse_than_mean = case.value > self._values().mean()
        if case.status is Status.SUSCEPTIBLE and case.contact and worse_than_mean:
            case.status, case.age = Status.INFECTED, 1
        elif case.status is Status.INFECTED and not worse_than_mean:
            case.status, case.age = Status.IMMUNE, 0
