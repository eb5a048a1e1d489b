"""What the outermost structure of a video file says about it.

Decoders take the end of a half-copied file for the end of the clip, and the frame counts they
announce are often estimates. The lengths that a container declares are exact.
"""

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

Span = tuple[int, int]  # start and end, in bytes

_FIRST_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"wide", b"skip")
_MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
_UNKNOWN_RIFF_LENGTH = 0xFFFFFFFF


class Container(NamedTuple):
    family: Literal["mp4", "matroska", "avi", "other"]
    cut_short: bool
    shown_seconds: float = math.inf  # an editor may trim a clip and leave the frames in the file


def inspect_container(path: Path) -> Container:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(8)
        file.seek(0)
        if head[4:] in _FIRST_MP4_BOXES:
            return _inspect_mp4(file, size)
        if head.startswith(_MATROSKA_MAGIC):
            return Container("matroska", _matroska_length(file) > size)
        if head.startswith(b"RIFF"):
            return Container("avi", _avi_length(file) > size)
    return Container("other", cut_short=False)


def _inspect_mp4(file: BinaryIO, size: int) -> Container:
    whole = (0, size)
    # Only boxes that hold media count, since phones append data that is not in boxes.
    if any(end > size for name in (b"moov", b"moof", b"mdat") for _, end in _boxes(file, whole, name)):
        return Container("mp4", cut_short=True)
    for track in _boxes(file, whole, b"moov", b"trak"):
        if _payload(file, track, b"mdia", b"hdlr")[8:12] == b"vide":
            header, edits = _payload(file, whole, b"moov", b"mvhd"), _payload(file, track, b"edts", b"elst")
            return Container("mp4", cut_short=False, shown_seconds=_shown_seconds(header, edits))
    return Container("mp4", cut_short=False)


def _shown_seconds(movie_header: bytes, edit_list: bytes) -> float:
    """The length of the first edit that is not a pause (ISO/IEC 14496-12, 8.6.6)."""
    try:
        (timescale,) = struct.unpack_from(">I", movie_header, 20 if movie_header[0] else 12)
        edits = struct.iter_unpack(">QqI" if edit_list[0] else ">IiI", edit_list[8:])
        return next((length / timescale for length, start, _ in edits if length and start >= 0), math.inf)
    except (IndexError, struct.error, ZeroDivisionError):  # no edit list, or none that makes sense
        return math.inf


def _boxes(file: BinaryIO, span: Span, name: bytes, *inner: bytes) -> Iterator[Span]:
    """The payloads of the boxes called `name` in a span or, given `inner` names, of those nested in them."""
    position, end = span
    while position + 8 <= end:
        file.seek(position)
        length, found = int.from_bytes(file.read(4)), file.read(4)
        if length == 1:
            length = int.from_bytes(file.read(8))
        if length < 8:  # zero stands for "to the end of the file"
            return
        if found == name:
            payload = file.tell(), position + length
            yield from _boxes(file, payload, *inner) if inner else [payload]
        position += length


def _payload(file: BinaryIO, span: Span, *names: bytes) -> bytes:
    start, end = next(_boxes(file, span, *names), (0, 0))
    file.seek(start)
    return file.read(max(0, min(end, span[1]) - start))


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
