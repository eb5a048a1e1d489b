import shutil
from collections import Counter, defaultdict
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raysearch import UsageError
from raysearch.cache import Cache
from raysearch.data import Dataset, Sample, read_dataset
from raysearch.data.duplicates import identify
from raysearch.data.split import assign_splits


def samples_of(groups):
    return [
        Sample(f"{group}-{label}-{n}.jpg", label, str(group), sha256=f"{group}-{label}-{n}")
        for group, counts in enumerate(groups)
        for label, count in enumerate(counts)
        for n in range(count)
    ]


def split(samples, seed=0, shares=(60, 20, 20)):
    dataset = Dataset(list(samples))
    assign_splits(dataset, shares, seed)
    return dataset


def places(dataset):
    return {sample.path: sample.split for sample in dataset.samples}


sizes = st.integers(1, 40)
groupings = st.one_of(
    st.lists(st.tuples(sizes, sizes), min_size=5, max_size=12),
    st.tuples(*[st.tuples(sizes, st.just(0))] * 5, *[st.tuples(st.just(0), sizes)] * 5).map(list),
).flatmap(
    lambda base: st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9))).map(lambda more: base + more)
)


@given(groupings, st.integers(0, 1000))
def test_groups_stay_whole_and_every_split_has_both_classes(groups, seed):
    samples = samples_of(groups)
    dataset = split(samples, seed)
    splits_of = defaultdict(set)
    for sample in dataset.samples:
        splits_of[sample.group].add(sample.split)
    assert all(len(splits) == 1 for splits in splits_of.values())
    assert len({(sample.split, sample.label) for sample in dataset.samples}) == 6
    assert places(split(reversed(samples), seed)) == places(dataset)


def test_shares_hold_for_each_class():
    dataset = split(samples_of([(1, 0)] * 250 + [(0, 1)] * 50 + [(1, 1)] * 50), shares=(70, 10, 20))
    counts = Counter((sample.split, sample.label) for sample in dataset.samples)
    assert [counts[s, label] for s in ("train", "validation", "test") for label in (0, 1)] == [
        210,
        70,
        30,
        10,
        60,
        20,
    ]


def test_the_seed_moves_many_files_and_new_files_move_few():
    samples = samples_of([(1, 0), (0, 1)] * 105)
    before = places(split(samples[:200]))
    assert sum(places(split(samples[:200], seed=1))[path] != place for path, place in before.items()) > 50
    assert sum(places(split(samples))[path] != place for path, place in before.items()) <= 20


def test_too_few_groups_are_refused():
    with pytest.raises(UsageError, match="fake files form only 2 independent groups"):
        split(samples_of([(1, 0)] * 20 + [(0, 30)] * 2))


def test_a_given_test_split_is_kept_and_shielded():
    samples = [replace(s, split="test" if int(s.group) < 4 else "train") for s in samples_of([(1, 1)] * 20)]
    leak = Sample("leak.jpg", 1, "0", "train", sha256="leak")
    dataset = split([*samples, leak])
    assert dataset.part("test") == samples[:8]
    assert len(dataset.part("validation")) == 8
    assert [file.path for file in dataset.skipped] == ["leak.jpg"]


def test_copies_share_a_group_and_contradictions_are_skipped(pictures, tmp_path):
    data = shutil.copytree(pictures, tmp_path / "data")
    shutil.copy(data / "real/r0.png", data / "real/again.png")
    shutil.copy(data / "real/r1.png", data / "fake/mislabelled.png")
    dataset = read_dataset(data)
    (data / "real/r2.png").unlink()
    identify(dataset, Cache(tmp_path / "cache"))
    groups = {sample.path: sample.group for sample in dataset.samples}
    assert groups[str(data / "real/r0.png")] == groups[str(data / "real/again.png")]
    reasons = {file.path.rpartition("/")[2]: file.reason for file in dataset.skipped}
    assert reasons.keys() == {"r1.png", "mislabelled.png", "r2.png"}
    assert "other label" in reasons["r1.png"]
