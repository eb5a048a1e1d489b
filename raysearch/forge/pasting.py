"""Copy one region of an image onto another."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from raysearch.errors import UnusableFileError, UsageError, unknown_name
from raysearch.forge.shapes import random_outline

TRANSFORMS = ("move", "rotate", "scale", "rotate-scale", "mirror")
BLENDINGS = ("hard", "feather", "relight")
AREA = (0.005, 0.06)

_MIN_SIDE = 32
_ATTEMPTS = 100
_MIN_CONTRAST = 2.0  # grey levels; a blank source, or a paste that changes nothing, teaches nothing
_MAX_RELIGHT = 12.0  # grey levels


@dataclass(frozen=True)
class Forgery:
    """A forged RGB `image`, its `mask` (255 on source and copy), and the `method` that made it."""

    image: np.ndarray
    mask: np.ndarray
    method: str


def copy_move(
    rgb: np.ndarray,
    rng: np.random.Generator,
    *,
    transforms: Sequence[str] = TRANSFORMS,
    blendings: Sequence[str] = BLENDINGS,
    area: tuple[float, float] = AREA,
) -> Forgery:
    """Paste a random region of a uint8 (H, W, 3) image where it does not overlap its source.

    Args:
        rgb: The untouched image, which is not modified.
        rng: The source of every random choice.
        transforms: Those of `TRANSFORMS` to draw from. The one drawn is the forgery's `method`.
        blendings: Those of `BLENDINGS` to draw from: a hard edge, a soft edge, or a soft edge with the
            copy's colour shifted towards what it covers.
        area: The least and greatest share of the image that the source region covers.

    Raises:
        UnusableFileError: The image is too small or too flat to hold a copy.
    """
    check_options(transforms, blendings, area)
    height, width = rgb.shape[:2]
    if min(height, width) < _MIN_SIDE:
        raise UnusableFileError(f"too small to forge: {width}x{height}, and each side needs {_MIN_SIDE} px")
    method, blending = str(rng.choice(transforms)), str(rng.choice(blendings))
    contrast = cv2.morphologyEx(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((3, 3)))

    for _ in range(_ATTEMPTS):
        outline = random_outline(height * width * np.exp(rng.uniform(*np.log(area))), rng)
        linear = _random_linear_map(method, rng)
        origin, target = (random_position(o, (width, height), rng) for o in (outline, outline @ linear.T))
        if origin is None or target is None:
            continue
        source = cv2.fillPoly(np.zeros((height, width), np.uint8), [(outline + origin).astype(np.int32)], 255)
        matrix = np.column_stack([linear, target - linear @ origin])
        copy = cv2.warpAffine(source, matrix, (width, height), flags=cv2.INTER_NEAREST)
        if source[copy > 0].any() or np.median(contrast[source > 0]) < _MIN_CONTRAST:
            continue
        moved = cv2.warpAffine(
            rgb, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        if max(cv2.mean(cv2.absdiff(moved, rgb), copy)) >= _MIN_CONTRAST:
            return Forgery(blend(rgb, moved, copy, blending, rng), np.maximum(source, copy), method)
    raise UnusableFileError("too flat or too narrow to forge: found no place where a copy would show")


def check_options(transforms: Sequence[str], blendings: Sequence[str], area: tuple[float, float]) -> None:
    """Raise a `UsageError` unless `copy_move` accepts these options."""
    for kind, chosen, known in (("transform", transforms, TRANSFORMS), ("blending", blendings, BLENDINGS)):
        if not chosen or isinstance(chosen, str):
            raise UsageError(f"Give a list of at least one {kind} from: {', '.join(known)}.")
        for name in chosen:
            if name not in known:
                raise unknown_name(kind, name, known)
    if not 0 < area[0] <= area[1] <= 0.25:
        raise UsageError(f"area must be two rising shares of the image in (0, 0.25], got {area}.")


def _random_linear_map(transform: str, rng: np.random.Generator) -> np.ndarray:
    if transform == "mirror":
        return np.diag([-1.0, 1.0])
    # Small turns are as likely as large ones, since they are what a forger usually needs.
    degrees = (
        rng.choice([-1, 1]) * np.exp(rng.uniform(np.log(3), np.log(180))) if "rotate" in transform else 0
    )
    scale = rng.uniform(1.05, 1.5) ** rng.choice([-1, 1]) if "scale" in transform else 1
    return cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2]


def random_position(
    outline: np.ndarray, size: tuple[int, int], rng: np.random.Generator
) -> np.ndarray | None:
    """A whole-pixel offset that keeps the outline inside the image, if there is one."""
    low, high = np.ceil(-outline.min(axis=0)), np.floor(size - outline.max(axis=0))
    return rng.integers(low, high) if (low < high).all() else None


def blend(
    rgb: np.ndarray,
    moved: np.ndarray,
    where: np.ndarray,
    blending: str,
    rng: np.random.Generator,
) -> np.ndarray:
    if blending == "relight":
        gap = np.subtract(cv2.mean(rgb, where), cv2.mean(moved, where))
        moved = cv2.add(moved, np.clip(gap / 2, -_MAX_RELIGHT, _MAX_RELIGHT))
    # The edge fades inwards, so that no pixel outside the mask changes.
    fade = 1.0 if blending == "hard" else rng.uniform(2, 4)
    alpha = np.minimum(cv2.distanceTransform(where, cv2.DIST_L2, 5) / np.float32(fade), 1)
    return cv2.blendLinear(moved, rgb, alpha, 1 - alpha)
