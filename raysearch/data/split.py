"""A seeded, stratified split that keeps groups together."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from raysearch.data.samples import CLASS_NAMES, SPLITS, Dataset, Sample, Split
from raysearch.errors import UsageError

FEWEST_GROUPS = 5  # of each class


def assign_splits(dataset: Dataset, shares: Sequence[float], seed: int) -> None:
    """Give every sample a split. Splits that the data gives are kept; missing ones are cut from the rest.

    ``shares`` are those of train, validation and test.
    """
    dataset.require_both_classes()
    _protect_given_splits(dataset)
    given = {sample.split for sample in dataset.samples}
    wanted = {split: share for split, share in zip(SPLITS, shares, strict=True) if split not in given}
    wanted["train"] = shares[0]
    held_out = {sample.group for sample in dataset.part("validation")}
    pool = [s for s in dataset.samples if s.split in (None, "train") and s.group not in held_out]
    if len(wanted) == len(SPLITS):
        _require_groups(pool)
    chosen = _deal(pool, wanted, seed)

    dataset.samples = [
        replace(sample, split=chosen[sample.group]) if sample.group in chosen
        else replace(sample, split=sample.split or "validation")
        for sample in dataset.samples
    ]  # fmt: skip
    for split in SPLITS:
        dataset.require_both_classes(split)


def _protect_given_splits(dataset: Dataset) -> None:
    tested = {sample.group for sample in dataset.part("test")}
    dataset.skip(
        lambda sample: (
            "shares its group or its content with a test file"
            if sample.split != "test" and sample.group in tested
            else None
        )
    )
    if shared := {s.group for s in dataset.part("train")} & {s.group for s in dataset.part("validation")}:
        dataset.warnings.append(
            f"The given split puts {len(shared)} groups in both train and validation, which flatters "
            "validation scores. The test score is not affected."
        )


def _require_groups(samples: Sequence[Sample]) -> None:
    for label, name in enumerate(CLASS_NAMES):
        if (count := len({sample.group for sample in samples if sample.label == label})) < FEWEST_GROUPS:
            raise UsageError(
                f"The {name} files form only {count} independent groups, and an honest split needs at least "
                f"{FEWEST_GROUPS} of each class. Add files from other people or scenes."
            )


def _deal(samples: Iterable[Sample], shares: dict[Split, float], seed: int) -> dict[str, Split]:
    """Fill test, then validation, with groups in a seeded order of their content; the rest train.

    A few added files therefore move few others.
    """
    members: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        members[sample.group].append(sample)

    def lot(group: str) -> bytes:
        return hashlib.sha256(f"{seed} {min(sample.sha256 for sample in members[group])}".encode()).digest()

    left = {
        group: np.bincount([sample.label for sample in members[group]], minlength=2)
        for group in sorted(members, key=lot)
    }
    totals = np.maximum(sum(left.values(), np.zeros(2)), 1)
    chosen: dict[str, Split] = {}
    cuts = [split for split in reversed(SPLITS[1:]) if split in shares]
    for position, split in enumerate(cuts):
        taken = _take(left, totals, shares[split] / sum(shares.values()), reserve=len(cuts) - position)
        chosen |= dict.fromkeys(taken, split)
        left = {group: counts for group, counts in left.items() if group not in chosen}
    return chosen | dict.fromkeys(left, "train")


def _take(groups: dict[str, np.ndarray], totals: np.ndarray, share: float, reserve: int) -> list[str]:
    """Groups that hold about ``share`` of each class, leaving ``reserve`` groups of each for later splits."""
    spare = sum((counts > 0 for counts in groups.values()), np.full(2, -reserve))
    held = np.zeros(2)
    taken: dict[str, None] = {}

    def take(group: str) -> None:
        nonlocal held, spare
        if group not in taken and (spare >= (groups[group] > 0)).all():
            taken[group] = None
            held, spare = held + groups[group] / totals, spare - (groups[group] > 0)

    # Groups with both classes come first, so that those with one can make up what is then missing.
    mixed = {group: counts for group, counts in groups.items() if counts.all()}
    mixed_share = share * sum(mixed.values(), np.zeros(2)) / np.maximum(sum(groups.values(), np.zeros(2)), 1)
    single = {group: counts for group, counts in groups.items() if group not in mixed}
    for candidates, target in ((mixed, mixed_share), (single, share)):
        for group, counts in candidates.items():
            if np.square(held + counts / totals - target).sum() < np.square(held - target).sum():
                take(group)
    # Where groups are few and large, having both classes matters more than the share.
    for group in sorted(groups, key=lambda group: groups[group].sum()):
        if ((held == 0) & (groups[group] > 0)).any():
            take(group)
    return list(taken)
