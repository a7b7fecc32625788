"""TFRecord files: plain, GZIP or ZLIB, with both checksums of each record verified."""

import gzip
import struct
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from google_crc32c import value as crc32c

from dataviz.core.errors import DataError, Finding
from dataviz.core.examples import Chunk, Examples, Source
from dataviz.core.recipe import require_unchanged, stamp
from dataviz.io.examples import features
from dataviz.io.examples.wire import Fields, Malformed
from dataviz.io.files import File, Unrecognized, first_bytes, reading

MAX_RECORD = 1_000_000_000
MAX_EXPANSION = 500  # deflate reaches about 1,030, on nothing but zeros
_BLOCK = 1 << 22
_RECORDS = 4096  # parsed at a time, which keeps the work in the processor's cache
_GLANCE = 64  # records in a first look
_HEADER = struct.Struct("<QI")


def _masked(crc: Any) -> Any:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


@lru_cache(1 << 16)
def _length_checksum(length: int) -> int:
    return _masked(crc32c(length.to_bytes(8, "little")))


def _starts_a_record(head: bytes) -> bool:
    length, checksum = _HEADER.unpack(head[:12].ljust(12))
    return checksum == _length_checksum(length)


def is_tfrecord(file: File) -> bool:
    """Whether a file starts like a TFRecord file or, as a damaged one may not, is named like one."""
    if ".tfrec" in file.path.name.lower() and file.suffix not in (".idx", ".index", ".json", ".md"):
        return True
    if _starts_a_record(file.head):
        return True
    try:
        return _starts_a_record(zlib.decompressobj(47).decompress(file.head, 12))
    except zlib.error:
        return False


def _blocks(path: Path) -> Iterator[bytes]:
    head = first_bytes(path, 12)
    is_plain = _starts_a_record(head) or len(head) < 2  # a length can look like either magic number
    is_gzip = not is_plain and head[:2] == b"\x1f\x8b"
    is_zlib = not is_plain and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0
    with (gzip.open if is_gzip else open)(path, "rb") as file:
        if not is_zlib:
            # One underlying read at a time, so that what precedes a fault is handed over.
            yield from iter(partial(file.read1, _BLOCK), b"")
            return
        inflater = zlib.decompressobj()
        while data := inflater.unconsumed_tail or file.read(_BLOCK // 8):
            yield inflater.decompress(data, _BLOCK)
        yield inflater.flush()
        if not inflater.eof or inflater.unused_data:
            raise EOFError("the compressed stream does not end with the file")


class _Records:
    """Walks a file's records a buffer at a time."""

    def __init__(self, path: Path, most: int = _RECORDS) -> None:
        self.path, self.done, self._most = path, 0, most

    def fail(
        self, within: int, cause: str, mend: str = "Copy or write the file again."
    ) -> DataError:
        return DataError(f"{self.path}, record {self.done + within}: {cause}. {mend}")

    def __iter__(self) -> Iterator[tuple[bytes, np.ndarray, np.ndarray]]:
        pending, held, needed, total = list[bytes](), 0, _BLOCK, 0
        limit, fault = max(MAX_EXPANSION * self.path.stat().st_size, 100_000_000), None
        blocks = _blocks(self.path)
        while True:
            try:
                block = next(blocks, None)
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                block, fault = None, f"the compressed data is damaged ({error})"
            if block is not None:
                pending.append(block)
                held, total = held + len(block), total + len(block)
                if total > limit:
                    raise self.fail(
                        0, f"it expands over {MAX_EXPANSION} times", "Store it uncompressed."
                    )
                if held < needed:
                    continue
            buffer = b"".join(pending)
            start, stop, used, needed = self._split(buffer)
            if block is None and (fault or used < held):
                raise self.fail(len(start), fault or "the file ends in the middle of it")
            for at in range(0, len(start), self._most):
                yield buffer, start[at : at + self._most], stop[at : at + self._most]
                self.done += len(start[at : at + self._most])
            pending, held = [buffer[used:]] * (used < held), held - used
            if block is None:
                return

    def _split(self, buffer: bytes) -> tuple[np.ndarray, np.ndarray, int, int]:
        """Return the whole records' ranges, the bytes that they take, and how many to wait for."""
        at, size, needed, stops, sums = 0, len(buffer), _BLOCK, list[int](), list[int]()
        unpack = _HEADER.unpack_from
        while at + 12 <= size:
            length, checksum = unpack(buffer, at)
            if checksum != _length_checksum(length):
                cause = "the checksum of its length is wrong, or this is no TFRecord file"
                raise self.fail(len(stops), cause)
            if (end := at + 12 + length) + 4 > size:
                if length > MAX_RECORD:
                    raise self.fail(
                        len(stops), f"it claims {length:,} bytes, over the limit of {MAX_RECORD:,}"
                    )
                needed = max(length + 16, _BLOCK)
                break
            stops.append(end)
            sums.append(crc32c(buffer[at + 12 : end]))
            at = end + 4
        stop = np.array(stops, np.int64)
        start = np.append(12, stop[:-1] + 16)[: len(stop)]
        stored = np.frombuffer(buffer, np.uint8)[stop[:, None] + np.arange(4)].view("<u4")[:, 0]
        if (wrong := stored != _masked(np.array(sums, np.int64))).any():
            raise self.fail(int(np.argmax(wrong)), "the checksum of its data is wrong")
        return start, stop, at, needed


def _chunks(
    path: Path,
    before: tuple[int, int],
    widths: dict[str, int],
    fields: Sequence[str] | None,
    glance: bool = False,
) -> Iterator[Chunk]:
    records = _Records(path, _GLANCE if glance else _RECORDS)
    with reading(path, "TFRecords"):
        require_unchanged(path, before)
        for buffer, start, stop in islice(records, 1 if glance else None):
            try:
                columns = features.parse(Fields.at(buffer, start, stop, glance), fields, widths)
            except Malformed as error:
                within = min(int(np.searchsorted(stop, error.position)), len(stop) - 1)
                failure = records.fail(within, str(error), "Convert it to one of those.")
                if records.done + within == 0:
                    failure = Unrecognized(failure.finding)
                raise failure from None
            yield len(start), columns


def without_damaged(files: list[File], problems: list[Finding]) -> list[File]:
    """Pass over the files once. Return those whose records are whole, and add the others' faults."""
    sound = []
    for file in files:
        try:
            with reading(file.path, "TFRecords"):
                for _ in _Records(file.path):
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
    readers = {str(file): partial(_chunks, file.path, stamp(file.path), widths) for file in files}
    sources = [Source(name, chunks) for name, chunks in readers.items()]
    for name, chunks in readers.items():
        glance = Source(name, partial(chunks, glance=True))
        for _, columns in glance.chunks(None):
            if columns:
                return {"train": Examples.from_sources(sources, glance)}
            raise DataError(
                f"{name} holds records with no features, so they are no Examples. Check how it was written."
            )
    raise DataError(f"{files[0]} holds no records. Check how it was written.")
