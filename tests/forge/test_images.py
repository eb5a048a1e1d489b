import csv

import numpy as np
import pytest
from PIL import Image
from skimage import data

from raysearch.errors import UsageError
from raysearch.forge import forge_images
from raysearch.media.images import read_image


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "photos"
    (folder / "more").mkdir(parents=True)
    Image.fromarray(data.chelsea()[::2, ::2]).save(folder / "=1+1 é.PNG")
    Image.fromarray(data.coffee()[::2, ::2]).save(folder / "a.jpg")
    Image.fromarray(data.camera()[::2, ::2]).save(folder / "more" / "a.jpg")
    return folder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_the_manifest_groups_each_forgery_with_its_source(source, tmp_path):
    forged = forge_images(source, tmp_path / "out", per_source=2, transforms=["rotate"], quality=None)
    rows = list(csv.DictReader(forged.manifest.read_text(encoding="utf-8").splitlines()))
    assert list(rows[0]) == ["path", "label", "group", "mask", "method"]
    assert [row["label"] for row in rows] == ["real", "fake", "fake"] * 3
    assert not any(row["group"].startswith("=") for row in rows)

    originals = {r["group"]: read_image(tmp_path / "out" / r["path"]) for r in rows if r["label"] == "real"}
    assert len(originals) == 3
    for row in (row for row in rows if row["label"] == "fake"):
        changed = (read_image(tmp_path / "out" / row["path"]) != originals[row["group"]]).any(axis=2)
        mask = np.asarray(Image.open(tmp_path / "out" / row["mask"]))
        assert set(mask[changed]) == {255}
        assert row["method"] == "rotate"


def test_both_classes_are_encoded_alike(source, tmp_path):
    settings = {}
    for row in forge_images(source, tmp_path / "out", per_source=2).rows:
        with Image.open(tmp_path / "out" / row.path) as image:
            settings.setdefault(row.group, set()).add(repr((image.size, image.info, image.quantization)))
    assert [len(distinct) for distinct in settings.values()] == [1, 1, 1]


def test_the_seed_alone_decides_a_sources_forgeries(source, tmp_path):
    forge_images(source, tmp_path / "first", seed=1)
    forge_images(source, tmp_path / "other", seed=2)
    Image.fromarray(data.coins()).save(source / "0.png")
    forge_images(source, tmp_path / "again", seed=1)
    for folder in ("fake", "masks"):
        first, other, again = (contents(tmp_path / name / folder) for name in ("first", "other", "again"))
        assert first.items() < again.items()
        assert not first.items() & other.items()


def test_unusable_sources_are_named_and_skipped(source, tmp_path, caplog):
    (source / "broken.jpg").write_bytes(b"not a picture")
    (source / "._a.jpg").write_bytes(b"litter")
    Image.new("RGB", (100, 100)).save(source / "blank.png")
    forged = forge_images(source, tmp_path / "out")
    assert {path.name for path in forged.skipped} == {"broken.jpg", "blank.png"}
    assert "broken.jpg" in caplog.text
    assert len(forged.rows) == 6
    assert len(contents(tmp_path / "out")) == 6 + 3 + 1


def test_nothing_is_overwritten(source, tmp_path):
    forge_images(source, tmp_path / "out")
    before = contents(tmp_path)
    for out in (tmp_path / "out", source, source / "a.jpg"):
        with pytest.raises(UsageError, match="nothing is overwritten"):
            forge_images(source, out, seed=1)
    assert contents(tmp_path) == before


def test_a_folder_with_nothing_to_forge_is_explained(tmp_path):
    with pytest.raises(UsageError, match="is not a folder"):
        forge_images(tmp_path / "missing", tmp_path / "out")
    with pytest.raises(UsageError, match="Found no images"):
        forge_images(tmp_path, tmp_path / "out")
    Image.new("RGB", (8, 8)).save(tmp_path / "icon.png")
    with pytest.raises(UsageError, match=r"icon\.png: too small"):
        forge_images(tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("options", [{"per_source": 0}, {"quality": (90, 70)}, {"seed": -1}])
def test_wrong_options_are_named(source, tmp_path, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        forge_images(source, tmp_path / "out", **options)
