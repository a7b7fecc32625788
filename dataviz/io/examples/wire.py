"""Loops over the bytes of TensorFlow's Example and SequenceExample messages.

The protobuf library hands over one feature at a time, which takes three times as long or more.
The loops also run as plain Python, so that a first look need not wait for the compiler.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from dataviz.core.compiling import jit

MAX_ENTRIES = 20_000_000  # in the records that are parsed together
FIRST, SECOND, THIRD = 10, 18, 26  # the tags of a message's fields, if they have a length
_VARINT, _FLOAT = 8, 13  # the tags of a list's values, if they are not packed
BYTES, FLOATS, INTS = FIRST, SECOND, THIRD  # the fields of a Feature


class Malformed(Exception):
    """Its arguments are the position of bytes that are no Example, and maybe a closer cause."""


@cache
def compiled(loop: Callable) -> Callable:
    """Return one of the loops as machine code."""
    from numba.extending import register_jitable

    register_jitable(forceinline=True)(_varint)
    register_jitable(forceinline=True)(_field)
    return jit(loop)


def _varint(data: bytes, at: int, end: int) -> tuple[int, int]:
    """Return a number and the position after it."""
    value = 0
    for n in range(min(end - at, 10)):
        value |= (data[at + n] & 127) << 7 * n
        if data[at + n] < (128 if n < 9 else 2):
            return value, at + n + 1
    raise Malformed(at)


def _field(data: bytes, at: int, end: int, tags: tuple[int, ...]) -> tuple[int, int, int]:
    """Return the tag of a field, which must be one of these, and the range of its content."""
    tag, start, size = data[at], at + 1, 4
    if tag == _VARINT:
        size = _varint(data, start, end)[1] - start
    elif tag != _FLOAT:
        size, start = _varint(data, start, end)
    if tag not in tags or not 0 <= size <= end - start:
        raise Malformed(at)
    return tag, start, start + size


def entries(data: bytes, ends: np.ndarray) -> np.ndarray:
    """List the map entries of records that lie end to end.

    A row holds the key's hash, which is odd for a feature list, the key's range, the record, and
    the value's range.
    """
    rows = [(0, 0, 0, 0, 0, 0)]  # numba makes no array of an empty list
    at = 0
    for record in range(len(ends)):
        while at < ends[record]:
            which, at, map_end = _field(data, at, int(ends[record]), (FIRST, SECOND))
            while at < map_end:
                _, at, entry_end = _field(data, at, map_end, (FIRST,))
                key, value, code = (at, at), (at, at), 0
                while at < entry_end:
                    tag, start, at = _field(data, at, entry_end, (FIRST, SECOND))
                    if tag == FIRST:
                        key = start, at
                    else:
                        value = start, at
                for place in range(key[0], key[1]):
                    code = (257 * code + data[place] + 1) & (2**53 - 1)
                rows.append((2 * code + (which == SECOND), *key, record, *value))
                if len(rows) > MAX_ENTRIES:
                    raise Malformed(at, "it has more features than docs/formats.md allows")
    return np.array(rows)[1:]


def values(
    data: bytes, spans: np.ndarray, is_list: bool, numbers: np.ndarray, floats: np.ndarray
) -> tuple[int, np.ndarray]:
    """Decode the features or feature lists of one key, given each one's record and range.

    The bytes of floats go to `floats`; integers, and the range of each text, go to `numbers`.
    Return their kind and, for each step, its record, its end, and the count of values so far.
    """
    steps = [(0, 0, 0)]
    kind = count = 0
    for row in range(len(spans)):
        record, at, end = int(spans[row, 0]), int(spans[row, 1]), int(spans[row, 2])
        while at < end:
            step_end = end
            if is_list:
                _, at, step_end = _field(data, at, end, (FIRST,))
            while at < step_end:
                tag, at, list_end = _field(data, at, step_end, (BYTES, FLOATS, INTS))
                if kind and tag != kind:
                    raise Malformed(at, "a feature changes its type there")
                kind = tag
                unpacked = _FLOAT if kind == FLOATS else _VARINT if kind == INTS else FIRST
                while at < list_end:
                    _, start, at = _field(data, at, list_end, (FIRST, unpacked))
                    if kind == BYTES:
                        numbers[2 * count], numbers[2 * count + 1] = start, at
                        count += 1
                    elif kind == INTS:
                        while start < at:
                            numbers[count], start = _varint(data, start, at)
                            count += 1
                    elif (at - start) % 4:
                        raise Malformed(at)
                    else:
                        source, target = data[start:at], floats[4 * count :]
                        for i in range(len(source)):  # numba's own copy is far slower
                            target[i] = source[i]
                        count += (at - start) // 4
            steps.append((record, at, count))
    return kind, np.array(steps)[1:]
