"""Deepfake video (Cunha et al., 2024): EfficientNet-B0 on tracked faces, under a mean or a GRU."""

from typing import Annotated

from pydantic import Field

from lightning_modules import FrameMean, Head, Recurrent
from raysearch.recipes.pretrained import PretrainedRecipe
from raysearch.recipes.recipe import Count, Dropout, Stage
from raysearch.space import log_uniform, uniform

WINDOW = 16  # four seconds at the default sampling rate


class EfficientNetMean(PretrainedRecipe):
    stages = (
        Stage(
            "network",
            "rl-pso",
            {
                "lr": log_uniform(1e-5, 1e-2),
                "dropout": uniform(0.1, 0.8),
                "image_size": [112, 224],
                "frames": uniform(2, WINDOW),
            },
        ),
    )
    faces = "auto"
    window = WINDOW

    backbone: str = "efficientnet_b0.ra_in1k"
    frames: Annotated[int, Field(ge=1, le=WINDOW)] = 8  # of each window
    hidden: Count = 128
    dropout: Dropout = 0.3
    batch_size: Count = 16

    def rows_of_window(self) -> int:
        return self.frames

    def head(self, width: int, *, mixed_precision: bool) -> Head:
        return FrameMean(width, self.hidden, self.dropout, mixed_precision=mixed_precision)


class EfficientNetGRU(EfficientNetMean):
    def head(self, width: int, *, mixed_precision: bool) -> Head:
        return Recurrent(width, self.hidden, self.dropout)
