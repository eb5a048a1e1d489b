"""OpenCV's two face detectors behind one interface: small RGB images in, boxes (n, 4) out."""

from enum import IntEnum
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np


class Evidence(IntEnum):
    """How sure a detector must be."""

    WEAK = 0  # for a face that is known to be there
    FAIR = 1
    STRONG = 2


_YUNET_SCORES = (0.6, 0.7, 0.85)  # by evidence
_YUNET_MIN_SIDE = 64  # on thinner images it returns boxes of arbitrary numbers
_TILTS = (-25, 25)  # degrees; a cascade bears about 15 either way
_CASCADE_VOTES = {  # overlapping windows that must agree, by evidence
    "frontalface_alt2": (3, 5, 12),
    "frontalface_default": (3, 5, 5),
    "frontalface_alt": (3, 5, 12),
}


class Detector(Protocol):
    def scan(self, image: np.ndarray) -> np.ndarray:
        """Whatever might be a face, at any size."""

    def confirm(self, image: np.ndarray, size: int, evidence: Evidence) -> np.ndarray:
        """Faces about `size` pixels across."""


class YuNet:
    """Wu, Peng and Yu 2023: a small convolutional network that also finds faces in profile."""

    def __init__(self, weights: Path) -> None:
        model = np.fromfile(weights, np.uint8)
        self._network = cv2.FaceDetectorYN.create("onnx", model, np.empty(0, np.uint8), (96, 96))
        self.scan(np.zeros((96, 96, 3), np.uint8))  # any ONNX model loads; only YuNet runs

    def scan(self, image: np.ndarray) -> np.ndarray:
        return self._detect(image, _YUNET_SCORES[Evidence.WEAK])

    def confirm(self, image: np.ndarray, size: int, evidence: Evidence) -> np.ndarray:
        return self._detect(image, _YUNET_SCORES[evidence])

    def _detect(self, image: np.ndarray, min_score: float) -> np.ndarray:
        below, right = (max(_YUNET_MIN_SIDE - side, 0) for side in image.shape[:2])
        image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT)
        self._network.setInputSize((image.shape[1], image.shape[0]))
        self._network.setScoreThreshold(min_score)
        _, faces = self._network.detect(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        return _corners([] if faces is None else faces[:, :4])


class ViolaJones:
    """Viola and Jones 2001: cascades of Haar features, for faces seen from the front."""

    def __init__(self) -> None:
        self._voters = [(_cascade(name), votes) for name, votes in _CASCADE_VOTES.items()]
        self._cascade = self._voters[0][0]

    def scan(self, image: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        large = round(min(grey.shape) / 3)  # only large faces are cheap enough to seek at a tilt
        upright = _detect(self._cascade, grey, 0, scaleFactor=1.2, minNeighbors=1)
        tilted = [
            _detect(self._cascade, grey, tilt, minNeighbors=2, minSize=(large, large)) for tilt in _TILTS
        ]
        return np.concatenate([upright, *tilted])

    def confirm(self, image: np.ndarray, size: int, evidence: Evidence) -> np.ndarray:
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        sizes = {"minSize": (round(size * 0.7),) * 2, "maxSize": (round(size * 1.4),) * 2}
        # Each cascade is fooled by different things, such as logos or folds of cloth.
        agree = all if evidence == Evidence.STRONG else any
        for tilt in (0,) if evidence == Evidence.STRONG else (0, *_TILTS):
            opinions = (
                _detect(cascade, grey, tilt, minNeighbors=votes[evidence] - 1, **sizes)
                for cascade, votes in self._voters
            )
            faces = next(opinions)
            if len(faces) and (evidence == Evidence.WEAK or agree(map(len, opinions))):
                return faces
        return _corners([])


def _detect(cascade: cv2.CascadeClassifier, grey: np.ndarray, tilt: float, **settings: Any) -> np.ndarray:
    """Upright boxes around the faces that lean `tilt` degrees clockwise."""
    if tilt == 0:
        return _corners(cascade.detectMultiScale(grey, **settings))
    height, width = grey.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), tilt, 1)
    faces = _detect(
        cascade, cv2.warpAffine(grey, turn, (width, height), borderMode=cv2.BORDER_REPLICATE), 0, **settings
    )
    back = cv2.invertAffineTransform(turn)
    centres = (faces[:, :2] + faces[:, 2:]) / 2
    return faces + np.tile(centres @ back[:, :2].T + back[:, 2] - centres, 2)


def _cascade(name: str) -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(Path(cv2.__file__).with_name("data") / f"haarcascade_{name}.xml"))


def _corners(rectangles: Any) -> np.ndarray:
    """From OpenCV's x, y, width, height."""
    corners = np.array(rectangles, dtype=float).reshape(-1, 4)
    corners[:, 2:] += corners[:, :2]
    return corners
