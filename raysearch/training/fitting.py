"""Fits one configuration. A trial and the final fit are the same call."""

import copy
import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from lightning_modules import Batch, Classifier
from raysearch import hardware
from raysearch.data import Sample
from raysearch.evaluation.objectives import OBJECTIVES
from raysearch.evaluation.scores import combine_windows
from raysearch.features.planning import Extents
from raysearch.features.step import Step
from raysearch.recipes.recipe import Assets, Recipe
from raysearch.training.windows import Windows

PREPARATION_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Part:
    """Some samples, and where their inputs lie in the cache."""

    samples: Sequence[Sample]
    extents: Extents

    @classmethod
    def select(cls, samples: Sequence[Sample], extents: Extents) -> "Part":
        """A part that knows of no other sample's inputs."""
        digests = {sample.sha256 for sample in samples}
        own = {step: {file: held[file] for file in digests & held.keys()} for step, held in extents.items()}
        return cls(samples, own)


@dataclass(frozen=True)
class Training:
    """All that a trial is given. The test split is not among it."""

    assets: Assets
    train: Part
    validation: Part
    objective: str
    tunes_masks: bool
    seed: int


@dataclass
class Fitted:
    module: Classifier
    curve: list[float] = field(default_factory=list)  # the validation objective after each epoch


def fit(
    recipe: Recipe,
    training: Training,
    *,
    epochs: int | None = None,
    keep_best: bool = False,
    go_on: Callable[[list[float]], bool] = lambda curve: True,
) -> Fitted:
    """Train for the recipe's epochs, or fewer, asking ``go_on`` with the curve after each.

    With ``keep_best`` the module ends with the weights of its best epoch, and not of its last.
    """
    views = tuple(recipe.training_inputs(training.assets))
    windows = _windows(training.train, views, recipe.window, type(recipe))
    with torch.random.fork_rng(devices=[]), _quiet_lightning():
        torch.manual_seed(training.seed)
        fitted = Fitted(recipe.module(training.assets).to(hardware.device()))
        count = recipe.rows_of_window()
        fitted.module.prepare(batch.inputs for batch in _sample(windows, recipe))
        # A batch too large for one pass is taken in equal parts.
        parts = math.ceil(min(recipe.batch_size, len(windows)) / windows.chunk_size(count))
        validation = _Validation(recipe, training, windows, fitted.curve, keep_best, go_on)
        trainer = Trainer(
            max_epochs=epochs or recipe.epochs,
            callbacks=[validation],
            accelerator=hardware.device().type,
            devices=1,
            accumulate_grad_batches=parts,
            barebones=True,
            plugins=[LightningEnvironment()],  # or it would look for SLURM and MPI peers
        )
        try:
            trainer.fit(fitted.module, _Shuffled(windows, count, math.ceil(recipe.batch_size / parts)))
        except SystemExit as exit:
            if isinstance(exit.__context__, KeyboardInterrupt):  # Lightning's answer to Ctrl-C
                raise KeyboardInterrupt from None
            raise
    if keep_best:
        fitted.module.load_state_dict(validation.best_state)
    fitted.module.to(hardware.device()).eval()
    return fitted


@torch.no_grad()
def file_logits(module: Classifier, recipe: Recipe, assets: Assets, part: Part) -> np.ndarray:
    """One logit for each sample, from all of its windows."""
    windows = _windows(part, (recipe.inputs(assets),), recipe.window, None)
    logits = torch.cat([module(chunk.inputs) for chunk in windows.chunks(recipe.rows_of_window())])
    return combine_windows(logits.cpu().numpy(), windows.owners)


def _sample(windows: Windows, recipe: Recipe) -> Iterator[Batch]:
    """Enough of the training windows to fit statistics or a closed-form layer on."""
    yield from windows.chunks(recipe.rows_of_window(), most=PREPARATION_ROWS // recipe.rows_of_window())


@lru_cache(maxsize=6)
def _windows(part: Part, views: tuple[Step, ...], length: int, teacher: type[Recipe] | None) -> Windows:
    """Kept between the trials of a worker."""
    return Windows(part.samples, views, part.extents, length, teacher)


@dataclass
class _Shuffled:
    """Batches as whole tensors: a DataLoader's collation would cost more than training a small head."""

    windows: Windows
    count: int
    batch_size: int

    def __len__(self) -> int:
        return math.ceil(len(self.windows) / self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        for chosen in torch.randperm(len(self.windows)).split(self.batch_size):
            yield self.windows.batch(chosen, self.count)


@dataclass
class _Validation(Callback):
    """Scores whole files after each epoch, which Lightning's batch-wise validation loop cannot."""

    recipe: Recipe
    training: Training
    windows: Windows
    curve: list[float]
    keep_best: bool
    go_on: Callable[[list[float]], bool]
    best_state: dict[str, Any] = field(default_factory=dict)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        part = self.training.validation
        module.eval().solve(_sample(self.windows, self.recipe))
        logits = file_logits(module, self.recipe, self.training.assets, part)
        module.train()
        if not np.isfinite(logits).all():
            raise FloatingPointError(
                f"training diverged: the scores are NaN or infinite in epoch {len(self.curve) + 1}"
            )
        labels = np.array([sample.label for sample in part.samples])
        value = OBJECTIVES[self.training.objective](labels, logits)
        if self.keep_best and value < min(self.curve, default=math.inf):
            self.best_state = copy.deepcopy(module.state_dict())
        self.curve.append(value)
        trainer.should_stop = not self.go_on(self.curve)


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Its advice and banners are for whoever wrote the training loop, not for our users."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
