import csv

import numpy as np
import pytest

from raysearch.data.masks import true_masks
from raysearch.forge.videos import forge_videos
from tests.copymove_video.scenes import HEIGHT, WIDTH, burning, filmed
from tests.media.clips import write_clip
from tests.offline import prepare

COPIED, COVERED = range(2, 12), range(22, 32)


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for seed in range(6):
        write_clip(folder / f"{seed}.mp4", filmed(burning(seed, length=40), seed), fps=8)
    return forge_videos(folder, folder / "forged", per_source=2, methods=["repeat"]).manifest


@pytest.fixture(scope="module", params=["masks", "clip labels"])
def detector(request, manifest, tmp_path_factory):
    if request.param == "clip labels":
        with manifest.open() as full, (manifest := manifest.with_name("labels.csv")).open("w") as bare:
            csv.writer(bare).writerows(row[:3] for row in csv.reader(full))
    prepared = prepare(manifest, manifest.parent / "cache", "copy-move-video")
    return prepared.finish(tmp_path_factory.mktemp("detector"))[1]


def test_it_flags_and_draws_just_the_frames_of_source_and_copy(detector, tmp_path):
    frames = filmed(burning(99, length=40))
    untouched = write_clip(tmp_path / "untouched.mp4", frames)
    frames[COVERED] = frames[COPIED]
    real, fake = detector.predict(
        [untouched, write_clip(tmp_path / "forged.mp4", frames)], tmp_path / "masks"
    )

    assert (real["verdict"], fake["verdict"]) == ("real", "fake")
    assert [frame["index"] for frame in fake["frames"] if frame["score"] > 0.5] == [*COPIED, *COVERED]
    assert not true_masks(real["mask"])
    areas = {frame: mask.area for frame, mask in true_masks(fake["mask"]).items()}
    assert areas == dict.fromkeys([*COPIED, *COVERED], HEIGHT * WIDTH)


def test_short_tiny_and_flat_clips_are_real(detector, tmp_path):
    frames = filmed(burning(length=10))
    for number, clip in enumerate([frames[:1], frames[:3], frames[:, :2, :2], np.zeros_like(frames)]):
        write_clip(tmp_path / f"{number}.mp4", np.ascontiguousarray(clip))
    predictions = detector.predict(tmp_path)
    assert [(each["verdict"], len(each["frames"])) for each in predictions] == [
        ("real", n) for n in (1, 3, 10, 10)
    ]
