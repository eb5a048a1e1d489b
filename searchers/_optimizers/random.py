"""Random search."""

from searchers._optimizer import Candidate, Optimizer
from searchers._parameters import Array


class RandomSearch(Optimizer[Candidate]):
    """Every point is drawn from the prior of the search space."""

    def ask(self, spent: float) -> Candidate:
        return Candidate(self.random_point())

    def adopt(self, point: Array) -> Candidate:
        return Candidate(point)

    def tell(self, candidate: Candidate, value: float) -> None:
        pass
