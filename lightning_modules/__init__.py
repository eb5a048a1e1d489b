"""The networks: tensors in, logits out, where a positive logit means fake. No Ray and no files."""

from lightning_modules.backbone import SpatialStatistics, Trunk, split_into_blocks, trial_pixels
from lightning_modules.classifier import Batch, Classifier
from lightning_modules.dbn import DeepBeliefNetwork
from lightning_modules.folding import fold_batch_norms
from lightning_modules.heads import EvidenceScorer, FrameMean, Head, Recurrent

__all__ = [
    "Batch",
    "Classifier",
    "DeepBeliefNetwork",
    "EvidenceScorer",
    "FrameMean",
    "Head",
    "Recurrent",
    "SpatialStatistics",
    "Trunk",
    "fold_batch_norms",
    "split_into_blocks",
    "trial_pixels",
]
