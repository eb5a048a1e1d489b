"""The low-energy pairs among one picture's patches, and the statistics that describe them."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from lightning_modules.patches import PATCH

GENUINE = 0.5  # Eq. 5: two patches with less energy than this are the same
MARGIN = 2 * GENUINE  # training pushes the energy of different patches up to this
MOST_PAIRS = 128  # each is counted once from either end
_DISTINCT = 0.5  # the most ambiguity of a distinct pair
_TOLERANCES = (24.0, 8.0, 4.0, 2.5)  # pixels, as a transform is refined
_STIFFNESS = 50.0  # pixels squared: pairs that lie in a line or a clump can only tell a shift

PAIR_STATISTICS = (
    "distinct pairs",
    "pairs that agree on a shift",
    "pairs that agree on an affine transform",
    "energy of all pairs",
    "energy of the agreeing pairs",
    "ambiguity of the agreeing pairs",
    "distance of the agreeing pairs",
)


class Pairs(NamedTuple):
    first: Tensor  # positions among the patches
    second: Tensor
    energy: Tensor
    ambiguity: Tensor  # the energy, relative to that of the first patch with its runner-up

    def shifts(self, centres: Tensor) -> Tensor:
        return (centres[self.second] - centres[self.first]).float()


def apart(centres: Tensor) -> Tensor:
    """Which patches lie far enough from each other that they are not alike merely by overlapping."""
    return torch.cdist(centres.float(), centres.float()) > 1.5 * PATCH


def low_energy_pairs(embeddings: Tensor, centres: Tensor) -> Pairs:
    """The least ambiguous of the patches that are each other's nearest, and genuine.

    The very lowest energies belong to plain edges, which resemble many others.
    """
    energies = torch.cdist(embeddings, embeddings).where(apart(centres), MARGIN)  # Eq. 4
    energies = pad(energies, (0, 2), value=MARGIN)  # every patch has a runner-up, however few there are
    energy, second = energies.min(dim=1)
    ambiguity = energy / energies.scatter_(1, second[:, None], MARGIN).amin(dim=1).clamp(min=1e-6)
    first = (energy < GENUINE).nonzero()[:, 0]
    first = first[second[second[first]] == first]
    first = first[ambiguity[first].argsort(stable=True)[:MOST_PAIRS]]
    return Pairs(first, second[first], energy[first], ambiguity[first])


def on_one_transform(origins: Tensor, shifts: Tensor) -> Tensor:
    """Marks the most pairs that one affine transform explains, of those at ``origins`` (n, 2).

    Each pair proposes its own shift, which is then refitted to the pairs that nearly follow it. Unlike
    RANSAC this draws nothing, so a picture always gets the same score.
    """
    design = torch.cat([origins - origins[:, None], origins.new_ones(len(origins), len(origins), 1)], dim=2)
    misfit = torch.cdist(shifts, shifts)
    ridge = torch.diag(origins.new_tensor([_STIFFNESS, _STIFFNESS, 1e-3]))
    for tolerance in _TOLERANCES[:-1]:
        followers = (design * (misfit < tolerance)[..., None]).mT
        transforms = torch.linalg.solve(followers @ design + ridge, followers @ shifts)
        misfit = (design @ transforms - shifts).norm(dim=2)
    agreeing = misfit < _TOLERANCES[-1]
    return agreeing[agreeing.sum(dim=1).argmax()] if len(agreeing) else agreeing.flatten()


def agreeing_pairs(pairs: Pairs, centres: Tensor) -> Pairs:
    agreeing = on_one_transform(centres[pairs.first].float(), pairs.shifts(centres))
    return Pairs(*(values[agreeing] for values in pairs))


def pair_statistics(embeddings: Tensor, centres: Tensor) -> Tensor:
    """The values of ``PAIR_STATISTICS``, with counts and the distance as logarithms."""
    pairs = low_energy_pairs(embeddings, centres)
    agreeing = agreeing_pairs(pairs, centres)
    shifts = pairs.shifts(centres)
    alike = (torch.cdist(shifts, shifts) < _TOLERANCES[-1]).sum(dim=1).tolist()
    counts = [int((pairs.ambiguity < _DISTINCT).sum()), max(alike, default=0), len(agreeing.energy)]
    distances = agreeing.shifts(centres).norm(dim=1).log1p()
    means = [
        pairs.energy.mean().nan_to_num(GENUINE),  # no pair at all is like one that is barely genuine
        agreeing.energy.mean().nan_to_num(GENUINE),
        agreeing.ambiguity.mean().nan_to_num(1.0),
        distances.mean().nan_to_num(0.0),
    ]
    return torch.cat([embeddings.new_tensor(counts).log1p(), torch.stack(means)])
