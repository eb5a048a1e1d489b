"""SHA-256 of files, remembered so that an unchanged file is not read again."""

import hashlib
import os
import stat
import time
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from raysearch.atomic import replacing

# A file this young could change again without its timestamps moving.
SETTLED_SECONDS = 2
MOST_SEGMENTS = 32


def sha256_of(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class DigestIndex:
    """Each call adds one immutable Parquet segment, so concurrent runs need no lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def of(self, paths: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
        """The digests by path, and by path the reason why each other file could not be read."""
        digests, unreadable, unknown = {}, {}, {}
        for path in paths:
            try:
                status = os.stat(path)  # noqa: PTH116
            except OSError as error:
                unreadable[path] = _reason(error)
                continue
            if not stat.S_ISREG(status.st_mode):  # reading a pipe would never end
                unreadable[path] = "not a file"
                continue
            known_stamp, digest = self._known.get(path, (None, ""))
            if known_stamp == _stamp(status):
                digests[path] = digest
            else:
                unknown[path] = status

        settled = time.time() - SETTLED_SECONDS
        learnt = {}
        with ThreadPoolExecutor(max_workers=4) as threads:
            for path, future in [(path, threads.submit(sha256_of, path)) for path in unknown]:
                try:
                    digests[path] = future.result()
                except OSError as error:
                    unreadable[path] = _reason(error)
                    continue
                if unknown[path].st_ctime < settled:
                    learnt[path] = (_stamp(unknown[path]), digests[path])
        self._known.update(learnt)
        self._write(learnt)
        return digests, unreadable

    @cached_property
    def _known(self) -> dict[str, tuple[str, str]]:
        known: dict[str, tuple[str, str]] = {}
        segments = sorted(self.folder.glob("*.parquet"))
        for segment in segments:
            try:
                with pq.ParquetFile(segment, page_checksum_verification=True) as file:
                    columns = file.read().to_pydict()
                stamped = zip(columns["stamp"], columns["sha256"], strict=True)
                known.update(zip(map(os.fsdecode, columns["path"]), stamped, strict=True))
            except (
                OSError,
                ValueError,
                KeyError,
                pa.ArrowException,
            ):  # damaged, or just merged by another run
                segment.unlink(missing_ok=True)
        if len(segments) > MOST_SEGMENTS:
            known = {path: entry for path, entry in known.items() if os.path.lexists(path)}
            self._write(known)
            for segment in segments:
                segment.unlink(missing_ok=True)
        return known

    def _write(self, entries: dict[str, tuple[str, str]]) -> None:
        if entries:
            stamps, digests = zip(*entries.values(), strict=True)
            table = pa.table({"path": list(map(os.fsencode, entries)), "stamp": stamps, "sha256": digests})
            with replacing(self.folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.parquet") as partial:
                pq.write_table(table, partial, write_page_checksum=True)


def _stamp(status: os.stat_result) -> str:
    """The change time and inode give away a replacement that kept the size and the modification time."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
