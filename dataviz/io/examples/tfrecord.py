"""TFRecord files: plain, GZIP or ZLIB, with both checksums of each record verified."""

import io
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from google_crc32c import value as crc32c

from dataviz.core.errors import DataError, Finding
from dataviz.core.examples import Chunk, Examples, Source
from dataviz.io.examples import features
from dataviz.io.examples.wire import Malformed
from dataviz.io.files import File, Unrecognized, read_later, reading

MAX_RECORD = 1_000_000_000
MAX_EXPANSION = 500  # deflate reaches about 1,030, on nothing but zeros
_BLOCK, _RECORDS = 1 << 22, 4096  # parsed at a time, which keeps the work in the processor's cache
_PREVIEW = 64  # records in a first look
_BUFFER = 1 << 16
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def _checksum(data: bytes) -> bytes:
    crc = crc32c(data)
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")


@lru_cache(1 << 16)
def _length(header: bytes) -> int | None:
    """Return the length that a record's 12 first bytes give, if their checksum is right."""
    return int.from_bytes(header[:8], "little") if header[8:] == _checksum(header[:8]) else None


def _inflated(head: bytes) -> bytes | None:
    """Return the first 12 bytes of a compressed file, or None if it is not one."""
    if len(head) < 2 or _length(head[:12]) is not None:  # a length can look like a magic number
        return None
    try:
        return zlib.decompressobj(_GZIP_OR_ZLIB).decompress(head, 12)
    except zlib.error:
        return None


def is_tfrecord(file: File) -> bool:
    """Whether a file starts like a TFRecord file or, as a damaged one may not, is named like one."""
    if ".tfrec" in file.path.name.lower() and file.suffix not in (".idx", ".index", ".json", ".md"):
        return True
    return _length(_inflated(file.head) or file.head[:12]) is not None


class _Inflater(io.RawIOBase):
    """The content of a GZIP or ZLIB file. The standard library opens only the first kind."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = self._stream.unconsumed_tail or self._stream.unused_data
            packed = packed or self._file.read(_BUFFER)
            if self._stream.eof and not packed:
                return 0
            if self._stream.eof:  # files that were joined
                self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
            data = self._stream.decompress(packed, len(buffer))
            if not (packed or data):
                raise zlib.error("it ends too soon")
        buffer[: len(data)] = data
        return len(data)


def _records(path: Path, most: int = _RECORDS) -> Iterator[list[bytes]]:
    """Yield a file's records, so many at a time, or fewer if they are large."""
    number, records, held = 0, list[bytes](), 0
    with reading(path, "TFRecords"), io.BufferedReader(io.FileIO(path), _BUFFER) as file:
        allowed = max(MAX_EXPANSION * path.stat().st_size, 100_000_000)
        is_plain = _inflated(file.peek(12)) is None
        read = file.read if is_plain else io.BufferedReader(_Inflater(file), _BUFFER).read
        try:
            while header := read(12):
                if (length := _length(header)) is None:
                    raise ValueError("the checksum of its length is wrong, or it is no TFRecord")
                allowed -= length + 16
                if length > MAX_RECORD or allowed < 0:
                    raise ValueError(f"its {length:,} bytes go over the limits in docs/formats.md")
                data = read(length)
                if read(4) != _checksum(data):
                    raise ValueError("it is cut short, or the checksum of its data is wrong")
                records.append(data)
                number, held = number + 1, held + length
                if held >= _BLOCK or len(records) == most:
                    yield records
                    records, held = [], 0
        except (ValueError, zlib.error) as error:
            cause = error if isinstance(error, ValueError) else "the compressed data is damaged"
            raise DataError(f"{path}, record {number}: {cause}. Copy or write it again.") from error
    if records:
        yield records


def _chunks(
    path: Path, widths: dict[str, int], preview: bool, fields: Sequence[str] | None
) -> Iterator[Chunk]:
    done = 0
    for records in _records(path, _PREVIEW if preview else _RECORDS):
        try:
            yield len(records), features.parse(records, fields, widths, preview)
        except Malformed as error:
            position, cause, *_ = *error.args, "it is not an Example or a SequenceExample"
            number = done + np.cumsum(list(map(len, records))).searchsorted(position)
            message = f"{path}, record {number}: {cause}. Check how it was written."
            raise (DataError if number else Unrecognized)(message) from None
        if preview:
            return
        done += len(records)


def without_damaged(files: list[File], problems: list[Finding]) -> list[File]:
    """Pass over the files once. Return those whose records are whole, and add the others' faults."""
    sound = []
    for file in files:
        try:
            for _ in _records(file.path):
                pass
            sound.append(file)
        except DataError as error:
            problems.append(error.finding)
    if not sound:
        raise DataError(problems[-1])
    return sound


def read(files: list[File]) -> dict[str, Examples]:
    """Example or SequenceExample; plain, GZIP or ZLIB, whatever the name.

    Both checksums are verified. An absent feature has length 0. A feature list whose steps have
    equal size becomes (steps, size); others are flat.
    """
    widths: dict[str, int] = {}
    readers = {str(file): read_later(file, "TFRecords", _chunks, widths) for file in files}
    sources = [Source(name, partial(chunks, False)) for name, chunks in readers.items()]
    for name, chunks in readers.items():
        preview = Source(name, partial(chunks, True))
        if list(preview.chunks(())):
            return {"train": Examples.from_sources(sources, preview)}
    raise DataError(f"{files[0]} holds no records. Check how it was written.")
