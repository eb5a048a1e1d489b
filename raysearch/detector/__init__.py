"""A trained detector: saving it, loading it and scoring files with it. No Ray."""

from raysearch.detector.predictions import Prediction
from raysearch.detector.scoring import Detector
from raysearch.detector.storage import save_detector

__all__ = ["Detector", "Prediction", "save_detector"]
