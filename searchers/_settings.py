"""What the user decides about a search, checked once."""

from dataclasses import dataclass
from numbers import Integral

MIN_POPULATION = 4  # the most that one move reads: the agent itself and three others


@dataclass(frozen=True)
class Settings:
    """The arguments of `searchers.create` that an optimiser may read."""

    seed: int | None = None
    budget: int = 200
    max_epochs: int | None = None
    population: int | None = None
    as_published: bool = False
    max_trials: int | None = None

    def __post_init__(self) -> None:
        _check_integer("budget", self.budget, minimum=1)
        optional = {"seed": 0, "max_epochs": 1, "population": MIN_POPULATION, "max_trials": 1}
        for name, minimum in optional.items():
            if getattr(self, name) is not None:
                _check_integer(name, getattr(self, name), minimum)


def _check_integer(name: str, value: object, minimum: int) -> None:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}")
