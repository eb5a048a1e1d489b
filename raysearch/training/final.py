"""What follows a fit: calibrating it, measuring its masks and, for a winner, keeping it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import safetensors.torch

from lightning_modules import Classifier
from raysearch.evaluation.localization import Located, summarize
from raysearch.evaluation.scores import Calibration
from raysearch.recipes.recipe import Recipe
from raysearch.training.fitting import Part, Training, file_logits, fit
from raysearch.training.judging import Judge, Judgement
from raysearch.training.windows import spread

MASKS_IN_OBJECTIVE = 48
EXAMPLES = 8


class Scored(NamedTuple):
    scores: np.ndarray  # for each sample of a split
    localization: dict[str, float]


class Example(NamedTuple):
    position: int  # in the test split
    judgement: Judgement


class Final(NamedTuple):
    state: bytes  # safetensors
    calibration: Calibration
    validation: Scored
    test: Scored
    examples: list[Example]


def trained_state(recipe: Recipe, training: Training, epochs: int) -> bytes:
    """Trials write no checkpoints, so a winner is trained once more, with the same seed."""
    return _state(fit(recipe, training, epochs=epochs, keep_best=True).module)


def final_fit(recipe: Recipe, training: Training, epochs: int, test: Part) -> Final:
    """Validation files stay out of training, since they calibrate the scores."""
    judge = _calibrated(fit(recipe, training, epochs=epochs, keep_best=True).module, recipe, training)
    validation, tested = _score(judge, training.validation), _score(judge, test)
    examples = []
    if recipe.uses_masks:
        ranked = np.argsort(-tested.scores, kind="stable")
        shown = ranked[: max(np.count_nonzero(tested.scores >= judge.calibration.threshold), EXAMPLES)]
        for position in shown[spread(len(shown), min(len(shown), EXAMPLES))].tolist():
            examples.append(Example(position, judge.judge_cached(test.samples[position], test.extents)))
    return Final(_state(judge.module), judge.calibration, validation, tested, examples)


def mask_error(module: Classifier, recipe: Recipe, training: Training) -> float:
    """One minus the pixel F1 on validation forgeries."""
    part = training.validation
    masked = [sample for sample in part.samples if sample.label and sample.mask][:MASKS_IN_OBJECTIVE]
    judge = _calibrated(module, recipe, training)
    scores = [judge.locate(sample, judge.judge_cached(sample, part.extents)).pixel_f1 for sample in masked]
    return 1 - float(np.mean([score for score in scores if score is not None] or [1]))


def _calibrated(module: Classifier, recipe: Recipe, training: Training) -> Judge:
    labels = np.array([sample.label for sample in training.validation.samples])
    calibration = Calibration.fit(labels, file_logits(module, recipe, training.assets, training.validation))
    return Judge(recipe, training.assets, module, calibration)


def _score(judge: Judge, part: Part) -> Scored:
    located: Sequence[Located] = []
    if judge.recipe.uses_masks and any(sample.mask for sample in part.samples):
        located = [judge.locate(sample, judge.judge_cached(sample, part.extents)) for sample in part.samples]
    logits = file_logits(judge.module, judge.recipe, judge.assets, part)
    return Scored(judge.calibration.scores(logits), summarize(located))


def _state(module: Classifier) -> bytes:
    return safetensors.torch.save(
        {key: value.cpu().contiguous() for key, value in module.state_dict().items()}
    )
