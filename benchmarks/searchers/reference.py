"""Check the optimisers against an independent implementation of the same equations.

    python -m benchmarks.searchers.reference

The figures are medians of the best value over 20 seeds, in 10 dimensions, with a shifted optimum.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from searchers._parameters import Continuous, LinearScale
from searchers._registry import optimizer_class
from searchers._settings import Settings
from searchers._space import Space

DIMENSION = 10
CONVERGED = 1e-6  # below this the figures differ by orders of magnitude from seed to seed


def sphere(offset: np.ndarray) -> float:
    return float(offset @ offset)


def rastrigin(offset: np.ndarray) -> float:
    z = 10.24 * offset
    return float(np.sum(z**2 - 10 * np.cos(2 * np.pi * z) + 10))


def rosenbrock(offset: np.ndarray) -> float:
    z = 4.096 * offset + 1
    return float(np.sum(100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2))


TOLERATED_FACTOR = {sphere: 10, rastrigin: 2, rosenbrock: 3}


def best_value(
    name: str, function: Callable[[np.ndarray], float], settings: Settings, centre: np.ndarray
) -> float:
    """Drive the bare optimiser, one point at a time. Repeats use up budget, as they did for the reference."""
    space = Space({str(j): Continuous(LinearScale(0, 1)) for j in range(len(centre))})
    optimizer = optimizer_class(name)(space, settings, np.random.default_rng(settings.seed))
    values = []
    for spent in range(settings.budget):
        candidate = optimizer.ask(spent)
        values.append(function(candidate.point - centre))
        optimizer.tell(candidate, values[-1])
    return min(values)


@dataclass(frozen=True)
class Reference:
    name: str
    medians: tuple[float, ...]  # on the sphere, and then perhaps on Rastrigin's and Rosenbrock's functions
    as_published: bool = False

    def measure(self, function: Callable[[np.ndarray], float], seeds: int) -> float:
        population, budget = (10, 200) if self.name == "bo" else (30, 3000)
        best = []
        for seed in range(seeds):
            settings = Settings(seed, budget, population=population, as_published=self.as_published)
            centre = np.random.default_rng(1000 + seed).uniform(0.1, 0.9, DIMENSION)
            best.append(best_value(self.name, function, settings, centre))
        return float(np.median(best))


def agrees(measured: float, expected: float, factor: float) -> bool:
    if expected < CONVERGED:
        return measured < factor * CONVERGED
    return expected / factor <= measured <= expected * factor


REFERENCES = [
    Reference("random", (0.17, 85, 403)),
    Reference("tdo", (1.2e-7, 19, 6)),
    Reference("tdo", (0.0021, 36, 19), as_published=True),
    Reference("gjo", (1e-12, 24, 9.2)),
    Reference("gjo", (0.0066, 52, 56), as_published=True),
    Reference("bwo", (8.9e-9, 31, 7.1)),
    Reference("bwo", (0.17, 83, 264), as_published=True),
    Reference("rl-pso", (1.3e-7, 13, 5.4)),
    Reference("chio", (0.00025, 26, 21)),
    Reference("chio", (0.049, 44, 191), as_published=True),
    Reference("su-jfo", (2.4e-6, 50, 5.4)),
    Reference("su-jfo", (0.0042, 59, 24), as_published=True),
    Reference("bo", (8.3e-5, 70, 24)),
    Reference("pso", (3e-7,)),
    Reference("abc", (0.0011,)),
    Reference("ssa", (4e-13,)),
    Reference("sso", (0.087,)),
    Reference("bbpso", (5e-10,)),
    Reference("fpa", (0.0092,)),
    Reference("fa", (0.0025,)),
    Reference("da", (4e-5,)),
    Reference("gpso", (0.0015,)),
    Reference("spso", (8e-10,)),
    Reference("bbpsov", (7e-6,)),
    Reference("acpso", (2e-10,)),
    Reference("jfo", (1e-5,)),
    Reference("tso", (7e-8,)),
    Reference("ao", (4e-6,)),
    Reference("hgs", (6e-13,)),
    Reference("dmo", (0.00065,)),
    Reference("hba", (1e-16,)),
]


def main() -> None:
    disagreements = 0
    for reference in REFERENCES:
        label = reference.name + (", as published" if reference.as_published else "")
        for (function, factor), expected in zip(TOLERATED_FACTOR.items(), reference.medians, strict=False):
            measured = reference.measure(function, seeds=20)
            verdict = "agrees" if agrees(measured, expected, factor) else "DISAGREES"
            disagreements += verdict != "agrees"
            print(f"{label:22}{function.__name__:12}{measured:10.2g}{expected:10.2g}  {verdict}", flush=True)
    raise SystemExit(disagreements > 0)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
