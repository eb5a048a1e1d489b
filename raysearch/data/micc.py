"""Reads MICC-F220 and MICC-F2000 (Amerini et al., 2011): many forgeries of each of a few scenes."""

import re
from pathlib import Path

from raysearch.data.samples import Dataset, Sample
from raysearch.data.walk import files_under
from raysearch.errors import UsageError
from raysearch.text import read_text

_MAX_LIST_BYTES = 1 << 20


def read(root: Path) -> Dataset | None:
    files = files_under(root) if root.is_dir() else []
    lists = [file for file in files if re.fullmatch(r"groundtruthDB_\d+\.txt", file.name)]
    if not lists:
        return None
    samples = []
    for file in lists:
        for number, line in enumerate(read_text(file, _MAX_LIST_BYTES).splitlines(), start=1):
            if match := re.fullmatch(r"\s*(\S+)\s+([01])\s*", line):
                scene = re.sub(r"(_scale|tamp\d+)$", "", Path(match[1]).stem)
                samples.append(Sample(str(file.with_name(match[1])), int(match[2]), scene))
            elif line.strip():
                raise UsageError(f"{file}, line {number} is not a file name followed by 0 or 1.")
    return Dataset(samples)
