"""What a detector recipe is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from torch import Tensor

from lightning_modules import Classifier
from raysearch.cache import Row
from raysearch.data import Sample
from raysearch.features.backbones import Backbone, BackboneRequest
from raysearch.features.step import Step
from raysearch.features.weights import Weights
from raysearch.hardware import Precision
from raysearch.media.faces import FaceFinder
from raysearch.space import Config, Domain

Count = Annotated[int, Field(ge=1, le=100_000)]
Rate = Annotated[float, Field(gt=0)]
Dropout = Annotated[float, Field(ge=0, lt=1)]
# Absolute, since a search may be resumed from another folder.
WeightsFile = Annotated[str, AfterValidator(lambda path: str(Path(path).expanduser().absolute()))]


@dataclass(frozen=True)
class Stage:
    """One search. It starts from the best configuration of the stage before."""

    name: str
    searcher: str
    space: Mapping[str, Domain]
    share: float = 1.0  # of the trials, relative to the other stages


@dataclass(frozen=True)
class Published:
    """What ``--as-published`` selects, besides each searcher's published form and ten agents."""

    objective: str
    config: Config = field(default_factory=dict)
    trials: int = 200


@dataclass(frozen=True)
class Assets:
    """What a run has fetched or fitted, as opposed to what it searches."""

    precision: Precision
    finder: FaceFinder | None = None
    finder_weights: Weights | None = None
    backbones: Mapping[tuple[str, int], Backbone] = field(default_factory=dict)  # by name and size
    inherited: Weights | None = None  # the best module of the stage before, if it hands one on


class Recipe(BaseModel, ABC):
    """A detector. Its fields are its hyperparameters, and an instance is one configuration of it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    stages: ClassVar[tuple[Stage, ...]]
    trials: ClassVar[int] = 60
    published: ClassVar[Published | None] = None
    media: ClassVar[frozenset[str]] = frozenset({"image", "video"})  # the kinds of file that it takes
    faces: ClassVar[str] = "none"  # the face finder, unless the user names one
    # The hyperparameters that `inputs` depends on. All their combinations are extracted before any trial.
    input_keys: ClassVar[frozenset[str]] = frozenset()
    window: ClassVar[int] = 1  # how many rows of a track are scored together
    scores_rows: ClassVar[bool] = False  # whether the head's `frame_logits` mean anything
    # Whether the data's masks label a clip's frames in training, and measure where forgeries are found.
    uses_masks: ClassVar[bool] = False
    mask_keys: ClassVar[frozenset[str]] = frozenset()  # searched only if the data has masks

    epochs: Count = 10
    batch_size: Count = 64
    lr: Rate = 1e-3
    weight_decay: Annotated[float, Field(ge=0)] = 1e-2

    @abstractmethod
    def inputs(self, assets: Assets) -> Step:
        """The step whose output the module reads."""

    @abstractmethod
    def module(self, assets: Assets) -> Classifier:
        """An untrained module."""

    def training_inputs(self, assets: Assets) -> list[Step]:
        """``inputs``, and any augmented views of it."""
        return [self.inputs(assets)]

    @classmethod
    def targets(cls, sample: Sample, rows: Sequence[Row], values: Sequence[np.ndarray]) -> Tensor | None:
        """For each row of a training file, what the module gets as ``Batch.targets``, such as its mask."""
        return None

    def evidence(self, assets: Assets) -> Step | None:
        """The step that ``masks`` draws from, if there are any. It has the same source as ``inputs``."""
        return None

    def masks(
        self, rows: Sequence[Row], evidence: Sequence[np.ndarray], flagged: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray]]:
        """One file's masks by frame, uint8 at full size, 255 where forged. An image has exactly one."""
        return iter(())

    def backbones(self) -> list[BackboneRequest]:
        return []

    def rows_of_window(self) -> int:
        """How many evenly spaced rows of each window the module sees."""
        return self.window

    def hands_on(self) -> bool:
        """Whether the next stage builds on this configuration's trained module, as ``Assets.inherited``."""
        return False

    def is_heavy(self) -> bool:
        """Whether a trial should have a GPU to itself."""
        return False
