"""What the arrays of a batch mean. The kind of layout picks the picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_HEAVY = ("vocabulary", "ids")  # as large as the data set, and only for reading out


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """What holds for any kind of batch.

    Attributes
    ----------
    classes : tuple of str
        The name of each class number in the targets, if they are classes.
    one_hot, normalized : bool
        Whether the targets are one-hot, and whether the inputs went through a normalizer.
    multi_hot : bool
        Whether one-hot targets may have several classes at once.
    clips : bool
        Whether the classes are those of whole clips, so that class 0 is no background.
    unit : str
        That of the raw inputs.
    ignored : ndarray or None
        Where a mask is false for want of a label, and not for padding.
    changed : bool
        Whether a function of the user's has had the batch, so that the rest may no longer hold.
    """

    classes: tuple[str, ...] = ()
    one_hot: bool = False
    multi_hot: bool = False
    clips: bool = False
    normalized: bool = False
    unit: str = ""
    ignored: np.ndarray | None = None
    changed: bool = False

    def __getstate__(self) -> dict[str, Any]:
        # A worker process sends a layout with every batch.
        return {name: value for name, value in vars(self).items() if name not in _HEAVY}


@dataclass(frozen=True, eq=False, kw_only=True)
class ContextLayout(Layout):
    """Each row of ``inputs`` holds the frames at `offsets` from a centre frame."""

    offsets: tuple[int, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class SequenceLayout(Layout):
    """Each row of ``inputs`` is a padded sequence, and ``mask`` is (rows, time).

    Attributes
    ----------
    axes, target_axes : {"time_first", "time_last", "flat"}
    aligned : bool
        Whether there is a target for each step of the inputs.
    word_ids, unknown : int
        How many ids there are, if the inputs are words, and the id of an unknown word.
    vocabulary : tuple of str or None
    step : str
        What a place along a row is called.
    """

    axes: str = "time_first"
    target_axes: str = "time_first"
    aligned: bool = False
    word_ids: int = 0
    unknown: int = 1
    vocabulary: tuple[str, ...] | None = None
    step: str = "step"


@dataclass(frozen=True, eq=False, kw_only=True)
class BlockLayout(Layout):
    """A block of a rating matrix.

    Attributes
    ----------
    split : str
        Where the targets come from.
    range : (float, float)
        The ratings that the targets -1 and 1 stand for.
    members, ids : (ndarray, ndarray) or None
        The matrix rows and columns of the block, and the id of every row and column.
    """

    split: str
    range: tuple[float, float]
    members: tuple[np.ndarray, np.ndarray] | None = None
    ids: tuple[np.ndarray, np.ndarray] | None = None
