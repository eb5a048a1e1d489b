"""The networks: tensors in, logits out, where a positive logit means fake. No Ray and no files."""

from lightning_modules.backbone import SpatialStatistics, Trunk, split_into_blocks, trial_pixels
from lightning_modules.classifier import Batch, Classifier
from lightning_modules.dbn import DeepBeliefNetwork
from lightning_modules.elman import Elman, ElmanClassifier, Fusion
from lightning_modules.folding import fold_batch_norms
from lightning_modules.heads import EvidenceScorer, FrameMean, Head, Recurrent
from lightning_modules.pairs import PAIR_STATISTICS
from lightning_modules.relm import Activation, ExtremeLearningMachine
from lightning_modules.siamese import SiameseClassifier, SiameseNetwork

__all__ = [
    "PAIR_STATISTICS",
    "Activation",
    "Batch",
    "Classifier",
    "DeepBeliefNetwork",
    "Elman",
    "ElmanClassifier",
    "EvidenceScorer",
    "ExtremeLearningMachine",
    "FrameMean",
    "Fusion",
    "Head",
    "Recurrent",
    "SiameseClassifier",
    "SiameseNetwork",
    "SpatialStatistics",
    "Trunk",
    "fold_batch_norms",
    "split_into_blocks",
    "trial_pixels",
]
