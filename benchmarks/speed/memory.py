"""Peak memory of one extraction job as clips get longer or more numerous.

    python benchmarks/speed/memory.py CLIP

CLIP must show a face. It is looped to make the longer clips.
"""

import itertools
import multiprocessing
import re
import tempfile
from pathlib import Path

import av
import typer

CASES = [(1, 8), (1, 64), (32, 1), (128, 1)]  # loops, and clips


def loop(clip: Path, times: int, out: Path) -> float:
    """Returns the new clip's length in seconds."""
    with av.open(clip) as source:
        rate = source.streams.video[0].average_rate
        frames = [frame.to_ndarray(format="rgb24") for frame in itertools.islice(source.decode(video=0), 90)]
    with av.open(out, "w") as container:
        stream = container.add_stream("libx264", rate=rate, options={"preset": "ultrafast"})
        stream.height, stream.width = frames[0].shape[:2]
        for pixels in frames * times:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return float(len(frames) * times / rate)


def peak_mebibytes(clip: Path, count: int, folder: Path) -> int:
    """Runs in a fresh process, as a worker does."""
    from raysearch.cache import Cache
    from raysearch.features.backbones import Backbone
    from raysearch.features.extraction import File, Job, extract
    from raysearch.media.faces import FaceFinder
    from raysearch.recipes.efficientnet import EfficientNetGRU
    from raysearch.recipes.recipe import Assets

    recipe = EfficientNetGRU()
    backbones = {(r.name, r.size): Backbone.fetch(r, Cache(folder)) for r in recipe.backbones()}
    step = recipe.inputs(Assets("float32", FaceFinder("viola-jones"), backbones=backbones))
    files = [File(str(clip), str(number), None) for number in range(count)]
    extract(Job(step.source, files, {step.source: folder / "crops", step: folder / "features"}))
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) >> 10


def main(clip: Path) -> None:
    print("| Clips | Seconds each | Peak MiB |\n|---|---|---|")
    for loops, count in CASES:
        with tempfile.TemporaryDirectory() as name, multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds = loop(clip, loops, looped := Path(name, "clip.mp4"))
            print(f"| {count} | {seconds:.0f} | {pool.apply(peak_mebibytes, (looped, count, Path(name)))} |")


if __name__ == "__main__":
    typer.run(main)
