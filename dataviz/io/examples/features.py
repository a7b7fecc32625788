"""TensorFlow's Example and SequenceExample messages, as columns."""

from collections.abc import Sequence

import numpy as np

from dataviz.core.column import Column
from dataviz.io.examples.loops import FIXED32, VARINT
from dataviz.io.examples.wire import Fields, Malformed, tag

_TEXT, _FLOATS, _INTEGERS = tag(1), tag(2), tag(3)


def parse(
    records: Fields, wanted: Sequence[str] | None, widths: dict[str, int]
) -> dict[str, Column]:
    """Return the fields of the records. An absent field has length 0.

    `widths` keeps, from chunk to chunk, the number of values in a step of each feature list.
    """
    columns, top = {}, records.children(tag(1), tag(2))
    context: set[str] = set()
    for is_list in (False, True):
        if not len(maps := top.where(top.tag == tag(1 + is_list))):
            continue
        names, values, numbers = _entries(maps)
        for number, name in enumerate(names):
            name = f"list:{name}" if is_list and name in context else name
            context.add(name)
            if wanted is None or name in wanted:
                entries = values.where(numbers == number)
                columns[name] = _column(entries, name, len(records), widths if is_list else None)
    return {name: column for name, column in sorted(columns.items()) if column is not None}


def _entries(maps: Fields) -> tuple[list[str], Fields, np.ndarray]:
    """Return the distinct keys of the records' maps, all values, and the number of each one's key."""
    entries = maps.children(tag(1), each=16)
    parts = entries.renumbered().children(tag(1), tag(2))
    keys, values = parts.where(parts.tag == tag(1)), parts.where(parts.tag == tag(2))
    if not np.array_equal(keys.owner, np.arange(len(entries))):
        raise Malformed(entries.start[0])
    distinct, numbers = keys.distinct()
    names = [text.decode(errors="replace") for text in distinct.pieces()]
    for name, start in zip(names, distinct.start, strict=True):
        # Other messages can parse this far.
        if not 0 < len(name) < 1000 or not name.isprintable() or "\ufffd" in name:
            raise Malformed(start)
    return names, values.owned_by(entries.owner[values.owner]), numbers[values.owner]


def _column(entries: Fields, name: str, count: int, widths: dict[str, int] | None) -> Column | None:
    """Return one key's values in so many records. Only a feature list has `widths`."""
    if (repeated := entries.owner[1:] == entries.owner[:-1]).any():  # the last one counts
        entries = entries.where(np.append(~repeated, True))
    steps = entries if widths is None else entries.children(tag(1), each=64)
    if (decoded := _decode(steps, name)) is None:
        return None
    (values, sizes), width = decoded, 1
    if widths is not None:
        even = sizes.min() == sizes.max() and len(steps) > len(entries)
        width = widths.setdefault(name, max(int(sizes[0]), 1) if even else 1)
        if width > 1 and (odd := sizes != width).any():
            cause = f"{name} has a step of {sizes[odd][0]} values where others have {width}"
            raise Malformed(steps.start[np.argmax(odd)], cause)
    lengths = np.bincount(steps.owner, sizes, count).astype(np.int64) // width
    return Column.ragged(values.reshape(-1, width) if width > 1 else values, lengths)


def _decode(features: Fields, name: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the values of Feature messages and the number in each, or None if none has a kind."""
    lists = features.renumbered().children(_TEXT, _FLOATS, _INTEGERS)
    if not len(lists):
        return None
    if (other := lists.tag != lists.tag[0]).any():
        raise Malformed(lists.start[np.argmax(other)] - 1, f"{name} changes its type there")
    if lists.tag[0] == _TEXT:
        items = lists.children(tag(1))
        values, sizes = np.array(items.pieces(), object), np.ones(len(items))
    elif lists.tag[0] == _FLOATS:
        items = lists.children(tag(1), tag(1, FIXED32))
        sizes, rest = np.divmod(items.stop - items.start, 4)
        if rest.any():
            raise Malformed(items.start[np.argmax(rest)])
        values = items.packed().view("<f4")
    else:
        items = lists.children(tag(1), tag(1, VARINT))
        values, sizes = items.integers()
    return values, np.bincount(items.owner, sizes, len(features)).astype(np.int64)
