"""Works out what the cache lacks, and from where each missing step is cheapest to compute."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from raysearch.cache import Cache, Extent
from raysearch.data import Sample
from raysearch.errors import CacheLostError
from raysearch.features.extraction import File, Job
from raysearch.features.step import Step
from raysearch.media.kinds import kind_of

# A job should take seconds: long enough to make a worthwhile shard, short enough to lose to a kill.
MOST_FILES_IN_JOB = {"image": 256, "video": 8}
JOBS_FOR_EACH_WORKER = 4

Needs = Mapping[Step, Sequence[Sample]]
Extents = dict[Step, dict[str, Extent]]
Runner = Callable[[list[Job]], dict[str, str]]


@dataclass
class Extracted:
    extents: Extents  # by stored step and digest
    unusable: dict[str, str]  # reasons, by digest
    computed: int  # files on which any work was done


def fill(cache: Cache, needs: Needs, run: Runner, workers: int) -> Extracted:
    """Have the cache hold each step for its samples. ``run`` carries out jobs as ``extract`` does."""
    wanted: dict[Step, dict[str, str]] = defaultdict(dict)
    for step, samples in needs.items():
        wanted[step.stored_base].update((sample.sha256, sample.path) for sample in samples)

    unusable: dict[str, str] = {}
    missing: dict[tuple[Step, File], list[Step]] = defaultdict(list)
    for step, paths in wanted.items():
        for start, file in _starting_points(cache, step, paths, unusable):
            missing[start, file].append(step)
    jobs = _jobs(cache, missing, workers)
    if jobs:
        unusable |= run(jobs)

    extents: Extents = {}
    for step, paths in wanted.items():
        cache.claim(step.key, step.describe())
        held = cache.holdings(step.key, paths)
        extents[step] = held.extents
        unusable |= {sha256: reason for sha256, reason in held.unusable.items() if sha256 not in held.extents}
        if any(sha256 not in held and sha256 not in unusable for sha256 in paths):
            raise CacheLostError
    return Extracted(extents, unusable, computed=len({file.sha256 for _, file in missing}))


def _starting_points(
    cache: Cache, step: Step, paths: Mapping[str, str], unusable: dict[str, str]
) -> Iterable[tuple[Step, File]]:
    """For each file that lacks ``step``, the nearest stored ancestor, or else the source."""
    lacking = dict(paths)
    for ancestor in step.lineage():
        if not (lacking and ancestor.stored):
            continue
        held = cache.holdings(ancestor.key, lacking)
        unusable |= held.unusable
        if ancestor != step:
            yield from ((ancestor, File(lacking[sha256], sha256, at)) for sha256, at in held.extents.items())
        lacking = {sha256: path for sha256, path in lacking.items() if sha256 not in held}
    yield from ((step.source, File(path, sha256, None)) for sha256, path in lacking.items())


def _jobs(cache: Cache, missing: Mapping[tuple[Step, File], list[Step]], workers: int) -> list[Job]:
    alike: dict[tuple[Step, frozenset[Step], str], list[File]] = defaultdict(list)
    for (start, file), steps in missing.items():
        kept = [start] if file.extent is None and start.source.worth_keeping(file.path) else []
        alike[start, frozenset(steps + kept), kind_of(file.path) or "image"].append(file)

    jobs = []
    for (start, targets, kind), files in alike.items():
        folders = {step: cache.claim(step.key, step.describe()) for step in targets}
        size = min(MOST_FILES_IN_JOB[kind], math.ceil(len(files) / (workers * JOBS_FOR_EACH_WORKER)))
        jobs += [Job(start, files[first : first + size], folders) for first in range(0, len(files), size)]
    return jobs
