"""Small generated data, in which fakes are easy to tell: they are redder."""

import numpy as np
from PIL import Image

from tests.media.clips import write_clip


def picture(seed, label, size=48):
    pixels = np.random.default_rng([seed, label]).integers(
        100, 120, (size // 8, size // 8, 3), dtype=np.uint8
    )
    pixels[..., 0] += 90 * label
    return pixels.repeat(8, axis=0).repeat(8, axis=1)


def write_pictures(folder, count, first=0):
    for label, name in enumerate(["real", "fake"]):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for seed in range(first, first + count):
            Image.fromarray(picture(seed, label)).save(folder / name / f"{name[0]}{seed}.png")
    return folder


def write_clips(folder, count, frames=24):
    for label, name in enumerate(["real", "fake"]):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for seed in range(count):
            stills = (picture(1000 * seed + frame, label, 64) for frame in range(frames))
            write_clip(folder / name / f"{name[0]}{seed}.mp4", stills, fps=4)
    return folder


def write_weights(path, seed=0):
    import safetensors.torch
    import timm
    import torch

    torch.manual_seed(seed)
    model = timm.create_model("test_efficientnet", num_classes=0)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0  # statistics that fit the weights, as a trained network has
    model(torch.randn(16, 3, 64, 64))
    safetensors.torch.save_file(model.state_dict(), path)
    return path
