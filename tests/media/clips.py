"""Small video files for tests."""

from fractions import Fraction
from itertools import chain

import av


def write_clip(path, frames, fps=30, *, codec="libx264", options=None, muxer=None, rotation=0, times=None):
    """Encode uint8 (H, W, 3) RGB frames, and return `path`.

    `options` go to the encoder and `muxer` to the container. `rotation` is a display tag, in degrees
    anticlockwise. `times` gives each frame's time in frames; those below zero are trimmed away.
    """
    frames = iter(frames)
    first = next(frames)
    if codec == "libx264":
        options = {"crf": "16", "preset": "veryfast", **(options or {})}
    with av.open(str(path), "w", options=muxer) as container:
        stream = container.add_stream(codec, rate=Fraction(fps).limit_denominator(1001), options=options)
        stream.height, stream.width = first.shape[:2]
        stream.pix_fmt = "yuv444p" if stream.height % 2 or stream.width % 2 else "yuv420p"
        stream.codec_context.thread_count = 1
        if rotation:
            stream.set_display_rotation(rotation)
        for index, pixels in enumerate(chain([first], frames)):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts = index if times is None else times[index]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
