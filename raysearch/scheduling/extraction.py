"""Runs extraction jobs as Ray tasks."""

from collections import deque
from dataclasses import replace

import ray
import torch
from ray.exceptions import OutOfMemoryError, RayTaskError, WorkerCrashedError

from raysearch.errors import RaysearchError
from raysearch.features.extraction import Job, extract
from raysearch.progress import progress
from raysearch.scheduling.slots import Slots, limit_threads


def run_jobs(jobs: list[Job], slots: Slots) -> dict[str, str]:
    """Carry out the jobs, and return by digest why files failed.

    A job whose worker dies is split in two, so that a file that crashes a decoder costs only itself.
    """
    task = slots.task(_extract)
    waiting = deque(jobs)
    running: dict[ray.ObjectRef, Job] = {}
    failures: dict[str, str] = {}
    done = 0
    with progress("Extracting", sum(len(job.files) for job in jobs)) as update:
        while waiting or running:
            while waiting and len(running) < 2 * slots.count:
                job = waiting.popleft()
                running[task.remote(job, slots.cpus)] = job
            [ready], _ = ray.wait(list(running))
            job = running.pop(ready)
            try:
                failures |= ray.get(ready)
            except (WorkerCrashedError, OutOfMemoryError) as error:
                if half := len(job.files) // 2:
                    waiting += [replace(job, files=job.files[:half]), replace(job, files=job.files[half:])]
                    continue
                memory = isinstance(error, OutOfMemoryError)
                failures[job.files[0].sha256] = "it ran out of memory" if memory else "it crashed the decoder"
            except RayTaskError as error:
                raise RaysearchError(f"Extraction failed: {error.cause}") from error
            done += len(job.files)
            update(done, "files")
    return failures


def _extract(job: Job, threads: int) -> dict[str, str]:
    limit_threads(threads)
    failures = extract(job)
    torch.cuda.empty_cache()  # this process idles on beside the trials
    return failures
