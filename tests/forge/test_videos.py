import av
import numpy as np
import pytest

from raysearch.data.masks import true_masks
from raysearch.errors import UsageError
from raysearch.forge.video_plans import METHODS
from raysearch.forge.videos import forge_videos
from raysearch.media.video import Video
from tests.copymove_video.scenes import burning, filmed, still
from tests.media.clips import write_clip


def frames_of(path):
    with Video(path) as video:
        return np.stack([frame for _, frame in video.frames()]).astype(int)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    write_clip(folder / "fire.mp4", filmed(burning(length=30))[:, :95, :127], fps=12.5)
    return folder


@pytest.fixture(scope="module")
def forged(source, tmp_path_factory):
    return forge_videos(source, tmp_path_factory.mktemp("forged"), crf=(4, 4))


def test_every_method_is_used_and_grouped_with_its_source(forged):
    assert sorted(row.method for row in forged.rows) == sorted(["", *METHODS])
    assert len({row.group for row in forged.rows}) == 1


def test_both_classes_have_one_format_and_length(forged):
    def format_of(row):
        with av.open(forged.manifest.parent / row.path) as container:
            [stream] = container.streams
            return stream.frames, stream.average_rate, stream.width, stream.codec_context.extradata

    [(frames, rate, width, _)] = set(map(format_of, forged.rows))
    assert (frames, rate, width) == (30, 12.5, 127)


def test_a_forgery_shows_and_only_within_its_masks(forged):
    folder = forged.manifest.parent
    real, *fakes = (frames_of(folder / row.path) for row in forged.rows)
    for row, fake in zip(forged.rows[1:], fakes, strict=True):
        marked = np.zeros(real.shape[:3], bool)
        for frame, mask in true_masks(str(folder / row.mask)).items():
            marked[frame] = mask.pixels(real.shape[1:3])
        changed = np.abs(fake - real).max(axis=3) > 12
        assert not changed[~marked].any()
        # The other half of what is marked is the source.
        assert 0.02 < changed[marked].mean() <= 0.5


def test_the_seed_decides_the_files(source, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        forge_videos(source, tmp_path / name, seed=seed, per_source=1)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")


def test_a_still_scene_is_never_pasted_over_itself(tmp_path):
    write_clip(tmp_path / "still.mp4", filmed(still(length=14)))
    rows = forge_videos(tmp_path, tmp_path / "out", per_source=3).rows
    assert len(rows) == 4
    assert {row.method for row in rows[1:]} == {"move", "move-replay"}


def test_clips_that_cannot_be_forged_are_skipped_and_leave_nothing(tmp_path):
    frames = filmed(burning(length=14))
    for name, clip in {
        "good": frames,
        "short": frames[:3],
        "small": frames[:, :16],
        "flat": frames * 0,
    }.items():
        write_clip(tmp_path / f"{name}.mp4", clip)
    skipped = forge_videos(tmp_path, tmp_path / "out", per_source=1).skipped
    assert all(f"too {path.stem}" in reason for path, reason in skipped.items())
    assert len(skipped) == 3
    assert len(list((tmp_path / "out").rglob("*.mp4"))) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per_source": 0}, "per_source"),
        ({"methods": []}, "at least one method"),
        ({"methods": ["repaet"]}, "repeat"),
        ({"crf": (30, 20)}, "crf"),
    ],
)
def test_wrong_options_are_refused(source, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        forge_videos(source, tmp_path, **options)
