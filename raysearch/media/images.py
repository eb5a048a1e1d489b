"""Any still image as upright 8-bit RGB."""

import contextlib
import functools
import io
import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from raysearch.errors import UnusableFileError
from raysearch.media.limits import TOO_LARGE, check_file, check_size

# Pillow goes by content, and would hand PostScript named `.jpg` to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF", "HEIF")


def read_image(path: str | Path) -> np.ndarray:
    """The picture as uint8 (H, W, 3), upright. Alpha is dropped; an animation gives its first frame."""
    path = Path(path)
    check_file(path)
    _register_heif()
    try:
        # Pillow warns of odd metadata, and of sizes that our own limit allows.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            check_size(*image.size)
            image.load()
            with contextlib.suppress(Exception):  # broken EXIF does not spoil the pixels
                ImageOps.exif_transpose(image, in_place=True)
            return np.array(_to_rgb(image))
    except (UnusableFileError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise UnusableFileError(f"the image has {TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise UnusableFileError("not an image in a known format, or its header is damaged") from error
    except Exception as error:  # each decoder has exceptions of its own
        raise UnusableFileError(f"the image is damaged or cut short: {str(error).strip()}") from error


@functools.cache
def _register_heif() -> None:
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, decode_threads=1)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _to_8_bits(image)
    elif image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with contextlib.suppress(ImageCms.PyCMSError):  # a broken profile leaves the plain formula
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_8_bits(grey: Image.Image) -> Image.Image:
    """Scale deep grey, which Pillow's own conversion would clip to white."""
    values = np.nan_to_num(np.asarray(grey, dtype=np.float32))
    # Floats and 32-bit integers have no agreed white, so take the first usual one that fits.
    whites = (65535,) if grey.mode.startswith("I;16") else (1, 255, 65535)
    peak = values.max()
    white = next((white for white in whites if peak <= white), peak)
    return Image.fromarray(np.rint(values.clip(0) * (255 / white)).astype(np.uint8))
