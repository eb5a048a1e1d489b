"""Square patches of a grey picture, as they are and as a forger might have pasted them."""

import math

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, pad

PATCH = 16  # pixels a side
_BLOCK = 8  # of JPEG
_SCALE = 1.25  # the most by which a copy grows or shrinks
_STRETCH = 1.1  # the same for each axis alone, since pictures are squashed to squares
_SHIFT = 0.75  # pixels: a copy's corner is not found at quite the same spot
_COARSEST_STEP = 8.0  # for the lowest frequency, in grey levels; about JPEG at quality 75


def cut_patches(picture: Tensor, centres: Tensor) -> Tensor:
    """The float patches (n, PATCH, PATCH) around whole (row, column) positions in a square picture."""
    padded = pad(picture[None], [PATCH // 2] * 4, mode="replicate")[0]
    return padded.unfold(0, PATCH, 1).unfold(1, PATCH, 1)[centres[:, 0], centres[:, 1]].float()


def cut_warped(picture: Tensor, centres: Tensor, warps: Tensor) -> Tensor:
    """As ``cut_patches``, from any positions, with each patch's offsets mapped through a 2 x 2 matrix."""
    steps = torch.arange(PATCH, device=picture.device) - PATCH / 2
    positions = centres[:, None] + torch.cartesian_prod(steps, steps) @ warps.mT
    grid = (2 * positions.flip(-1) + 1) / len(picture) - 1
    patches = grid_sample(picture[None, None].float(), grid[None], padding_mode="border", align_corners=False)
    return patches.view(-1, PATCH, PATCH)


def recompress(patches: Tensor, steps: Tensor) -> Tensor:
    """JPEG's lossy part, on any device: each block's DCT is rounded, more coarsely at high frequencies."""
    index = torch.arange(_BLOCK, device=patches.device)
    basis = torch.cos(index[:, None] * (index + 0.5) * math.pi / _BLOCK)
    dct = torch.block_diag(*[basis / basis.norm(dim=1, keepdim=True)] * (PATCH // _BLOCK))
    frequency = index.repeat(PATCH // _BLOCK)
    table = steps[:, None, None] * (1 + (frequency[:, None] + frequency) / 2)
    return dct.T @ ((dct @ patches @ dct.T / table).round() * table) @ dct


def cut_copies(picture: Tensor, centres: Tensor, max_rotation: float) -> Tensor:
    """Each patch, randomly rotated (by degrees), scaled, shifted and recompressed."""

    def within(limit: float, *shape: int) -> Tensor:
        return torch.empty(len(centres), *shape, device=picture.device).uniform_(-limit, limit)

    angles = within(math.radians(max_rotation))
    rotations = torch.stack([angles.cos(), -angles.sin(), angles.sin(), angles.cos()], dim=1).view(-1, 2, 2)
    scales = (within(math.log(_SCALE), 1, 1) + within(math.log(_STRETCH), 1, 2)).exp()
    warped = cut_warped(picture, centres + within(_SHIFT, 2), rotations * scales)
    return recompress(warped, 1 + within(_COARSEST_STEP - 1).abs())
