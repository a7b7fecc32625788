"""The loops over the bytes of protocol buffers.

They run as plain Python for a first look, which must not wait for a compiler, and else compiled.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from dataviz.core.compiling import jit

VARINT, BYTES, FIXED32 = 0, 2, 5


@cache
def compiled(loop: Callable[..., int]) -> Callable[..., int]:
    """Return one of the loops as machine code."""
    from numba.extending import register_jitable

    register_jitable(_varint)
    return jit(loop)


def _varint(data: bytes, at: int, end: int) -> tuple[int, int]:
    """Return a tag or a length and the position after it, which is past `end` if there is none."""
    value = 0
    for n in range(min(end - at, 10)):
        value |= (data[at + n] & 127) << min(7 * n, 49)  # too large for a length, but no overflow
        if data[at + n] < 128:
            return value, at + n + 1
    return 0, end + 1


def split(data: bytes, messages: np.ndarray, tags: int, out: np.ndarray) -> int:
    """Write each field's owner, tag, start and stop, given the same four rows of messages.

    Bit n of `tags` allows tag n. Return how many were written, or ``~position`` of a fault.
    """
    count = 0
    for message in range(messages.shape[1]):
        at, end = int(messages[2, message]), int(messages[3, message])
        while at < end and count < out.shape[1]:
            tag, start = _varint(data, at, end)
            if tag & 7 == FIXED32:
                stop = start + 4
            else:
                size, stop = _varint(data, start, end)
                if tag & 7 == BYTES:
                    start, stop = stop, stop + size
            if stop > end or tag > 31 or not tags >> tag & 1:
                return ~at
            out[0, count], out[1, count] = messages[0, message], tag
            out[2, count], out[3, count] = start, stop
            at, count = stop, count + 1
    return count


def group(data: bytes, texts: np.ndarray, numbers: np.ndarray, firsts: np.ndarray) -> int:
    """Give equal texts one number, and note the first text with each. Return how many differ."""
    count, number = 0, 0
    for text in range(texts.shape[1]):
        start, size = texts[2, text], texts[3, text] - texts[2, text]
        for _ in range(count):
            number = number + 1 if number + 1 < count else 0  # keys tend to keep their order
            other, same = texts[2, firsts[number]], 0
            if texts[3, firsts[number]] - other == size:
                while same < size and data[start + same] == data[other + same]:
                    same += 1
                if same == size:
                    break
        else:
            firsts[count], number, count = text, count, count + 1
        numbers[text] = number
    return count
