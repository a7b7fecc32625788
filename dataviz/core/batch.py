"""A batch: named arrays that know where their rows came from."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from dataviz.core.errors import DataError
from dataviz.core.layout import Layout

if TYPE_CHECKING:
    import pandas as pd


class Batch[L: Layout](dict[str, Any]):
    """A dict of arrays that belong to the caller.

    Attributes
    ----------
    about : Layout
        What a picture needs to know: the kind of batch, its axes and its class names.

    Examples
    --------
    >>> import dataviz as dv
    >>> corpus = dv.read_corpus(dv.demo.path("speech/train"))
    >>> batch = dv.SequenceBatches(corpus, 4, chunk=100)[0]
    >>> batch["inputs"].shape
    (4, 100, 40)
    >>> batch.source["frame"].tolist()  # where each row starts in its recording
    [0, 100, 200, 300]
    """

    def __init__(
        self,
        arrays: Mapping[str, Any],
        trace: Callable[[], dict[str, Any]],
        about: L,
    ) -> None:
        super().__init__(arrays)
        self.trace = trace  # gives the columns of `source`
        self.about = about

    @cached_property
    def source(self) -> pd.DataFrame:
        """A table that traces each row to its place in the data, if a transform lets it be known."""
        import pandas as pd

        return pd.DataFrame(self.trace())

    @property
    def traceable(self) -> bool:
        """Whether `source` is known. After a transform it may not be."""
        try:
            self.trace()
        except DataError:
            return False
        return True

    def __copy__(self) -> Batch:
        return Batch(self, self.trace, self.about)

    def __reduce__(self) -> tuple[Any, ...]:
        # Tracing now keeps the batcher out of what a worker process sends back.
        try:
            trace: Callable[[], Any] = partial(dict, self.trace())
        except DataError as error:
            trace = partial(_refuse, str(error))
        return Batch, (dict(self), trace, self.about)

    def __repr__(self) -> str:
        shapes = (
            f"{name} {tuple(value.shape)} {value.dtype}" if hasattr(value, "shape") else name
            for name, value in self.items()
        )
        return f"<Batch: {' · '.join(shapes)}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


def _refuse(message: str) -> None:
    raise DataError(message)
