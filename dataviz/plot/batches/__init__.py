"""Pictures of batches."""

from copy import copy, deepcopy
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from dataviz.batches.captured import as_batch
from dataviz.core.batch import Batch
from dataviz.core.errors import DataError
from dataviz.core.layout import BlockLayout, ContextLayout, Layout, SequenceLayout
from dataviz.loaders.kinds import is_batch
from dataviz.loaders.reading import Reader
from dataviz.plot.batches.block import BlockPicture
from dataviz.plot.batches.context import ContextPicture
from dataviz.plot.batches.parts import BatchPicture
from dataviz.plot.batches.sequence import SequencePicture
from dataviz.plot.static import axes_for, keep_updated

PICTURES: dict[type[Layout], type[BatchPicture]] = {
    ContextLayout: ContextPicture,
    SequenceLayout: SequencePicture,
    BlockLayout: BlockPicture,
}


def batch(batch: Any, *, ax: Axes | None = None, **roles: Any) -> Axes:
    """Draw a batch as an image, with its targets and its padding hatched.

    Ignored taps and targets are cross-hatched, as unlabelled.

    Parameters
    ----------
    batch : Batch, or a batch of any loader
        Raw sound is drawn as log-mel bands.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Targets and colour bar take their room from it.
    **roles
        For a loader's batch, the options of `watch`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import dataviz as dv
    >>> corpus = dv.read_corpus(dv.demo.path("speech/train"))
    >>> dv.plot.batch(dv.ContextBatches(corpus, [-2, 0, 2])[0]).get_xlabel()
    'row'
    """
    if not is_batch(batch):
        raise DataError(
            f"Expected one batch, such as next(iter(loader)), not {type(batch).__name__}."
        )
    if roles or not isinstance(batch, Batch):
        ((rows, _),) = Reader([batch], roles).read(1)
        batch = as_batch(rows)
    picture = PICTURES[type(batch.about)](axes_for(ax, 4.4))
    try:
        return keep_updated(picture, partial(picture.update, _snapshot(batch)))
    except (IndexError, KeyError, TypeError, ValueError) as error:
        if not batch.about.changed:
            raise
        raise DataError(
            f"{batch!r} has not the names, shapes and types that its batcher gives, so it cannot "
            "be drawn. Draw batches.untransformed(index)."
        ) from error


def _snapshot(batch: Batch) -> Batch:
    """Return a copy, since the picture is drawn again later and the user may change the arrays."""
    kept = copy(batch)
    kept.update({name: deepcopy(values) for name, values in batch.items()})
    return kept
