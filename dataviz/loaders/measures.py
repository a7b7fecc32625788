"""The few numbers that are kept of each row."""

import numpy as np
from xxhash import xxh3_64_intdigest as digest

from dataviz.loaders import shapes
from dataviz.loaders.rows import UNTRACED, Rows

_PROBES = 12  # steps at which a band has to be constant, to count as masked
ROW = np.dtype(
    [
        ("epoch", "i4"),
        ("batch", "i4"),
        ("row", "i4"),
        ("rank", "i2"),  # which of several merged records it came from
        ("key", "u8"),  # a hash of its inputs without the padding
        ("label_key", "u4"),  # and of its targets
        ("length", "i4"),
        ("width", "i4"),  # of its batch
        ("seen", "i4"),  # its steps before a constant tail
        ("claimed", "i4"),  # where its length or its mask says that it stops, or -1
        ("mean", "f4"),  # NaN if any of its values is not finite, in the padding or the targets too
        ("std", "f4"),
        ("padded_mean", "f4"),  # with the padding
        ("padded_std", "f4"),
        ("motion", "f4"),  # how much its level varies in time; for samples, the peak
        ("bands", "u4"),  # a hash of the bands that are masked, or 0
        ("times", "u4"),  # and of the steps
        ("masked", "f2"),  # the share of it that these cover
        ("label", "i4"),  # its class, or that of its middle; negative if it has none
        ("plain", "?"),  # whether another row may equal it by chance
        ("labelled", "i4"),  # the steps up to its last label in time, or -1
        ("recording", "i4"),  # of the source, or -1 if it is untraced
        ("start", "f4"),  # there; either may lie beyond the recording, if the row was padded
        ("end", "f4"),
        ("silence", "f4"),
    ]
)


def traced_rows(table: np.ndarray) -> np.ndarray:
    """Return those ROWs that have a place in the source."""
    return table[table["recording"] >= 0]


@np.errstate(all="ignore")  # non-finite values are a finding of their own
def measure(rows: Rows) -> np.ndarray:
    """Return a ROW for each row of a batch."""
    found = np.zeros(len(rows), ROW)
    starts, stops = rows.extent
    found["row"], found["width"], found["seen"] = np.arange(len(rows)), rows.width, rows.seen
    found["length"] = stops - starts
    found["claimed"] = -1 if rows.claimed is None else rows.claimed[1]
    found["key"] = [digest(np.ascontiguousarray(rows.values(row)).data) for row in range(len(rows))]
    for name, values in zip(UNTRACED._fields, np.transpose(rows.places or [UNTRACED]), strict=True):
        found[name] = values
    _levels(rows, found)
    if rows.roles.kind == "features" and min(rows.inputs.shape[1:]) >= _PROBES:
        _masks(rows, found)
    _labels(rows, found)
    # Silence recurs, and so do short texts and a few whole numbers.
    is_short = found["length"] * rows.inputs.shape[2] < (8 if rows.inputs.dtype.kind == "f" else 16)
    found["plain"] = is_short | (rows.seen == 0) | (found["std"] == 0)
    return found


def _levels(rows: Rows, found: np.ndarray) -> None:
    inputs, level = (x.astype(np.float32, copy=False) for x in (rows.inputs, rows.level))
    power = np.einsum("btd,btd->bt", inputs, inputs) / np.float32(inputs.shape[2])

    def mean(values: np.ndarray) -> np.ndarray:
        return np.einsum("bt,bt->b", values, rows.real, dtype=float) / np.maximum(
            found["length"], 1
        )

    centre, padded = mean(level), level.mean(axis=1, dtype=float)
    found["mean"], found["std"] = (
        centre + 0 * padded,
        np.sqrt(np.maximum(mean(power) - centre**2, 0)),
    )
    found["padded_mean"] = padded
    found["padded_std"] = np.sqrt(np.maximum(power.mean(axis=1, dtype=float) - padded**2, 0))
    if rows.roles.kind == "samples":
        found["motion"] = np.sqrt(power.max(axis=1))
    else:
        found["motion"] = np.sqrt(np.maximum(mean(level * level) - centre**2, 0))


