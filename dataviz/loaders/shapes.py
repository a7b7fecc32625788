"""What the shapes and the values of a batch's arrays say of each other."""

import math

import numpy as np

FEWEST_SAMPLES = 2000  # a shorter row of numbers is not taken for sound
SLACK = 3  # steps by which framing conventions differ
_BANDS = {12, 13, 20, 23, 24, 26, 32, 39, 40, 60, 64, 80, 81, 120, 128}  # the usual numbers
_BANDS |= {129, 161, 201, 256, 257, 513, 768, 1025}


def time_first(values: np.ndarray, layout: str) -> np.ndarray:
    """Return inputs as (rows, time, dims). Channels count as more dimensions."""
    if layout == "flat" or values.ndim == 1:
        return values.reshape(len(values), 1, math.prod(values.shape[1:]))
    if layout == "time_major":
        values = values.swapaxes(0, 1)
    else:
        values = np.moveaxis(values, _time_axis(values, layout), 1)
    return values.reshape(*values.shape[:2], math.prod(values.shape[2:]))


def _time_axis(values: np.ndarray, layout: str) -> int:
    """Return the axis of time. One of a few channels does not count as the first or the last."""
    axes = list(range(1, values.ndim))
    if len(axes) > 2:
        axes.remove(1 if values.shape[1] <= values.shape[-1] else axes[-1])
    return axes[-1] if layout == "time_last" else axes[0]


def rows_first(array: np.ndarray, rows: int, layout: str) -> np.ndarray:
    """Return an array beside the inputs with its rows first."""
    is_turned = layout == "time_major" and array.ndim > 1 and len(array) != rows
    return array.swapaxes(0, 1) if is_turned and array.shape[1] == rows else array


def padded_steps(values: np.ndarray) -> int:
    """Return how many steps lie in constant tails, if these are (rows, time, ...)."""
    tails = repeats(values)
    is_flat = values[:, -1].reshape(len(values), -1).std(axis=1) == 0 if values.ndim > 2 else False
    return int(tails[(tails > 1) | is_flat].sum())


def repeats(steps: np.ndarray) -> np.ndarray:
    """Return how many of each row's last steps are the same as its very last, which is among them."""
    same = steps[:, ::-1] == steps[:, -1:]
    same = same.reshape(*same.shape[:2], -1).all(axis=2)
    return np.where(same.all(axis=1), steps.shape[1], same.argmin(axis=1))


def _before_tail(values: np.ndarray, axis: int) -> np.ndarray:
    """Return each row's length along an axis, if a constant tail is padding."""
    tail = repeats(np.moveaxis(values, axis, 1))
    return values.shape[axis] - np.where(tail > 1, tail, 0)


def is_binary(array: np.ndarray) -> bool:
    """Whether an array holds only 0 and 1."""
    return bool(((array == 0) | (array == 1)).all())


def are_shares(array: np.ndarray) -> bool:
    """Whether an array holds only 0 and 1, or shares of classes."""
    return is_binary(array) or (array.min() >= 0 and np.allclose(array.sum(axis=-1), 1, atol=1e-3))


def steps_of(mask: np.ndarray, steps: int | None = None) -> np.ndarray:
    """Return a mask as (rows, time), though it may be repeated for each dimension."""
    while mask.ndim > 2:
        is_last = mask.shape[-1] == steps or (
            mask.shape[1] != steps and (mask == mask[:, :1]).all()
        )
        mask = mask[:, 0] if is_last else mask[..., 0]
    return mask


def lies_along(array: np.ndarray, inputs: np.ndarray) -> bool:
    """Whether an array has about as many steps as some axis of the inputs."""
    return any(abs(max(array.shape[1:]) - size) <= SLACK for size in inputs.shape if size > 1)


def is_mask(array: np.ndarray, inputs: np.ndarray) -> bool:
    """Whether an array marks one end of each row of the inputs."""
    if array.ndim < 2 or not array.size or not lies_along(array, inputs) or not is_binary(array):
        return False
    marks = steps_of(array)
    if array.ndim > 2 and not any((array == array.take([0], axis)).all() for axis in (1, -1)):
        return False  # its dimensions differ
    changes = np.count_nonzero(marks[:, 1:] != marks[:, :-1], axis=1)
    if changes.max() > 1 or (marks.shape[1] == 2 and inputs.ndim == 2):
        return False
    if array.dtype == bool and (marks[:, 0] == marks[0, 0]).all() and changes.min() == 0:
        return True
    if array.dtype.kind == "f" and marks.all():
        return True
    # Two classes may look like a mask for a whole batch, so the inputs have to bear it out.
    axes = [k for k in range(1, inputs.ndim) if abs(inputs.shape[k] - marks.shape[1]) <= SLACK]
    return any(
        _marks_tails(marks[:, ::direction], np.moveaxis(inputs, axis, 1)[:, ::direction])
        for axis in axes
        for direction in (1, -1)
    )


def _marks_tails(marks: np.ndarray, steps: np.ndarray) -> bool:
    """Whether marks change where constant tails begin. Beside many tails, all ones are a mask too."""
    tails = steps.shape[1] - _before_tail(steps, 1)
    if marks.all() or len(marks) != len(steps):
        return bool(np.mean(tails > 0) >= 0.5)
    marked = repeats(marks) % marks.shape[1]
    return bool(marked.any() and tails.any() and np.mean(np.abs(marked - tails) <= 2 * SLACK) > 0.9)


