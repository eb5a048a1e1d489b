"""Find the regions of an image that were copied from elsewhere in it.

`find_copies` is the costly step. It has no settings, so its result can be cached:

1. `keypoints` and `grouping` propose transforms of any kind; `dense` proposes moves and flips, even of
   flat regions.
2. `alignment` refines and ranks them, and `region` traces the best pixel by pixel.
3. `evidence` maps each candidate, and `features` describes it for a classifier.

`copy_mask` then draws the candidates that the classifier accepts.
"""

from raysearch.copymove.mask import copy_mask
from raysearch.copymove.matching import EVIDENCE_SIZE, FEATURES, MAX_COPIES, Copy, find_copies

__all__ = ["EVIDENCE_SIZE", "FEATURES", "MAX_COPIES", "Copy", "copy_mask", "find_copies"]
