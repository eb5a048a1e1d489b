"""What the outermost structure of a video file says about it.

Decoders take the end of a half-copied file for the end of the clip, and the frame counts they
announce are often estimates. The lengths that a container declares are exact.
"""

from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

_FIRST_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"wide", b"skip")
_MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
_UNKNOWN_RIFF_LENGTH = 0xFFFFFFFF


class Container(NamedTuple):
    family: Literal["mp4", "matroska", "avi", "other"]
    cut_short: bool


def inspect_container(path: Path) -> Container:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(8)
        file.seek(0)
        if head[4:] in _FIRST_MP4_BOXES:
            return Container("mp4", _mp4_length(file, size) > size)
        if head.startswith(_MATROSKA_MAGIC):
            return Container("matroska", _matroska_length(file) > size)
        if head.startswith(b"RIFF"):
            return Container("avi", _avi_length(file) > size)
    return Container("other", cut_short=False)


def _mp4_length(file: BinaryIO, size: int) -> int:
    """Where the last box that holds media ends. Phones append data that is not in boxes."""
    position = end = 0
    while position + 8 <= size:
        file.seek(position)
        length, name = int.from_bytes(file.read(4)), file.read(4)
        if length == 1:
            length = int.from_bytes(file.read(8))
        if length < 8:  # zero stands for "to the end of the file"
            break
        position += length
        if name in (b"moov", b"moof", b"mdat"):
            end = position
    return end


def _matroska_length(file: BinaryIO) -> int:
    """Where the segment after the header ends, or 0 if it was written to a pipe and cannot say."""
    end = 0
    for _element in ("header", "segment"):
        file.seek(end + 4)
        first = file.read(1) or b"\x80"
        width = 9 - first[0].bit_length()  # leading zeros give the width of the number
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(first + file.read(width - 1)) & unknown
        if length == unknown:
            return 0
        end += 4 + width + length
    return end


def _avi_length(file: BinaryIO) -> int:
    """Where the last RIFF chunk ends; a file has one for each gigabyte."""
    end = 0
    while file.read(4) == b"RIFF":
        length = int.from_bytes(file.read(4), "little")
        if length == _UNKNOWN_RIFF_LENGTH:
            break
        end = file.seek(end + 8 + length)
    return end
