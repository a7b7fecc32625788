"""TensorFlow's Example and SequenceExample messages, as columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from dataviz.core.column import Column
from dataviz.io.examples import wire
from dataviz.io.examples.wire import Fields, Malformed, tag

_TEXT, _FLOATS, _INTEGERS = tag(1), tag(2), tag(3)


def parse(
    buffer: bytes,
    start: np.ndarray,
    stop: np.ndarray,
    wanted: Sequence[str] | None,
    widths: dict[str, int],
) -> dict[str, Column]:
    """Return the fields of the records in these ranges. An absent field has length 0.

    `widths` keeps, from chunk to chunk, the number of values in a step of each feature list.
    """
    data, columns = np.frombuffer(buffer, np.uint8), {}
    top = wire.fields(data, start, stop).require(tag(1), tag(2))
    context: set[str] = set()
    for is_list in (False, True):
        for name, entries in _entries(data, top.where(top.tag == tag(1 + is_list)), wanted):
            name = f"list:{name}" if is_list and name in context else name
            context.add(name)
            if wanted is not None and name not in wanted:
                continue
            steps = _children(data, entries).require(tag(1)) if is_list else entries
            if (decoded := _decode(buffer, data, steps, name)) is None:
                continue
            values, sizes = decoded
            lengths = np.bincount(steps.owner, sizes, len(start)).astype(np.int64)
            if is_list:
                even = sizes.min() == sizes.max() and len(steps.owner) > len(entries.owner)
                width = widths.setdefault(name, max(int(sizes[0]), 1) if even else 1)
                if width > 1 and (odd := sizes != width).any():
                    cause = f"{name} has a step of {sizes[odd][0]} values where others have {width}"
                    raise Malformed(steps.start[np.argmax(odd)], cause)
                values, lengths = (
                    values.reshape(-1, width) if width > 1 else values,
                    lengths // width,
                )
            columns[name] = Column.ragged(values, lengths)
    return dict(sorted(columns.items()))


def _children(data: np.ndarray, parents: Fields) -> Fields:
    """Return the fields of some fields, each still owned by its record."""
    found = wire.fields(data, parents.start, parents.stop)
    return found._replace(owner=parents.owner[found.owner])


def _entries(
    data: np.ndarray, maps: Fields, wanted: Sequence[str] | None
) -> Iterator[tuple[str, Fields]]:
    """Yield each wanted key of the records' maps, with its value in each record that has it."""
    if not len(maps.owner):
        return
    entries = _children(data, maps).require(tag(1))
    parts = wire.fields(data, entries.start, entries.stop).require(tag(1), tag(2))
    keys, values = parts.where(parts.tag == tag(1)), parts.where(parts.tag == tag(2))
    sizes = keys.stop - keys.start
    if (
        not np.array_equal(keys.owner, np.arange(len(entries.owner)))
        or not 0 < sizes.min(initial=1) <= sizes.max(initial=1) < 1000
    ):
        raise Malformed(entries.start[0])
    names = None if wanted is None else {name.removeprefix("list:").encode() for name in wanted}
    for size in set(map(len, names) if names is not None else np.unique(sizes).tolist()):
        same = (sizes == size).nonzero()[0]  # keys of one length compare as fixed-width strings
        texts = data[keys.start[same, None] + np.arange(size)].view(f"S{size}")[:, 0]
        for text in (
            np.unique(texts).tolist() if names is None else (n for n in names if len(n) == size)
        ):
            chosen = np.zeros(len(sizes), bool)
            chosen[same[texts == text]] = True
            name = text.decode(errors="replace")
            if not name.isprintable() or "\ufffd" in name:  # other messages can parse this far
                raise Malformed(keys.start[np.argmax(chosen)])
            own = values.where(chosen[values.owner])
            own = own._replace(owner=entries.owner[own.owner])
            if len(own.owner):  # of a repeated key, the last counts
                yield name, own.where(np.append(own.owner[1:] != own.owner[:-1], True))


def _decode(
    buffer: bytes, data: np.ndarray, features: Fields, name: str
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the values of Feature messages and the number in each, or None if none has a kind."""
    lists = wire.fields(data, features.start, features.stop).require(_TEXT, _FLOATS, _INTEGERS)
    if not len(lists.tag):
        return None
    if (other := lists.tag != lists.tag[0]).any():
        raise Malformed(lists.start[np.argmax(other)] - 1, f"{name} changes its type there")
    items = _children(data, lists)
    if lists.tag[0] == _TEXT:
        values = np.array(wire.pieces(buffer, items.require(tag(1))), object)
        sizes = np.ones(len(values))
    elif lists.tag[0] == _FLOATS:
        sizes, rest = np.divmod(items.require(tag(1), tag(1, wire.FIXED32)).stop - items.start, 4)
        if rest.any():
            raise Malformed(items.start[np.argmax(rest)])
        values = wire.packed(buffer, items).view("<f4")
    else:
        values, sizes = wire.integers(buffer, items.require(tag(1), tag(1, wire.VARINT)))
    return values, np.bincount(items.owner, sizes, len(features.owner)).astype(np.int64)
