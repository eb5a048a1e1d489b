import pytest
import timm
import torch
from torch import nn

from lightning_modules import (
    DeepBeliefNetwork,
    EvidenceScorer,
    FrameMean,
    Recurrent,
    Trunk,
    fold_batch_norms,
    split_into_blocks,
    trial_pixels,
)

ARCHITECTURES = ["test_efficientnet", "test_resnet", "test_convnext", "test_nfnet", "test_vit"]


def create(name):
    torch.manual_seed(0)
    model = timm.create_model(name, num_classes=0)
    model(torch.randn(4, 3, 160, 160))  # moves the batch statistics off their defaults
    return model.eval()


@pytest.mark.parametrize("name", ARCHITECTURES)
@torch.no_grad()
def test_blocks_folded_or_not_give_the_models_own_embedding(name):
    model, pixels = create(name), trial_pixels(160)
    mean, std = (torch.tensor(model.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    expected = model((pixels.permute(0, 3, 1, 2) / 255 - mean) / std)
    chain = nn.Sequential(*split_into_blocks(model))
    assert (len(chain) == 1) == (name == "test_vit")
    torch.testing.assert_close(chain(pixels), expected, atol=1e-4, rtol=1e-3)
    folded = fold_batch_norms(chain, pixels)
    torch.testing.assert_close(folded(pixels), expected, atol=1e-4, rtol=1e-3)
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in folded.modules())


@torch.no_grad()
def test_a_convolution_that_also_feeds_a_shortcut_is_not_folded():
    class Shortcut(nn.Sequential):
        def forward(self, x):
            x = self[0](x)
            return x + self[1](x)

    network, example = Shortcut(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)).eval(), torch.randn(1, 3, 4, 4)
    network[1].weight.fill_(3)
    torch.testing.assert_close(fold_batch_norms(network, example)(example), network(example))


def test_a_trunk_changes_neither_the_backbone_nor_its_batch_statistics():
    blocks = split_into_blocks(create("test_efficientnet"))
    before = {key: value.clone() for key, value in nn.Sequential(*blocks).state_dict().items()}
    trunk = Trunk(blocks, mixed_precision=False).train()
    trunk(trial_pixels(64)).sum().backward()
    torch.optim.SGD(trunk.parameters(), lr=1).step()
    moved = {key for key, value in trunk.blocks.state_dict().items() if not torch.equal(value, before[key])}
    assert moved and not any("running" in key for key in moved)
    torch.testing.assert_close(nn.Sequential(*blocks).state_dict(), before)


def test_only_the_gru_minds_the_order_of_frames():
    torch.manual_seed(0)
    windows = torch.randn(3, 5, 8)
    mean, gru = FrameMean(8, 4, 0), Recurrent(8, 4, 0)
    torch.testing.assert_close(mean(windows), mean(windows.flip(1)))
    assert not torch.allclose(gru(windows), gru(windows.flip(1)))


def test_a_channel_that_was_constant_in_training_does_not_explode():
    head = DeepBeliefNetwork(2, [4], 0, 0)
    head.prepare(torch.stack([torch.linspace(-1, 1, 50), torch.zeros(50)], dim=1)[:, None])
    assert head.standardize(torch.ones(1, 1, 2)).abs().max() < 50


def test_contrastive_divergence_learns_to_reconstruct():
    def error(epochs):
        torch.manual_seed(0)
        features = (torch.randn(512, 3) @ torch.randn(3, 32))[:, None]
        network = DeepBeliefNetwork(32, [16, 8], 0, epochs)
        network.prepare(features)
        first, visible = network.machines[0], network.standardize(features)[:, 0]
        return (first.reconstruct(first(visible)) - visible).square().mean()

    assert error(60) < 0.4 * error(0)


def test_more_evidence_never_lowers_a_score():
    torch.manual_seed(0)
    scorer = EvidenceScorer(6, 4, 0)
    for parameter in scorer.parameters():
        nn.init.normal_(parameter)
    windows = torch.randn(200, 3, 6)
    assert (scorer(windows + torch.rand(200, 3, 6)) > scorer(windows)).all()