def are_lengths(array: np.ndarray, inputs: np.ndarray) -> bool:
    """Whether a number for each row is its length: in steps, as a share, or in another unit."""
    if array.size != len(array) or not array.size or array.min() <= 0:
        return False
    lengths, by_rows = array.ravel(), rows_first(inputs, len(array), "time_major")
    if lengths.dtype.kind == "f" and (lengths % 1).any():
        return bool(lengths.max() == 1)
    if len(by_rows) != len(lengths):
        return False
    for axis, size in enumerate(by_rows.shape[1:], 1):
        seen = _before_tail(by_rows, axis)
        if lengths.dtype.kind == "f" and (lengths == 1).all():
            return not padded_steps(by_rows)
        if lengths.max() == size > 1:
            return True
        if (seen < size).any() and size > 1:
            unit = max(round(lengths.max() / max(seen.max(), 1)), 1)
            if np.median(np.abs(lengths / unit - seen)) <= (
                SLACK if size > 50 else 1
            ) + 0.01 * size * (unit > 1):
                return True
    return False


def layouts(
    inputs: np.ndarray,
    mask: np.ndarray | None,
    lengths: np.ndarray | None,
    targets: np.ndarray | None,
    is_sound: bool,
) -> list[str]:
    """Return the layouts that fit, after the first evidence that tells them apart."""
    if inputs.ndim == 2:
        return _layouts_of_table(
            inputs, mask is not None or lengths is not None or is_sound, targets
        )
    axes = {layout: _time_axis(inputs, layout) for layout in ("time_first", "time_last")}
    sizes = {layout: inputs.shape[axis] for layout, axis in axes.items()}
    widths = [] if mask is None else [steps_of(mask).shape[1]]
    if targets is not None and targets.ndim == 2 and not _is_one_hot(targets):
        widths.append(targets.shape[1])
    longest = 0 if lengths is None else lengths.max()
    tails = {
        k: np.mean((seen := _before_tail(inputs, a)) < sizes[k]) * (len(set(seen)) > 1)
        for k, a in axes.items()
    }
    other = dict(zip(sizes, reversed(sizes.values()), strict=True))
    tests = [
        lambda k: other[k] <= 2 < sizes[k],  # channels of sound
        lambda k: any(abs(width - sizes[k]) <= SLACK for width in widths),
        lambda k: longest == sizes[k],
        lambda k: other[k] < longest <= sizes[k],
        lambda k: other[k] in _BANDS and sizes[k] not in _BANDS and sizes[k] >= 1.5 * other[k],
        lambda k: tails[k] >= 0.5,
        lambda k: (
            inputs.ndim == 4
            and k == "time_last"
            and other[k] in (40, 64, 80, 128)
            and other[k] < sizes[k] != 257
        ),
    ]
    for test in tests:
        if len(fitting := [layout for layout in axes if test(layout)]) == 1:
            return fitting
    return list(axes)


def _layouts_of_table(inputs: np.ndarray, has_time: bool, targets: np.ndarray | None) -> list[str]:
    """Tell a sequence of samples or tokens from a flat row of features."""
    width = inputs.shape[1]
    if (
        has_time
        or inputs.dtype.kind != "f"
        or (targets is not None and targets.shape == inputs.shape)
    ):
        return ["time_first"]
    if width < FEWEST_SAMPLES:
        return ["flat"]
    is_sound = (
        np.abs(inputs).max() <= 1 or width % 1000 == 0 or len(set(_before_tail(inputs, 1))) > 2
    )
    if is_sound:
        return ["time_first"]
    return ["flat"] if targets is not None and _is_one_hot(targets) else ["time_first", "flat"]


def _is_one_hot(targets: np.ndarray) -> bool:
    return targets.ndim == 2 and is_binary(targets) and bool((targets.sum(axis=1) == 1).all())


def class_numbers(targets: np.ndarray, steps: int) -> np.ndarray:
    """Return targets as (rows,) or (rows, time), with one-hot ones as numbers and -1 for none."""
    targets = targets.reshape(len(targets), *(size for size in targets.shape[1:] if size > 1))
    if targets.ndim == 3:
        targets = (
            targets.swapaxes(1, 2)
            if abs(targets.shape[2] - steps) < abs(targets.shape[1] - steps)
            else targets
        )
        return np.where(targets.any(axis=2), targets.argmax(axis=2), -1)
    return targets


def kind_of_labels(targets: np.ndarray, steps: int, inputs: str) -> tuple[str, int]:
    """Return "clip", "frame", "token" or "value", and the steps of the inputs for each label."""
    if not targets.size or targets.ndim > 3 or (targets % 1 != 0).any():
        is_soft = targets.ndim == 2 and targets.shape[1] > 1 and are_shares(targets)
        return "clip" if is_soft else "value", 1
    if targets.size == len(targets) or (_is_one_hot(targets) and targets.shape[1] != steps):
        return "clip", 1
    if steps == 1 or (targets.ndim == 3 and 1 not in targets.shape[1:] and not is_binary(targets)):
        return "value", 1
    numbers = class_numbers(targets, steps)
    width = numbers.shape[1]
    if abs(width - steps) <= (0 if inputs == "tokens" else SLACK):
        return "frame", 1
    # A label for every so many steps holds for a while, unlike a word.
    start = numbers[:, : max(int(_before_tail(numbers, 1).max()) // 4, 2)]
    holds = is_binary(numbers[numbers >= 0]) or np.mean(start[:, 1:] == start[:, :-1]) > 0.5
    if inputs == "tokens" or steps < width or not holds:
        return "token", 1
    strides = range(-(-steps // (width + SLACK)), steps // max(width - SLACK, 1) + 1)
    if width <= 12 or not strides:
        return "value", 1
    return "frame", max(
        strides, key=lambda stride: (math.gcd(stride, 6400), -abs(steps / stride - width))
    )
