"""Reads the text files that users write."""

from pathlib import Path

from charset_normalizer import from_bytes

from raysearch.errors import UsageError, unknown_path


def read_text(path: Path, max_bytes: int) -> str:
    """The file's text, in the encodings that editors and spreadsheets save."""
    if not path.is_file():
        raise unknown_path(path)
    if path.stat().st_size > max_bytes:
        raise UsageError(f"{path} is larger than the limit of {max_bytes >> 20} MiB for such a file.")
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise UsageError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(text)
