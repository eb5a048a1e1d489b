"""Progress on stderr: a bar on a terminal, and an occasional log line elsewhere."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from raysearch.data.samples import Skipped

SECONDS_BETWEEN_LINES = 10
MOST_FILES_NAMED = 20

logger = logging.getLogger(__name__)
console = Console(stderr=True)

Update = Callable[[int, str], None]


@contextmanager
def progress(title: str, total: int) -> Iterator[Update]:
    """Yields a function that takes how much is done, and a remark such as the best score."""
    with (_bar if console.is_terminal else _lines)(title, total) as update:
        yield update


@contextmanager
def _bar(title: str, total: int) -> Iterator[Update]:
    columns = (
        TextColumn("{task.description:<22}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[remark]}", markup=False),
    )
    with Progress(*columns, console=console, refresh_per_second=4, redirect_stdout=False) as bars:
        task = bars.add_task(title, total=total, remark="")
        yield lambda done, remark: bars.update(task, completed=done, remark=remark)


@contextmanager
def _lines(title: str, total: int) -> Iterator[Update]:
    unsaid, said_at = "", time.monotonic()

    def update(done: int, remark: str) -> None:
        nonlocal unsaid, said_at
        unsaid = f"{title}: {done}/{total} {remark}".rstrip()
        if time.monotonic() - said_at >= SECONDS_BETWEEN_LINES:
            logger.info("%s", unsaid)
            unsaid, said_at = "", time.monotonic()

    yield update
    if unsaid:
        logger.info("%s", unsaid)


def name_skipped(skipped: Sequence[Skipped]) -> None:
    for file in skipped[:MOST_FILES_NAMED]:
        logger.warning("Skipped %s: %s", file.path, file.reason)
    if len(skipped) > MOST_FILES_NAMED:
        logger.warning("Skipped %d more files.", len(skipped) - MOST_FILES_NAMED)
