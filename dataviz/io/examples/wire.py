"""The protocol buffer wire format, read a level at a time for thousands of messages.

The protobuf library hands over one message at a time, which costs more than all else together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataviz.core.column import ranges
from dataviz.io.examples import loops

MAX_FIELDS = 20_000_000  # on one level of the messages that are parsed together
_PLAIN = 50_000  # fields that plain Python gets through sooner than numba loads


class Malformed(Exception):
    """The bytes at this position are not what they should be."""

    def __init__(
        self, position: int, cause: str = "it is not an Example or a SequenceExample"
    ) -> None:
        super().__init__(cause)
        self.position = int(position)


def tag(number: int, wire: int = loops.BYTES) -> int:
    """Return the tag of a field."""
    return number << 3 | wire


@dataclass(frozen=True)
class Fields:
    """Fields in the order of their bytes, each with the number of a message that it lies in."""

    buffer: bytes
    table: np.ndarray  # its rows are the next four
    glance: bool  # whether to do without the compiler

    owner = property(lambda self: self.table[0])
    tag = property(lambda self: self.table[1])
    start = property(lambda self: self.table[2])
    stop = property(lambda self: self.table[3])

    @classmethod
    def at(cls, buffer: bytes, start: np.ndarray, stop: np.ndarray, glance: bool) -> Fields:
        """Return the messages in these ranges of bytes, each its own owner."""
        return cls(buffer, np.array([np.arange(len(start)), 0 * start, start, stop]), glance)

    def __len__(self) -> int:
        return self.table.shape[1]

    def where(self, keep: np.ndarray) -> Fields:
        """Return some of the fields."""
        return Fields(self.buffer, self.table.compress(keep, axis=1), self.glance)

    def owned_by(self, owners: np.ndarray) -> Fields:
        """Return the same fields with other owners."""
        table = self.table.copy()
        table[0] = owners
        return Fields(self.buffer, table, self.glance)

    def renumbered(self) -> Fields:
        """Return the same fields, each its own owner."""
        return self.owned_by(np.arange(len(self)))

    def _loop(self, loop: Callable[..., int], size: int) -> Callable[..., int]:
        return loop if self.glance and size <= _PLAIN else loops.compiled(loop)

    def children(self, *tags: int, each: int = 2) -> Fields:
        """Split these messages into their fields, of which `each` are expected. Refuse other tags."""
        allowed, room = sum(1 << tag for tag in tags), each * len(self) + 1
        while True:
            out = np.empty((4, min(room, MAX_FIELDS + 1)), np.int64)
            count = self._loop(loops.split, room)(self.buffer, self.table, allowed, out)
            if count < 0:
                raise Malformed(~count)
            if count < out.shape[1]:
                return Fields(self.buffer, out[:, :count].copy(), self.glance)
            if count > MAX_FIELDS:
                raise Malformed(out[2, -1], f"it is over the limit of {MAX_FIELDS:,} parts")
            room *= 8

    def distinct(self) -> tuple[Fields, np.ndarray]:
        """Return the first field with each content, and which of those each field equals."""
        numbers, firsts = np.empty((2, len(self)), np.int64)
        count = self._loop(loops.group, len(self))(self.buffer, self.table, numbers, firsts)
        return Fields(self.buffer, self.table.take(firsts[:count], 1), self.glance), numbers

    def pieces(self, view: Callable[[bytes], Any] = bytes) -> list[Any]:
        """Return the bytes of each field."""
        buffer, (starts, stops) = view(self.buffer), self.table[2:].tolist()
        return [buffer[a:b] for a, b in zip(starts, stops, strict=True)]

    def packed(self) -> np.ndarray:
        """Return the bytes of all fields, end to end."""
        sizes = self.stop - self.start
        if sizes.sum() < 64 * len(sizes):  # a slice costs as much as picking so many bytes
            return np.frombuffer(self.buffer, np.uint8)[ranges(self.start, sizes)]
        return np.frombuffer(b"".join(self.pieces(memoryview)), np.uint8)

    def integers(self) -> tuple[np.ndarray, np.ndarray]:
        """Decode fields of varints. Return all values, and how many each field has."""
        data, sizes = self.packed(), self.stop - self.start
        if data.max(initial=0) < 128:
            return data.astype(np.int64), sizes
        edges = np.r_[0, np.cumsum(sizes)]
        if (open_ended := (data[edges[1:] - 1] > 127) & (sizes > 0)).any():
            raise Malformed(self.start[np.argmax(open_ended)])
        ends = np.flatnonzero(data < 128)
        values, lengths = data[ends].astype(np.int64), np.diff(ends, prepend=-1)
        if lengths.max() > 10:
            raise Malformed(self.start[edges.searchsorted(ends[lengths.argmax()], "right") - 1])
        for back in range(1, lengths.max()):  # from the last byte, which has the highest bits
            more = values << 7 | data.take(ends - back, mode="clip") & 127
            values = np.where(lengths > back, more, values)
        return values, np.diff(ends.searchsorted(edges))
