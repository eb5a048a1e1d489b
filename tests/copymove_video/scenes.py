"""Small synthetic clips, as uint8 (frames, height, width, 3)."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from raysearch.media.video import Video
from tests.media.clips import write_clip

LENGTH, HEIGHT, WIDTH = 48, 96, 160
FIRE = np.s_[16:64, 12:60]  # rows and columns


def texture(shape, seed, smoothness=1.5):
    field = gaussian_filter(np.random.default_rng(seed).standard_normal(shape, np.float32), smoothness)
    return 128 + 30 * field / field.std()


def still(seed=0, length=LENGTH):
    return np.repeat(texture((1, HEIGHT, WIDTH), seed), length, axis=0)


def burning(seed=0, length=LENGTH):
    """A still scene with a patch that never looks the same twice."""
    scene = still(seed, length)
    scene[:, *FIRE] = texture((length, 48, 48), seed + 1000)
    return scene


def panned(path, seed=0):
    """A still scene through a camera whose corner is at each (x, y) of `path` in turn."""
    world = texture((HEIGHT + 60, WIDTH + 200), seed)
    return np.stack(
        [cv2.getRectSubPix(world, (WIDTH, HEIGHT), (x + WIDTH / 2, y + HEIGHT / 2)) for x, y in path]
    )


def crossed(lefts, seed=0):
    """A still scene with a rigid object whose left side is at each column of `lefts` in turn."""
    scene = still(seed, len(lefts))
    for frame, left in zip(scene, lefts, strict=True):
        frame[30:62, round(left) :][:, :32] = texture((32, 32), seed + 1)
    return scene


def filmed(scene, seed=0):
    """The scene as a sensor gives it, with fresh noise in every frame."""
    noisy = scene + 1.5 * np.random.default_rng(seed).standard_normal(scene.shape, np.float32)
    return np.repeat(noisy.clip(0, 255).astype(np.uint8)[..., None], 3, axis=3)


def compressed(frames, folder):
    with Video(write_clip(folder / "clip.mp4", frames, options={"crf": "23"})) as video:
        return [frame for _, frame in video.frames()]