def _masks(rows: Rows, found: np.ndarray) -> None:
    """Find steps that repeat and bands that are constant. At the floor, they are just silence."""
    level, (starts, stops) = rows.level, rows.extent
    floor = np.where(rows.real, level, np.inf).min(axis=1, keepdims=True)
    times = (level[:, 1:] == level[:, :-1]) & rows.real[:, 1:] & (level[:, 1:] > floor)
    places = starts[:, None] + (np.arange(_PROBES) + 0.5) / _PROBES * (stops - starts)[:, None]
    at = np.arange(len(rows))[:, None], np.minimum(places.astype(int), rows.width - 2)
    probes = rows.inputs[at]
    # The median stands for a band's value, since a few probes may lie in masked steps.
    ordered = np.sort(probes, axis=1)
    value = ordered[:, _PROBES // 2]
    in_masked_steps = times[at] | times[at[0], np.maximum(at[1] - 1, 0)]
    bands = ((probes == value[:, None]) | in_masked_steps[..., None]).all(axis=1)
    bands &= (value == 0) | (value > ordered[:, 0].min(axis=1, keepdims=True))
    # A mask has one value. A floor has another in each band once it is normalized, or reaches the top.
    alike = value[:, 1:] == value[:, :-1]
    bands &= (value == 0) | np.pad(alike, ((0, 0), (1, 0))) | np.pad(alike, ((0, 0), (0, 1)))
    bands &= ~np.logical_and.accumulate(bands[:, ::-1], axis=1)[:, ::-1]
    bands &= (stops - starts >= _PROBES)[:, None]
    for name, marks in (("bands", bands), ("times", times)):
        found[name] = marks @ _salts(marks.shape[1])
    found["masked"] = bands.mean(axis=1) + times.sum(axis=1) / np.maximum(found["length"], 1)


def _salts(count: int) -> np.ndarray:
    """Return a number for each place, such that sums over other places differ."""
    places = np.arange(1, count + 1, dtype=np.uint32) * np.uint32(2654435761)
    return (places ^ places >> 15) * np.uint32(2246822519)


def _labels(rows: Rows, found: np.ndarray) -> None:
    found["label"] = found["labelled"] = -1
    targets, kind = rows.targets, rows.roles.labels
    if targets is None or not targets.size:
        return
    starts, stops = rows.extent
    firsts, lasts = np.zeros(len(rows), int), np.full(len(rows), targets[0].size)
    if kind == "value":
        found["mean"] += 0 * targets.reshape(len(rows), -1).sum(axis=1)
    if kind == "clip":
        found["label"] = targets
    elif kind == "frame":
        firsts, lasts = starts // rows.roles.stride, stops // rows.roles.stride
        middles = np.minimum((firsts + lasts) // 2, targets.shape[1] - 1)
        found["label"] = targets[np.arange(len(rows)), middles]
        lasts = np.maximum(lasts - shapes.SLACK, firsts + 1)  # conventions differ on the last few
        has = targets >= 0
        found["labelled"] = (
            (has.shape[1] - has[:, ::-1].argmax(axis=1)) * has.any(axis=1) * rows.roles.stride
        )
    elif targets.ndim > 1:  # without the padding, which depends on the other rows
        tails, ends = shapes.repeats(targets), targets[:, -1].reshape(len(rows), -1)[:, 0]
        is_padded = (tails > 1) | (ends <= 0) | np.isin(ends, ends[tails > 1])
        lasts = (targets.shape[1] - tails * is_padded) * targets[0, 0].size
    flat = np.ascontiguousarray(targets).reshape(len(rows), -1)
    found["label_key"] = [
        digest(flat[row, first:last].data) & 0xFFFFFFFF
        for row, (first, last) in enumerate(zip(firsts.tolist(), lasts.tolist(), strict=True))
    ]
