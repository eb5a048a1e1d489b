"""The asynchronous scheme that all population optimisers share.

Their docstrings use this notation. Products are per coordinate.

    x, f      position and value of the agent that moves;  x_k, f_k: those of another, chosen at random
    g, mu     the best point told so far; the mean position
    N, d      the number of agents and of coordinates
    tau       the share of the budget that is spent, not counting the first N points
    u, U, G   a uniform number from [0, 1], a vector of them, a standard normal vector: fresh each time
    r1, r2    uniform numbers that are drawn once for a move
    y         the candidate
"""

import logging
import math
from abc import abstractmethod
from collections import deque
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from searchers._optimizer import Candidate, Optimizer
from searchers._parameters import Array
from searchers._settings import MIN_POPULATION, Settings
from searchers._space import Space

logger = logging.getLogger("searchers")

DEFAULT_POPULATION = 10
MIN_GENERATIONS = 5  # with fewer, a search is nearly random
LEVY_BETA = 1.5
LEVY_SIGMA = (
    math.gamma(1 + LEVY_BETA)
    * math.sin(math.pi * LEVY_BETA / 2)
    / (math.gamma((1 + LEVY_BETA) / 2) * LEVY_BETA * 2 ** ((LEVY_BETA - 1) / 2))
) ** (1 / LEVY_BETA)


@dataclass(eq=False)
class Agent:
    """A member of the population. An optimiser that remembers more about each one subclasses it."""

    index: int = -1  # its place among the agents that have a position
    position: Array = field(init=False)
    value: float = math.inf
    second_step_due: bool = False  # for the optimisers whose cycle has two evaluations

    def move_to(self, position: Array, value: float) -> None:
        self.position, self.value = position, value


AgentT = TypeVar("AgentT", bound=Agent)


@dataclass(eq=False)
class Move(Candidate):
    agent: Any = None  # whose turn it takes, if anyone's
    rival: Any = None  # whom it may replace, if not that agent
    forced: bool = False  # whether it replaces them even if it is worse
    by_rule: bool = False  # whether the optimiser's own rule made it


class Population(Optimizer[Move], Generic[AgentT]):
    """Agents take turns, each with at most one point in flight, so that nobody waits for a generation.

    A subclass writes `_move`, which sees the population as it stands, and perhaps `_learn`.

    Rules that multiply positions, not differences, are drawn towards zero, which here means the lowest value
    of every hyperparameter. Such an optimiser names a `frame` and reads positions through `_at`, `_g` and
    `_mu`, which measure them from the best point or from the mean, unless the published form was asked for.
    """

    agent_type: ClassVar[type[Agent]] = Agent
    frame: ClassVar[Literal["unit", "best", "mean"]] = "unit"
    greedy: ClassVar[bool] = True
    """Whether an agent moves only to a better point. It never moves to one that failed."""

    def __init__(self, space: Space, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(space, settings, rng)
        self.size = settings.population or DEFAULT_POPULATION
        fixed = settings.population is not None or settings.as_published
        self._max_size = self.size if fixed else max(self.size, settings.budget // MIN_GENERATIONS)
        self._frame = "unit" if settings.as_published else self.frame
        self._idle = deque(self._new_agent() for _ in range(self.size))
        self._warned_of_idle_workers = False
        self._origin = np.zeros(self.dimension)
        self.agents: list[AgentT] = []  # those that have a position
        self.best, self.best_value = np.zeros(self.dimension), math.inf
        self.tau = 0.0

    @abstractmethod
    def _move(self, agent: AgentT) -> Array | Move:
        """The agent's next point, measured from the frame's origin. A Move can change how it is selected."""

    def _learn(self, move: Move, value: float, improved: bool) -> None:
        """Called after selection, for every move that `_move` made."""

    def _bound(self, agent: AgentT, point: Array) -> Array:
        """Bring a point into the cube."""
        return point.clip(0, 1)

    def _new_agent(self) -> AgentT:
        return self.agent_type()  # type: ignore[return-value]

    def ask(self, spent: float) -> Move | None:
        agent = self._next_agent()
        if agent is None:
            return None
        if agent.value == math.inf or len(self.agents) < MIN_POPULATION:
            return Move(self.random_point(), agent)

        self.tau = min(max((spent - self.size) / max(self.settings.budget - self.size, 1), 0), 1)
        if self._frame != "unit":
            self._origin = self.best if self._frame == "best" else self._positions().mean(axis=0)
        move = self._move(agent)
        if not isinstance(move, Move):
            move = Move(move, forced=not self.greedy)
        move.point, move.agent, move.by_rule = self._bound(agent, move.point + self._origin), agent, True
        return move

    def adopt(self, point: Array) -> Move:
        """The point goes to an agent that has none yet; failing that, it competes with the worst."""
        agent = next((agent for agent in self._idle if agent.value == math.inf), None)
        if agent:
            self._idle.remove(agent)
        return Move(point, agent)

    def tell(self, move: Move, value: float) -> None:
        if value < self.best_value:
            self.best, self.best_value = move.point, value
        rival = move.rival or move.agent or max(self.agents, key=lambda agent: agent.value, default=None)
        improved = rival is not None and value < rival.value
        if rival and (improved or (move.forced and value < math.inf)):
            if rival.value == math.inf:
                rival.index = len(self.agents)
                self.agents.append(rival)
            rival.move_to(move.point, value)
        if move.by_rule:
            self._learn(move, value, improved)
        if move.agent:
            self._idle.append(move.agent)

    def _next_agent(self) -> AgentT | None:
        if self._idle:
            return self._idle.popleft()
        if self.size < self._max_size:
            self.size += 1
            return self._new_agent()
        if not self._warned_of_idle_workers:
            self._warned_of_idle_workers = True
            logger.warning(
                "All %d agents have a trial in flight, so any further workers stay idle. "
                "Set a larger population, or use the 'auto' searcher.",
                self.size,
            )
        return None

    def _at(self, agent: Agent) -> Array:
        return agent.position - self._origin

    @property
    def _g(self) -> Array:
        return self.best - self._origin

    @property
    def _mu(self) -> Array:
        return self._positions().mean(axis=0) - self._origin

    def _positions(self) -> Array:
        return np.array([agent.position for agent in self.agents])

    def _values(self) -> Array:
        return np.array([agent.value for agent in self.agents])

    def _pick(self, agents: list[AgentT]) -> AgentT:
        return agents[self.rng.integers(len(agents))]

    def _other(self, agent: AgentT) -> AgentT:
        return self.agents[(agent.index + self.rng.integers(1, len(self.agents))) % len(self.agents)]

    def _distinct(self, count: int, without: AgentT | None = None) -> list[AgentT]:
        drawn = (self.agents[i] for i in self.rng.permutation(len(self.agents))[: count + 1])
        return [agent for agent in drawn if agent is not without][:count]

    def _u(self) -> float:
        return self.rng.random()

    def _U(self) -> Array:
        return self.rng.random(self.dimension)

    def _G(self) -> Array:
        return self.rng.standard_normal(self.dimension)

    def _sign(self) -> int:
        return -1 if self._u() < 0.5 else 1

    def _signs(self) -> Array:
        return np.where(self._U() < 0.5, -1.0, 1.0)

    def _Z(self) -> Array:
        """Random signs for the terms that, as published, only ever push one way."""
        return np.ones(self.dimension) if self._frame == "unit" else self._signs()

    def _levy(self) -> Array:
        """A heavy-tailed step, by Mantegna's method."""
        return LEVY_SIGMA * self._G() / np.abs(self._G()) ** (1 / LEVY_BETA)
