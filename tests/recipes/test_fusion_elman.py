import numpy as np
import pytest
import safetensors.torch
import scipy.signal
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lightning_modules import trial_pixels
from lightning_modules.backbone import Normalize
from raysearch.features.fusion import WienerFilter
from raysearch.features.pixels import Crops
from raysearch.recipes.fusion_elman import FusionElman
from tests.media.clips import write_clip
from tests.offline import prepare
from tests.samples import picture

FORGED_FRAMES = range(3, 6)


@pytest.fixture(scope="module")
def small(tiny):
    branches = ("resnet", "mobilenet", "efficientnet")
    names = dict.fromkeys(branches, tiny["backbone"])
    return names | {f"{branch}_weights": tiny["weights"] for branch in branches} | {"image_size": 32}


@pytest.fixture(scope="module")
def stills(pictures, small, tmp_path_factory):
    return prepare(pictures, tmp_path_factory.mktemp("cache"), "fusion-elman", set=small, precision="float32")


def wiener(pixels, size=3):
    return WienerFilter(Crops(8, None, None, 1), size).apply(torch.from_numpy(pixels)[None], [])[0].numpy()


@given(st.integers(0, 1000), st.sampled_from([3, 5]))
def test_the_filter_is_scipys_on_each_colour(seed, size):
    # A black margin makes the two ways of padding agree.
    pixels = np.random.default_rng(seed).integers([256, 64, 16], size=(12, 12, 3)).astype(np.uint8)
    pixels = np.pad(pixels, [(3, 3), (3, 3), (0, 0)])
    with np.errstate(all="ignore"):
        expected = np.dstack([scipy.signal.wiener(plane.T, size) for plane in pixels.T.astype(float)])
    np.testing.assert_allclose(wiener(pixels, size), expected, atol=0.51)


def test_the_filter_keeps_a_flat_picture_and_at_width_one_any():
    flat, noisy = np.full((8, 8, 3), 255, np.uint8), picture(0, 1)
    np.testing.assert_array_equal(wiener(flat), flat)
    np.testing.assert_array_equal(wiener(noisy, size=1), noisy)


@torch.no_grad()
def test_the_fused_features_are_timms_embeddings_and_pooled_maps(stills, tiny):
    model = timm.create_model(tiny["backbone"], num_classes=0).eval()
    model.load_state_dict(safetensors.torch.load_file(tiny["weights"]))
    step, pixels = stills.recipe.inputs(stills.training.assets), trial_pixels(64)
    inputs = Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])(pixels)
    final, [intermediate] = model.forward_intermediates(inputs, indices=[-3])
    pooled = [pool(each, dim=(2, 3)) for each in (intermediate, final) for pool in (torch.mean, torch.amax)]
    expected = torch.cat([model(inputs), model(inputs), *pooled], dim=1)
    torch.testing.assert_close(step.apply(pixels, []).cpu(), expected, atol=1e-3, rtol=1e-3)
    assert step.widths() == (2 * final.shape[1], (intermediate.shape[1], final.shape[1]))


def test_it_learns_from_still_images(stills, tmp_path):
    final, _ = stills.finish(tmp_path)
    assert (final.test.scores > 0.5).tolist() == [sample.label == 1 for sample in stills.test.samples]


def test_masks_teach_it_which_frames_are_forged(small, tmp_path):
    (tmp_path / "masks").mkdir()
    for frame in FORGED_FRAMES:
        Image.new("L", (8, 8), 255).save(tmp_path / "masks" / f"{frame}.png")
    lines = ["path,label,group,mask"]
    for seed in range(8):
        for label, name in enumerate(["real", "fake"]):
            frames = (picture(8 * seed + at, int(label and at in FORGED_FRAMES)) for at in range(8))
            write_clip(tmp_path / f"{name}{seed}.mp4", frames, fps=4)
            lines.append(f"{name}{seed}.mp4,{name},{seed},{'masks' * label}")
    (tmp_path / "manifest.csv").write_text("\n".join(lines))

    prepared = prepare(tmp_path / "manifest.csv", tmp_path / "cache", "fusion-elman", set=small)
    final, detector = prepared.finish(tmp_path / "detector")
    assert final.test.localization["frame_auc"] == 1
    [prediction] = detector.predict(next(sample.path for sample in prepared.test.samples if sample.label))
    assert [frame["index"] for frame in prediction["frames"] if frame["score"] > 0.5] == list(FORGED_FRAMES)


def test_only_a_large_efficientnet_comes_with_the_advice_to_use_a_small_one():
    fix = "--set efficientnet=efficientnet_b0.ra_in1k"
    advised = [request.name for request in FusionElman().backbones() if fix in request.advice]
    assert advised == ["tf_efficientnet_b7.ra_in1k"]
    assert not any(fix in r.advice for r in FusionElman(efficientnet="efficientnet_b0.ra_in1k").backbones())
