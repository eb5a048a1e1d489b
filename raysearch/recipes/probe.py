"""The baseline: a frozen, pooled backbone under one hidden layer."""

from lightning_modules import FrameMean, Head
from raysearch.recipes.pretrained import PretrainedRecipe
from raysearch.recipes.recipe import Count, Dropout, Stage
from raysearch.space import log_uniform, uniform


class Probe(PretrainedRecipe):
    stages = (
        Stage(
            "head",
            "auto",
            {
                "lr": log_uniform(1e-5, 1e-1),
                "dropout": uniform(0, 0.8),
                "weight_decay": log_uniform(1e-6, 10),
            },
        ),
    )

    backbone: str = "mobilenetv2_100.ra_in1k"
    hidden: Count = 128
    dropout: Dropout = 0.2

    def head(self, width: int, *, mixed_precision: bool) -> Head:
        return FrameMean(width, self.hidden, self.dropout, mixed_precision=mixed_precision)
