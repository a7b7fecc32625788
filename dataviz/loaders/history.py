"""A loader that is read a batch at a time, on request, with a bounded history for stepping back."""

import time
from collections.abc import Mapping
from typing import Any

from cachetools import FIFOCache

from dataviz.loaders.kinds import is_batch
from dataviz.loaders.reading import Reader, recorded
from dataviz.loaders.record import Place, Record
from dataviz.loaders.rows import Rows

_BYTES = 200_000_000
_EPOCHS = 2  # that an audit takes


class History:
    """The batches of a loader that can be shown. One that `watch` has recorded is not read again."""

    def __init__(self, loader: Any, options: Mapping[str, Any]) -> None:
        self._recent: FIFOCache[Place, Rows] = FIFOCache(
            _BYTES, lambda rows: min(rows.inputs.nbytes + 2000, _BYTES)
        )
        self.position: Place = (0, -1)  # of the last batch that was read
        record = recorded(loader, options)
        self.is_open = record is None  # whether there may be more to read
        if record is None:
            reader = Reader(loader, options)
            record, self._batches, self.total = (
                reader.record,
                reader.read(10**9),
                reader.total(_EPOCHS),
            )
        self.record: Record = record
        self.read()
        self.is_open &= not is_batch(loader)
        self.place, self.rows = next(iter(self.kept.items()))  # the batch on screen

    def go_to(self, wanted: Place, seconds: float) -> None:
        """Read up to a batch for at most so long, and show it or else the nearest that is kept."""
        until = time.monotonic() + seconds
        while self.is_open and self.position < wanted and time.monotonic() < until:
            self.read()
        kept = self.kept
        places = [place for place in kept if place[0] == wanted[0]] or list(kept)
        before = [place for place in places if place <= wanted]
        after = [place for place in places if place >= wanted]
        self.place = after[0] if after and (wanted >= self.place or not before) else before[-1]
        self.rows = kept[self.place]

    @property
    def kept(self) -> dict[Place, Rows]:
        """The batches that can be shown, in order."""
        return dict(sorted((self.record.kept | dict(self._recent)).items()))

    @property
    def is_audited(self) -> bool:
        """Whether all has been read that an audit takes."""
        passes = self.record.passes
        return (
            not self.is_open
            or len(passes) > _EPOCHS
            or (len(passes) == _EPOCHS and passes[-1].is_whole)
        )

    def read(self) -> None:
        """Read the next batch, if there is one."""
        if not self.is_open:
            return
        self.is_open = False  # and so it stays, if the loader fails or ends
        for rows, contents in self._batches:
            self.position = len(self.record.passes) - 1, self.record.passes[-1].batches - 1
            self._recent[self.position] = rows.kept(contents)
            self.is_open = True
            break
