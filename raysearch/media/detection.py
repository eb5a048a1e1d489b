"""OpenCV's two face detectors behind one interface: small RGB images in, boxes (n, 4) out."""

from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np


class Detector(Protocol):
    def scan(self, image: np.ndarray) -> np.ndarray:
        """Whatever might be a face, at any size."""

    def confirm(self, image: np.ndarray, size: int, strict: bool) -> np.ndarray:
        """Faces about `size` pixels across; if `strict`, only those beyond doubt."""


class YuNet:
    """Wu, Peng and Yu 2023: a small convolutional network that also finds faces in profile."""

    def __init__(self, weights: Path) -> None:
        model = np.fromfile(weights, np.uint8)
        self._network = cv2.FaceDetectorYN.create("onnx", model, np.empty(0, np.uint8), (96, 96))
        self.scan(np.zeros((96, 96, 3), np.uint8))  # any ONNX model loads; only YuNet runs

    def scan(self, image: np.ndarray) -> np.ndarray:
        return self._detect(image, 0.6)

    def confirm(self, image: np.ndarray, size: int, strict: bool) -> np.ndarray:
        return self._detect(image, 0.8 if strict else 0.6)

    def _detect(self, image: np.ndarray, min_score: float) -> np.ndarray:
        self._network.setInputSize((image.shape[1], image.shape[0]))
        self._network.setScoreThreshold(min_score)
        _, faces = self._network.detect(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        return _corners([] if faces is None else faces[:, :4])


class ViolaJones:
    """Viola and Jones 2001: cascades of Haar features, for faces seen from the front."""

    def __init__(self) -> None:
        self._cascade = _cascade("frontalface_alt2")
        self._second_opinion = _cascade("frontalface_default")

    def scan(self, image: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        return _corners(self._cascade.detectMultiScale(grey, scaleFactor=1.2, minNeighbors=1))

    def confirm(self, image: np.ndarray, size: int, strict: bool) -> np.ndarray:
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        smallest, largest = round(size * 0.7), round(size * 1.4)

        def detect(cascade: cv2.CascadeClassifier, votes: int) -> np.ndarray:
            return _corners(cascade.detectMultiScale(grey, 1.1, votes, 0, (smallest,) * 2, (largest,) * 2))

        faces = detect(self._cascade, 8 if strict else 2)
        if strict and len(faces) and not len(detect(self._second_opinion, 4)):
            return faces[:0]
        return faces


def _cascade(name: str) -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(Path(cv2.__file__).with_name("data") / f"haarcascade_{name}.xml"))


def _corners(rectangles: Any) -> np.ndarray:
    """From OpenCV's x, y, width, height."""
    corners = np.array(rectangles, dtype=float).reshape(-1, 4)
    corners[:, 2:] += corners[:, :2]
    return corners
