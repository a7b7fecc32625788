"""Pictures of batches."""

from copy import copy, deepcopy
from functools import partial

from matplotlib.axes import Axes

from dataviz.core.batch import Batch
from dataviz.core.errors import DataError
from dataviz.core.layout import BlockLayout, ContextLayout, Layout, SequenceLayout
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


def batch(batch: Batch, *, ax: Axes | None = None) -> Axes:
    """Draw a batch as an image, with its targets alongside and its padding hatched.

    Ignored taps and targets are cross-hatched, as unlabelled.

    Parameters
    ----------
    batch : Batch
        From any batcher.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Targets and colour bar take their room from it.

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
    if not isinstance(batch, Batch):
        raise DataError(f"Expected one Batch, such as batches[0], not {type(batch).__name__}.")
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
