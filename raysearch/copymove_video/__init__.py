"""Find the regions and frames of a clip that were copied from elsewhere in it.

`find_copies` is the costly step. It has no settings, so its result can be cached:

1. `footage` reduces the frames, and measures their texture and their change.
2. `seeds` proposes offsets in space and time by hashing, and `pairing` compares the two sides of each.
   `runs` follows the best through time and weighs them.
3. `seams` adds the regions that appear in an instant, if `sources` finds their content elsewhere.

`frame_mask` then draws a frame that a classifier accepts.
"""

from raysearch.copymove_video.mask import frame_mask
from raysearch.copymove_video.matching import FEATURES, FINDING, REACH, find_copies

__all__ = ["FEATURES", "FINDING", "REACH", "find_copies", "frame_mask"]
