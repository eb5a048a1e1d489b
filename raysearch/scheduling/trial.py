"""One trial, as it runs in a Tune worker."""

import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import ray
from ray import tune

from raysearch.recipes.recipe import Recipe
from raysearch.scheduling.slots import limit_threads
from raysearch.training.final import mask_error
from raysearch.training.fitting import Training, fit

LEAST_PATIENCE = 3  # epochs


@dataclass(frozen=True)
class Assignment:
    """What all trials of one stage have in common."""

    recipe: type[Recipe]
    training: Training
    milestones: frozenset[int]  # the epochs at which a trial may be stopped
    deadline: float
    threads: int


@lru_cache(maxsize=4)
def _fetch(reference: ray.ObjectRef) -> Assignment:
    return ray.get(reference)


def run_trial(ticket: dict[str, Any], assignments: list[ray.ObjectRef]) -> None:
    """A failure is reported as a result: were it raised, Tune would spend seconds replacing the worker."""
    began = time.monotonic()
    assignment = _fetch(assignments[ticket["contest"]])
    limit_threads(assignment.threads)

    def report(curve: list[float], **outcome: Any) -> None:
        tune.report(
            {
                "objective": min(curve, default=float("nan")),
                "epoch": len(curve),
                "curve": list(curve),
                "seconds": time.monotonic() - began,
                "node": ray.get_runtime_context().get_node_id(),
                **outcome,
            }
        )

    def converged(curve: list[float]) -> bool:
        """The best epoch is the one that counts, so a curve that has turned upwards has nothing to add."""
        patience = max(LEAST_PATIENCE, ticket["config"]["epochs"] // 4)
        return bool(assignment.milestones) and min(curve) not in curve[-patience:]

    def go_on(curve: list[float]) -> bool:
        if len(curve) in assignment.milestones and not converged(curve):
            report(curve)  # does not return if the trial is stopped
        return time.time() < assignment.deadline and not converged(curve)

    recipe, training = assignment.recipe, assignment.training
    try:
        configuration = recipe(**ticket["config"])
        fitted = fit(configuration, training, keep_best=training.tunes_masks, go_on=go_on)
        penalty = mask_error(fitted.module, configuration, training) if training.tunes_masks else 0.0
    except FileNotFoundError:
        report([], done=True, cache_lost=True)
    except Exception as error:
        report([], done=True, error=f"{type(error).__name__}: {str(error)[:500]}")
    else:
        curve = fitted.curve
        epoch = configuration.epochs if converged(curve) else len(curve)
        report(curve, done=True, objective=min(curve) + penalty, epoch=epoch)
