"""Pictures of batches."""

from matplotlib.axes import Axes

from dataviz.core.batch import Batch
from dataviz.core.errors import DataError
from dataviz.core.layout import BlockLayout, ContextLayout, Layout, SequenceLayout
from dataviz.plot.batches.block import BlockPicture
from dataviz.plot.batches.context import ContextPicture
from dataviz.plot.batches.parts import BatchPicture
from dataviz.plot.batches.sequence import SequencePicture
from dataviz.plot.picture import axes_for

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
    """
    if not isinstance(batch, Batch):
        raise DataError(f"Expected one Batch, such as batches[0], not {type(batch).__name__}.")
    picture = PICTURES[type(batch.about)](axes_for(ax, 4.4))
    try:
        picture.update(batch)
    except (IndexError, KeyError, TypeError, ValueError) as error:
        if not batch.about.changed:
            raise
        raise DataError(
            f"{batch!r} has not the names, shapes and types that its batcher gives, so it cannot "
            "be drawn. Draw batches.untransformed(index)."
        ) from error
    return picture.ax
