import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import idctn

from lightning_modules import PAIR_STATISTICS, ExtremeLearningMachine, SiameseClassifier, SiameseNetwork
from lightning_modules.pairs import low_energy_pairs, on_one_transform, pair_statistics
from lightning_modules.patches import cut_patches, cut_warped, recompress
from lightning_modules.siamese import contrastive_loss


def noise(size):
    return torch.randint(256, (size, size), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def grid(start, stop, step):
    return torch.cartesian_prod(*[torch.arange(start, stop, step)] * 2)


@given(st.integers(0, 31), st.integers(0, 31))
def test_an_unwarped_copy_is_the_patch_even_at_the_border(row, column):
    picture, centres = noise(32), torch.tensor([[row, column]])
    patch = cut_patches(picture, centres)
    assert patch[0, 8, 8] == picture[row, column]
    torch.testing.assert_close(cut_warped(picture, centres, torch.eye(2)[None]), patch, atol=0.01, rtol=0)


def test_a_warp_maps_the_offsets_within_a_patch():
    picture, quarter_turn = noise(32), torch.tensor([[[0.0, -1], [1, 0]]])
    patch = cut_warped(picture, torch.tensor([[16, 12]]), quarter_turn)[0]
    assert patch[8 + 1, 8 + 3] == pytest.approx(picture[16 - 3, 12 + 1].item(), abs=0.01)


def test_recompression_rounds_each_blocks_cosine_transform():
    def patch(low, high):
        coefficients = np.zeros((8, 8))
        coefficients[0, 2], coefficients[7, 7] = low, high
        return torch.from_numpy(np.tile(idctn(coefficients, norm="ortho"), (1, 2, 2))).float()

    # With a step of 5, these two are rounded to multiples of 10 and of 40.
    torch.testing.assert_close(
        recompress(patch(37, 19), torch.tensor([5.0])), patch(40, 0), atol=1e-3, rtol=0
    )


def test_the_loss_pulls_copies_in_and_pushes_the_nearest_impostor_to_the_margin():
    patches, copies = torch.tensor([[0.0], [0.5], [3.0]]), torch.tensor([[0.1], [0.5], [3.0]])
    different = torch.tensor([[False, True, True], [False, False, True], [True, True, False]])
    expected = torch.tensor([0.1**2 + 0.5**2, 0, 0])
    torch.testing.assert_close(contrastive_loss(patches, copies, different), expected)


def test_pairs_are_mutual_genuine_and_apart():
    centres = torch.tensor([[0, 0], [0, 100], [0, 200], [100, 0], [100, 5], [200, 0], [200, 100]])
    embeddings = torch.tensor([[0.0], [0.1], [0.3], [5.0], [5.0], [9.0], [9.6]])
    pairs = low_energy_pairs(embeddings, centres)
    assert (pairs.first.tolist(), pairs.second.tolist()) == ([0, 1], [1, 0])
    torch.testing.assert_close(pairs.ambiguity, torch.tensor([0.1 / 0.3, 0.1 / 0.2]))


@given(st.floats(-45, 45), st.floats(0.8, 1.25), st.integers(0, 1000))
def test_a_rotated_and_scaled_copy_agrees_on_one_transform_among_stray_pairs(degrees, scale, seed):
    random, angle = torch.Generator().manual_seed(seed), math.radians(degrees)
    warp = scale * torch.tensor([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    copied = grid(100, 160, 12) + 4 * torch.rand(25, 2, generator=random)
    origins = torch.cat([copied, 512 * torch.rand(40, 2, generator=random)])
    ends = torch.cat([copied @ warp + 150, 512 * torch.rand(40, 2, generator=random)])
    agreeing = on_one_transform(origins, ends - origins)
    # By chance a fit can bend to a stray pair, and lose a true one for it.
    assert agreeing[:25].sum() >= 22 and agreeing[25:].sum() <= 2


def test_the_statistics_of_a_shifted_copy():
    source = grid(0, 30, 10)
    centres, embeddings = torch.cat([source, source + torch.tensor([60, 80])]), torch.eye(9).repeat(2, 1)
    expected = torch.tensor([math.log1p(18), math.log1p(9), math.log1p(9), 0, 0, 0, math.log1p(100)])
    torch.testing.assert_close(pair_statistics(embeddings, centres), expected)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_picture_with_hardly_a_patch_has_no_pairs(count):
    picture = torch.zeros(1, 2, 32, 32, dtype=torch.uint8)
    picture[0, 1, 0, :count] = 1
    statistics = dict(zip(PAIR_STATISTICS, SiameseNetwork(4, 8).eval()(picture)[0].tolist(), strict=True))
    assert statistics["pairs that agree on a shift"] == 0
    assert statistics["energy of all pairs"] == 0.5


def test_a_mask_supplies_the_forgers_own_pairs_and_no_false_impostors():
    torch.manual_seed(0)
    picture, mask = torch.stack([noise(128), torch.zeros(128, 128, dtype=torch.uint8)]), torch.eye(2).bool()
    picture[1, 16:48:12, 16:48:12] = 1
    picture[:, 64:, 64:] = picture[:, :64, :64]
    head, trunk = ExtremeLearningMachine(1, 1, "tanh", 1.0), SiameseNetwork(4, 8)
    module = SiameseClassifier(head, trunk, lr=0.1, momentum=0, weight_decay=0, max_rotation=20)

    patches, copies, different = module._lesson(picture, mask)
    assert sum(map(torch.equal, patches, copies)) == 9
    assert not different.any()

    patches, copies, different = module._lesson(picture, torch.zeros_like(mask))
    assert not any(map(torch.equal, patches, copies))
    assert different.any()
