import json
from pathlib import Path

import pytest

from raysearch import UsageError
from raysearch.data import read_dataset


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return root


def found(root, field="label"):
    return {Path(s.path).relative_to(root).as_posix(): getattr(s, field) for s in read_dataset(root).samples}


@pytest.mark.parametrize(
    ("real", "fake"),
    [
        ("real", "fake"),
        ("Real", "FAKE"),
        ("training_real", "training_fake"),
        ("originals", "forgeries"),
        ("0_real", "1_fake"),
        ("not_fake", "fake"),
        ("RealImages", "DeepFakes"),
        ("deepfakes/real", "deepfakes/fake"),
        ("real_vs_fake/real", "real_vs_fake/fake"),
    ],
)
def test_class_folders_give_fake_the_label_1(tmp_path, real, fake):
    tree(tmp_path, f"{real}/a.jpg", f"{fake}/b é.JPG", f"{fake}/._b.jpg", f"{real}/Thumbs.db")
    assert found(tmp_path) == {f"{real}/a.jpg": 0, f"{fake}/b é.JPG": 1}
    assert set(found(tmp_path, "split").values()) == {None}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["cats/a.jpg", "dogs/b.jpg"], "folders named real and fake"),
        (["0/a.jpg", "1/b.jpg"], "folders named real and fake"),
        (["real/a.jpg", "fake/original/b.jpg"], "Cannot tell the class"),
    ],
)
def test_ambiguous_folders_are_refused(tmp_path, names, message):
    with pytest.raises(UsageError, match=message):
        read_dataset(tree(tmp_path, *names))


def test_split_folders_are_kept_and_may_reuse_names(tmp_path):
    tree(tmp_path, "train/real/1.jpg", "valid/fake/1.jpg", "fake/test/1.jpg")
    assert found(tmp_path, "split") == {
        "train/real/1.jpg": "train",
        "valid/fake/1.jpg": "validation",
        "fake/test/1.jpg": "test",
    }
    assert len(set(found(tmp_path, "group").values())) == 3


def test_masks_are_not_samples_and_strays_are_named(tmp_path):
    tree(tmp_path, "real/a.jpg", "fake/b.jpg", "fake/b_gt.png", "fake/masks/b.png", "fake/notes.txt", "c.jpg")
    tree(tmp_path, "real/carnival_mask.jpg")
    assert set(found(tmp_path)) == {"real/a.jpg", "fake/b.jpg", "real/carnival_mask.jpg"}
    assert {Path(file.path).name for file in read_dataset(tmp_path).skipped} == {"notes.txt", "c.jpg"}


@pytest.mark.parametrize(
    ("source", "forgery"),
    [("7", "7"), ("7", "7_blurred"), ("Cat_real", "cat-fake"), ("id0_0000", "id0_id1_0000")],
)
def test_a_forgery_joins_the_file_it_is_named_after(tmp_path, source, forgery):
    groups = found(tree(tmp_path, f"real/{source}.jpg", "real/70.jpg", f"fake/{forgery}.png"), "group")
    assert groups[f"real/{source}.jpg"] == groups[f"fake/{forgery}.png"] != groups["real/70.jpg"]


def test_many_subfolders_are_groups_and_few_are_methods(tmp_path):
    tree(tmp_path, *(f"real/person{n}/{frame}.jpg" for n in range(5) for frame in "ab"))
    tree(tmp_path, "fake/swap/x.jpg", "fake/swap/y.jpg")
    assert len(set(found(tmp_path, "group").values())) == 7
    assert found(tmp_path, "method")["fake/swap/x.jpg"] == "swap"


def test_a_loop_of_links_is_walked_once(tmp_path):
    tree(tmp_path, "real/a.jpg", "fake/b.jpg")
    (tmp_path / "real" / "again").symlink_to(tmp_path)
    assert len(found(tmp_path)) == 2


def test_faceforensics_keeps_a_pair_together_and_takes_the_official_split(tmp_path):
    real, fake = "original_sequences/youtube/c23/videos", "manipulated_sequences/Deepfakes/c23"
    tree(tmp_path, *(f"{real}/{n}.mp4" for n in ("071", "054", "900")))
    tree(tmp_path, f"{fake}/videos/071_054.mp4", f"{fake}/masks/videos/071_054.mp4")
    (tmp_path / "test.json").write_text(json.dumps([["071", "054"]]))
    samples = sorted(read_dataset(tmp_path).samples, key=lambda sample: Path(sample.path).name)
    assert [(s.label, s.group, s.split, s.method) for s in samples] == [
        (0, "054", "test", None),
        (0, "054", "test", None),
        (1, "054", "test", "Deepfakes"),
        (0, "900", None, None),
    ]


def test_micc_is_grouped_by_scene(real_data):
    samples = read_dataset(real_data / "MICC-F220").samples
    forged = {sample.group for sample in samples if sample.label}
    assert (len(samples), sum(sample.label for sample in samples), len(forged)) == (220, 110, 11)
    assert forged <= {sample.group for sample in samples if not sample.label}


def test_a_missing_path_suggests_its_neighbour(tmp_path):
    (tmp_path / "faces").mkdir()
    with pytest.raises(UsageError, match=r"Did you mean .*faces"):
        read_dataset(tmp_path / "face")
