"""Trains a winning configuration once more, to keep it. Trials themselves write no checkpoints."""

from typing import NamedTuple

import numpy as np
import safetensors.torch

from raysearch.recipes.recipe import Recipe
from raysearch.training.fitting import Part, Training, file_logits, fit


class Final(NamedTuple):
    state: bytes  # safetensors
    validation_logits: np.ndarray
    test_logits: np.ndarray


def final_fit(recipe: Recipe, training: Training, epochs: int, test: Part | None) -> Final:
    """The trial's seed is used again. Validation files stay out of training, since they calibrate."""
    module = fit(recipe, training, epochs=epochs, keep_best=True).module
    state = {key: tensor.cpu().contiguous() for key, tensor in module.state_dict().items()}
    return Final(
        safetensors.torch.save(state),
        file_logits(module, recipe, training.assets, training.validation),
        file_logits(module, recipe, training.assets, test) if test else np.empty(0),
    )
