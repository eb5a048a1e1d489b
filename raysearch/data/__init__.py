"""Finds labelled media, and splits it."""

from pathlib import Path

from raysearch.data.samples import FAKE, REAL, Dataset, Sample, Skipped
from raysearch.errors import UsageError, unknown_path
from raysearch.registry import Entry, Registry

__all__ = ["FAKE", "LAYOUTS", "REAL", "Dataset", "Sample", "Skipped", "read_dataset"]

# Each reader takes a path and returns None if the data is not in its layout. The first to answer wins.
LAYOUTS = Registry(
    "dataset layout",
    Entry(
        "manifest",
        "raysearch.data.manifest:read",
        "A CSV file, or a folder with manifest.csv: path, label and optionally group, split, method, mask",
    ),
    Entry(
        "faceforensics",
        "raysearch.data.faceforensics:read",
        "FaceForensics++, grouped by pair of sources; with train.json, val.json and test.json, their split",
    ),
    Entry("micc", "raysearch.data.micc:read", "MICC-F220 and MICC-F2000, grouped by scene"),
    Entry(
        "class-folders",
        "raysearch.data.folders:read",
        "Folders named for their class, such as real and fake, under train, val and test or not",
    ),
)


def read_dataset(data: str | Path) -> Dataset:
    """The samples at ``data``, in whichever layout. No media file is opened."""
    path = Path(data).expanduser().absolute()
    if not path.exists():
        raise unknown_path(data)
    for layout in LAYOUTS:
        if (dataset := LAYOUTS.load(layout.name)(path)) is not None:
            return dataset
    raise UsageError(
        f"Found no labelled images or videos in {data}. Put them in folders named real and fake, "
        "or give a CSV manifest with the columns path and label."
    )
