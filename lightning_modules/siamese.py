"""A Siamese CNN on pairs of patches of one picture. Equation numbers are the copy-move image paper's.

A picture is uint8 (2, size, size): its grey levels, and ones at the centres of the patches to compare.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from lightning_modules.classifier import Batch, Classifier
from lightning_modules.pairs import MARGIN, agreeing_pairs, apart, low_energy_pairs, pair_statistics
from lightning_modules.patches import PATCH, cut_copies, cut_patches
from lightning_modules.relm import ExtremeLearningMachine

TRAINING_PATCHES = 96  # of each picture in each step
_CONTRAST_FLOOR = 4.0  # grey levels: less than this is noise, and is not amplified


class SiameseNetwork(nn.Module):
    """Turns pictures (n, 2, size, size) into the statistics of their low-energy pairs."""

    def __init__(self, channels: int, embedding: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.twin = nn.Sequential(
            nn.Conv2d(1, channels, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, 2 * channels, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(2 * channels * (PATCH // 4) ** 2, embedding, bias=False),
            nn.BatchNorm1d(embedding, momentum=0.3),  # or the hardest pairs collapse all patches to a point
            nn.Sigmoid(),
        )

    def embed(self, patches: Tensor) -> Tensor:
        """G of Eq. 4, for patches (n, PATCH, PATCH)."""
        centred = patches - patches.mean(dim=(1, 2), keepdim=True)
        contrast = centred.norm(dim=(1, 2), keepdim=True) / PATCH
        return self.twin((centred / (contrast + _CONTRAST_FLOOR))[:, None])

    def forward(self, pictures: Tensor) -> Tensor:
        statistics = []
        for grey, marks in pictures:
            centres = marks.nonzero()
            statistics.append(pair_statistics(self.embed(cut_patches(grey, centres)), centres))
        return torch.stack(statistics)


def contrastive_loss(patches: Tensor, copies: Tensor, different: Tensor) -> Tensor:
    """For each patch's embedding: pull it to its copy, and push it from the nearest ``different`` copy."""
    energy = torch.cdist(patches, copies)  # Eq. 4
    impostor = energy.where(different, MARGIN).amin(dim=1)
    return energy.diagonal() ** 2 + (MARGIN - impostor).relu() ** 2


class SiameseClassifier(Classifier):
    """Trains the Siamese network by gradient descent, and solves the machine above it after each epoch.

    ``Batch.targets`` is each picture's mask at any resolution, and is all false where there is none.

    Args:
        trunk: None where the inputs are already statistics, which leaves only the machine to solve.
        max_rotation: Of the copies that the network learns from, in degrees.
    """

    head: ExtremeLearningMachine
    trunk: SiameseNetwork | None

    def __init__(
        self,
        head: ExtremeLearningMachine,
        trunk: SiameseNetwork | None,
        *,
        lr: float,
        momentum: float,
        weight_decay: float,
        max_rotation: float,
    ) -> None:
        super().__init__(head, trunk, lr=lr, weight_decay=weight_decay)
        self.momentum, self.max_rotation = momentum, max_rotation

    def prepare(self, inputs: Iterable[Tensor]) -> None:
        """The statistics move as the network learns, so ``solve`` standardises them instead."""

    @torch.no_grad()
    def solve(self, batches: Iterable[Batch]) -> None:
        columns = zip(*((self.features(b.inputs), b.labels, b.weights) for b in batches), strict=True)
        self.head.solve(*map(torch.cat, columns))

    def training_step(self, batch: Batch) -> Tensor | None:
        assert self.trunk is not None and batch.targets is not None
        lessons = map(self._lesson, batch.inputs[:, 0], batch.targets[:, 0])
        patches, copies, different = zip(*lessons, strict=True)
        if not sum(map(len, patches)):
            return None  # all the pictures are flat
        embeddings = self.trunk.embed(torch.cat(patches + copies)).chunk(2)
        return contrastive_loss(embeddings[0], embeddings[1], torch.block_diag(*different)).mean()

    def configure_optimizers(self) -> torch.optim.Optimizer | None:
        if self.trunk is None:
            return None
        return torch.optim.SGD(self.parameters(), self.lr, self.momentum, weight_decay=self.weight_decay)

    @torch.no_grad()
    def _lesson(self, picture: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Some patches of a picture, a copy of each, and which patch is known to differ from which copy."""
        grey, centres = picture[0], picture[1].nonzero()
        marked = mask[(centres * len(mask) // len(grey)).unbind(dim=1)]
        sources, pasted = self._forged_pairs(grey, centres[marked])
        drawn = torch.randperm(len(centres), device=centres.device)[: TRAINING_PATCHES - len(sources)]
        chosen = torch.cat([sources, centres[drawn]])
        copies = torch.cat([cut_patches(grey, pasted), cut_copies(grey, centres[drawn], self.max_rotation)])
        # Two marked patches may be source and copy. Without a mask so may any two, but few of them are.
        suspect = torch.cat([marked.new_ones(len(sources)), marked[drawn]])
        return cut_patches(grey, chosen), copies, apart(chosen) & ~(suspect[:, None] & suspect)

    def _forged_pairs(self, grey: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
        """A mask does not say what was copied where: take its low-energy pairs that follow one transform."""
        assert self.trunk is not None
        embeddings = self.trunk.eval().embed(cut_patches(grey, centres))
        self.trunk.train()
        first, second, *_ = agreeing_pairs(low_energy_pairs(embeddings, centres), centres)
        kept = slice(TRAINING_PATCHES // 4 if len(first) > 3 else 0)  # any three pairs fit a transform
        return centres[first[kept]], centres[second[kept]]
