"""The peer: the `probe` search as an expert would write it with stock Ray Tune, Optuna and Lightning.

Features are extracted once, channels last. Actors are reused, ASHA stops poor trials, and there is no
logger or checkpoint. Of raysearch it uses only the launcher, so that Ray stays on loopback.

    python benchmarks/speed/expert.py MANIFEST TRIALS SEED
"""

import csv
import json
import logging
import os
import sys
import tempfile
from typing import Any

import pytorch_lightning as pl
import timm
import torch
from PIL import Image
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.utils.data import DataLoader, Dataset, TensorDataset

from raysearch.scheduling.launcher import private_ray

EPOCHS, BATCH, HIDDEN = 10, 64, 128
SPACE = {
    "lr": tune.loguniform(1e-5, 1e-1),
    "dropout": tune.uniform(0, 0.8),
    "weight_decay": tune.loguniform(1e-6, 10),
}


class Pictures(Dataset):
    def __init__(self, paths: list[str], transform: Any) -> None:
        self.paths, self.transform = paths, transform

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Tensor:
        return self.transform(Image.open(self.paths[index]).convert("RGB"))


class Probe(pl.LightningModule):
    def __init__(self, width: int, config: dict[str, float]) -> None:
        super().__init__()
        self.config, self.best = config, float("inf")
        self.head = nn.Sequential(
            nn.Linear(width, HIDDEN), nn.ReLU(), nn.Dropout(config["dropout"]), nn.Linear(HIDDEN, 1)
        )

    def training_step(self, batch: list[Tensor]) -> Tensor:
        features, labels, weights = batch
        return binary_cross_entropy_with_logits(self.head(features).squeeze(1), labels, weights)

    def validation_step(self, batch: list[Tensor]) -> None:
        self.best = min(self.best, self.training_step(batch).item())
        tune.report({"loss": self.best})

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            self.parameters(), lr=self.config["lr"], weight_decay=self.config["weight_decay"]
        )


@torch.inference_mode()
def extract(paths: list[str]) -> Tensor:
    model = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True, num_classes=0)
    model = model.eval().to(memory_format=torch.channels_last)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model) | {"crop_pct": 1.0})
    loader = DataLoader(Pictures(paths, transform), batch_size=16, num_workers=1)
    return torch.cat([model(batch.contiguous(memory_format=torch.channels_last)) for batch in loader])


def train(config: dict[str, float], training: TensorDataset, validation: TensorDataset) -> None:
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    trainer = pl.Trainer(
        max_epochs=EPOCHS,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
    )
    whole = DataLoader([validation.tensors], batch_size=None)
    trainer.fit(Probe(training.tensors[0].shape[1], config), DataLoader(training, BATCH, shuffle=True), whole)


def main(manifest: str, trials: int, seed: int) -> None:
    with open(manifest, newline="") as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    features = extract([row["path"] for row in rows])
    parts = {}
    for split in ("train", "validation"):
        chosen = [index for index, row in enumerate(rows) if row["split"] == split]
        labels = torch.tensor([int(rows[index]["label"]) for index in chosen])
        weights = len(labels) / (2 * labels.bincount()[labels])
        parts[split] = TensorDataset(features[chosen].clone(), labels.float(), weights)

    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
    with private_ray(), tempfile.TemporaryDirectory() as storage:
        results = tune.Tuner(
            tune.with_parameters(train, training=parts["train"], validation=parts["validation"]),
            param_space=SPACE,
            tune_config=tune.TuneConfig(
                metric="loss",
                mode="min",
                num_samples=trials,
                search_alg=OptunaSearch(seed=seed),
                scheduler=ASHAScheduler(max_t=EPOCHS),
                max_concurrent_trials=os.cpu_count(),
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=storage, verbose=0),
        ).fit()
        print(json.dumps({"best": {"objective": results.get_best_result().metrics["loss"]}}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
