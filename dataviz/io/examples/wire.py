"""The protocol buffer wire format, read for thousands of messages in step.

The protobuf library hands over one message at a time, which costs more than all else together.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from dataviz.core.column import ranges

VARINT, BYTES, FIXED32 = 0, 2, 5
_FIXED_SIZES = np.array([-1, 8, -1, -1, -1, 4, -1, -1])  # by wire type
MAX_FIELDS = 100_000  # in one message


class Malformed(Exception):
    """The bytes at this position are not what they should be."""

    def __init__(
        self, position: int, cause: str = "it is not an Example or a SequenceExample"
    ) -> None:
        super().__init__(cause)
        self.position = int(position)


class Fields(NamedTuple):
    """Fields in the order of their bytes. `owner` counts the messages that were parsed."""

    owner: np.ndarray
    tag: np.ndarray  # number << 3 | wire type
    start: np.ndarray
    stop: np.ndarray

    def where(self, keep: np.ndarray) -> "Fields":
        """Return some of the fields."""
        keep = keep.nonzero()[0] if keep.dtype == bool else keep
        return Fields(self.owner[keep], self.tag[keep], self.start[keep], self.stop[keep])

    def require(self, *tags: int) -> "Fields":
        """Refuse any field with another tag."""
        if not (known := reduce(np.logical_or, (self.tag == each for each in tags))).all():
            raise Malformed(self.start[np.argmin(known)] - 1)
        return self


def tag(number: int, wire: int = BYTES) -> int:
    """Return the tag of a field."""
    return number << 3 | wire


def _varints_at(data: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the varint at each position, and the position after it."""
    byte = data.take(at, mode="clip")
    values, after, more = byte.astype(np.int64), at + 1, byte > 127
    for shift in range(7, 77, 7):
        if not more.any():
            return values, after
        byte = data.take(after, mode="clip") * more
        values ^= more.astype(np.int64) << shift  # the bit that said there is more
        values |= byte.astype(np.int64) << shift
        after += more
        more = byte > 127
    raise Malformed(at[np.argmax(after - at)])


def fields(data: np.ndarray, start: np.ndarray, stop: np.ndarray) -> Fields:
    """Split the messages that lie in these ranges of bytes into their fields."""
    owner = (start < stop).nonzero()[0]
    at, end, rounds = start[owner], stop[owner], list[tuple[np.ndarray, ...]]()
    while len(owner):
        tags, first = _varints_at(data, at)
        if ((wire := tags & 7) == BYTES).all():
            size, first = _varints_at(data, first)
        else:
            size, counted = _FIXED_SIZES[wire], ((wire == BYTES) | (wire == VARINT)).nonzero()[0]
            values, after = _varints_at(data, first[counted])
            is_bytes = wire[counted] == BYTES
            size[counted] = np.where(is_bytes, values, after - first[counted])
            first[counted[is_bytes]] = after[is_bytes]
        if (bad := (size < 0) | (size > end - first)).any():
            raise Malformed(at[np.argmax(bad)])
        if len(rounds) == MAX_FIELDS:
            raise Malformed(at[0], f"a list in it is over the limit of {MAX_FIELDS:,} parts")
        rounds.append((owner, tags, first, at := first + size))
        if not (unfinished := at < end).all():
            owner, at, end = owner[unfinished], at[unfinished], end[unfinished]
    if len(rounds) < 2:
        return Fields(*(rounds[0] if rounds else [owner] * 4))
    if len(rounds[0][0]) == len(rounds[-1][0]):  # all have as many fields, so no sort is needed
        return Fields(*(np.stack(column, axis=1).ravel() for column in zip(*rounds, strict=True)))
    found = Fields(*map(np.concatenate, zip(*rounds, strict=True)))
    return found.where(np.argsort(found.owner, kind="stable"))


def pieces(buffer: Any, found: Fields) -> list[Any]:
    """Return the bytes of each field."""
    return [buffer[a:b] for a, b in zip(found.start.tolist(), found.stop.tolist(), strict=True)]


def packed(buffer: bytes, found: Fields) -> np.ndarray:
    """Return the bytes of all fields, end to end."""
    sizes = found.stop - found.start
    if sizes.sum() < 64 * len(sizes):  # a slice costs as much as picking so many bytes
        return np.frombuffer(buffer, np.uint8)[ranges(found.start, sizes)]
    return np.frombuffer(b"".join(pieces(memoryview(buffer), found)), np.uint8)


def integers(buffer: bytes, found: Fields) -> tuple[np.ndarray, np.ndarray]:
    """Decode fields of varints. Return all values, and how many each field has."""
    data = packed(buffer, found)
    edges = np.r_[0, np.cumsum(found.stop - found.start)]
    if data.max(initial=0) < 128:
        return data.astype(np.int64), np.diff(edges)
    if (open_ended := (data[edges[1:] - 1] > 127) & (found.stop > found.start)).any():
        raise Malformed(found.start[np.argmax(open_ended)])
    starts = np.flatnonzero(np.r_[True, data[:-1] < 128])
    try:
        return _varints_at(data, starts)[0], np.diff(np.searchsorted(starts, edges))
    except Malformed as error:
        raise Malformed(found.start[np.searchsorted(edges, error.position, "right") - 1]) from None
