import math

import pytest
import torch
from torch.nn.functional import conv2d

from lightning_modules import Batch, Elman, ElmanClassifier, Fusion


def sigmoid(value):
    return 1 / (1 + math.exp(-value))


@pytest.fixture
def one_unit():
    """Its state is sigmoid(2 * the plain feature - 3 * its last state), and its output 4 * state - 1."""
    network = Elman(Fusion(1, [1]), hidden=1, dropout=0).requires_grad_(False)
    for parameter in network.parameters():
        parameter.zero_()
    network.input[1].weight[0, 0], network.context.weight[0, 0] = 2, -3
    network.output.weight[0, 0], network.output.bias[0] = 4, -1
    return network


FRAMES = torch.tensor([[[1.0, 0, 0], [0.5, 0, 0]]])
LOGITS = [4 * sigmoid(2) - 1, 4 * sigmoid(1 - 3 * sigmoid(2)) - 1]
WINDOW_LOGIT = math.log((math.exp(LOGITS[0]) + math.exp(LOGITS[1])) / 2)


def test_each_frame_sees_the_state_before_it(one_unit):
    assert one_unit.frame_logits(FRAMES)[0].tolist() == pytest.approx(LOGITS, abs=1e-6)
    assert one_unit(FRAMES).item() == pytest.approx(WINDOW_LOGIT)


@pytest.mark.parametrize(
    ("targets", "likelihood"),
    [
        ([0.0, 1.0], math.sqrt(sigmoid(-LOGITS[0]) * sigmoid(LOGITS[1]))),
        ([-1.0, -1.0], sigmoid(WINDOW_LOGIT)),
    ],
    ids=["frames", "window"],
)
def test_it_learns_from_frame_labels_where_they_are_known(one_unit, targets, likelihood):
    module = ElmanClassifier(one_unit, lr=0.1, momentum=0.9, weight_decay=0)
    loss = module.training_step(Batch(FRAMES, torch.ones(1), torch.tensor([2.0]), torch.tensor([targets])))
    assert loss.item() == pytest.approx(-2 * math.log(likelihood), rel=1e-5)


def test_pooled_vectors_give_what_attention_and_convolution_on_the_whole_map_would():
    torch.manual_seed(0)
    fusion, plain, features = Fusion(3, [32]), torch.randn(2, 3), torch.randn(2, 32, 7, 7)
    mean, maximum = features.mean(dim=(2, 3)), features.amax(dim=(2, 3))
    excite = fusion.attentions[0].excite
    attended = features * (excite(mean) + excite(maximum)).sigmoid()[..., None, None]
    reduced = conv2d(attended, fusion.reduce.weight[..., None, None], fusion.reduce.bias).mean(dim=(2, 3))
    assert reduced.shape == (2, 128)
    torch.testing.assert_close(fusion(torch.cat([plain, mean, maximum], 1)), torch.cat([plain, reduced], 1))
