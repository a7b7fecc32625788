"""TensorFlow's Example and SequenceExample messages, as columns."""

from collections.abc import Sequence

import numpy as np

from dataviz.core.column import Column
from dataviz.io.examples import wire

_UNCOMPILED = 500_000  # bytes of numbers that plain Python decodes sooner than numba loads


def parse(
    records: list[bytes], wanted: Sequence[str] | None, widths: dict[str, int], preview: bool
) -> dict[str, Column]:
    """Return the fields of some records. An absent field has length 0.

    `widths` keeps, from chunk to chunk, the number of values in a step of each feature list. The
    `preview` settles those, so it always reads the feature lists.
    """
    data, ends = b"".join(records), np.cumsum(list(map(len, records)))
    entries = (wire.entries if preview else wire.compiled(wire.entries))(data, ends)
    if preview and not len(entries):
        raise wire.Malformed(0, "it has no features, so it is no Example")
    keys = entries[:, 0].copy()
    distinct = set(np.unique_values(keys).tolist())
    columns = {}
    for key in distinct:
        rows = np.flatnonzero(keys == key)
        _, start, stop = entries[rows[0], :3]
        name, is_list = data[start:stop].decode(errors="replace"), key % 2 == 1
        if not 0 < len(name) < 1000 or not name.isprintable() or "\ufffd" in name:
            raise wire.Malformed(start)  # other messages can parse this far
        if is_list and key - 1 in distinct:
            name = f"list:{name}"
        if wanted is not None and name not in wanted and not (preview and is_list):
            continue
        spans = entries.take(rows, axis=0)[:, 3:]
        spans = spans.compress(np.diff(spans[:, 0], append=-1), axis=0)  # a record's last counts
        values, steps = _decode(data, spans, is_list, preview)
        if values is None:
            continue
        sizes = np.diff(steps[:, 2], prepend=0)
        lengths = np.bincount(steps[:, 0], sizes, len(records)).astype(np.int64)
        even = sizes.min() == sizes.max() > 0 and len(steps) > len(spans)
        width = widths.setdefault(name, int(sizes[0]) if even else 1) if is_list else 1
        if width > 1 and (odd := sizes != width).any():
            cause = f"{name} has a step of {sizes[odd][0]} values where others have {width}"
            raise wire.Malformed(steps[odd][0, 1], cause)
        values = values.reshape(-1, width) if width > 1 else values
        columns[name] = Column.ragged(values, lengths // width)
    return dict(sorted(columns.items()))


def _decode(
    data: bytes, spans: np.ndarray, is_list: bool, preview: bool
) -> tuple[np.ndarray | None, np.ndarray]:
    """Return one key's values, or None if they have no kind, and its steps."""
    size = int((spans[:, 2] - spans[:, 1]).sum())
    is_text = not is_list and data.startswith(bytes([wire.BYTES]), spans[0, 1])
    is_plain = preview and (is_text or size < _UNCOMPILED)
    loop = wire.values if is_plain else wire.compiled(wire.values)
    numbers, floats = np.empty(size, np.uint64), np.empty(size, np.uint8)
    kind, steps = loop(data, spans, is_list, numbers, floats)
    if not kind:
        return None, steps
    count = steps[-1, 2]
    if kind == wire.FLOATS:
        return floats[: 4 * count].view("<f4"), steps
    if kind == wire.INTS:
        return numbers[:count].view(np.int64), steps
    texts = [data[start:stop] for start, stop in numbers[: 2 * count].reshape(-1, 2).tolist()]
    return np.array(texts, object), steps
