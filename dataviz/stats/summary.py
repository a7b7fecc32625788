"""One streamed pass over a data set."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from dataviz.core.classes import IGNORED
from dataviz.core.column import Column
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, one_of, warn
from dataviz.core.examples import Examples
from dataviz.core.normalizer import Normalizer
from dataviz.core.pieces import Piece, as_steps, ignored_targets, joined, tasks
from dataviz.core.ratings import Ratings
from dataviz.core.signals import floats
from dataviz.core.wording import listing
from dataviz.core.work import progress, run
from dataviz.loaders.reading import Reader
from dataviz.loaders.rows import Rows
from dataviz.stats.field import FieldSummary, Tally
from dataviz.stats.groups import GROUPINGS, GroupNormalizers

if TYPE_CHECKING:
    import pandas as pd

MAX_CLASSES = 64  # each class costs a histogram for every dimension


class Summary(Mapping[str, FieldSummary]):
    """The statistics of each field: ``summary["features"].mean``.

    It comes from `summarize`. A field has ``count``, ``mean``, ``std`` (of the population), ``min``,
    ``max``, ``histogram(dim)``, ``by_class``, ``constant`` and ``non_finite``.

    Examples
    --------
    >>> import dataviz as dv
    >>> first = dv.summarize(dv.Corpus.from_arrays([[[1.0], [3.0]]]))
    >>> second = dv.summarize(dv.Corpus.from_arrays([[[5.0], [7.0]]]))
    >>> first.merge(second)["features"].mean.tolist()
    [4.0]
    """

    def __init__(self, fields: Mapping[str, FieldSummary]) -> None:
        self._fields = dict(fields)

    def __getitem__(self, name: str) -> FieldSummary:
        if name not in self._fields:
            raise KeyError(f"There is no field {name!r}. There is {listing(self, 20)}.")
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def merge(self, other: Summary) -> Summary:
        """Return the summary of both bodies of data together."""
        fields = dict(self)
        for name, field in other.items():
            if name in fields and fields[name].dims != field.dims:
                raise DataError(f"{name} has {fields[name].dims} dims here and {field.dims} there.")
            fields[name] = fields[name].merge(field) if name in fields else field
        return Summary(fields)

    def floats(self) -> Summary:
        """Return the fields that are not stored as integers, which are most often ids or counts."""
        return Summary({name: field for name, field in self.items() if not field.integral})

    def normalizer(self) -> Normalizer:
        """Return the normalizer that gives this data mean 0 and std 1.

        A constant dimension gets a std of 1, so that other code can divide by it too.
        """
        # Targets may all be ignored, as in a test set, and the inputs still be of use.
        fields = {name: f for name, f in self.items() if f.count or name != "targets"}
        if empty := [name for name, field in fields.items() if np.isnan(field.mean).any()]:
            raise DataError(f"{empty[0]} has a dimension with no finite value to take a mean of.")
        return Normalizer.join(
            Normalizer(field.mean, np.where(field.std > 0, field.std, 1), name)
            for name, field in fields.items()
        )

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each dimension of each field."""
        import pandas as pd

        columns = ("count", "mean", "std", "min", "max", "non_finite")
        frames = [
            pd.DataFrame(
                {"field": name, "dim": range(f.dims)} | {c: getattr(f, c) for c in columns}
            )
            for name, f in self.items()
        ]
        return pd.concat(frames, ignore_index=True)

    def __repr__(self) -> str:
        lines = (f"{name}: {' · '.join(f.facts() + f.notes)}" for name, f in self.items())
        return "\n  ".join(["<Summary>", *lines])


def summarize(
    data: Any,
    *,
    fields: Iterable[str] | None = None,
    normalizer: str | None = None,
    executor: Executor | None = None,
    limit: int | None = None,
    **roles: Any,
) -> Summary:
    """Take each dimension's count, mean, std, range and histogram, overall and by class.

    Frames with a negative label are left out, as are ignored targets (see `SequenceBatches`) and
    the steps that they belong to. Wholly unlabelled recordings and examples count, under no class.

    Parameters
    ----------
    data : Corpus, Examples, Ratings, loader or batch
        A corpus has the field ``"features"``, and ratings have ``"ratings"``, of which only the
        training split counts. Of a loader one epoch is read, and its ``"inputs"`` and
        ``"targets"`` are taken as they are fed, without the padding.
        Statistics by class are kept for up to 64 classes.
    fields : list of str, optional
        By default all numeric fields.
    normalizer : {"recording", "speaker"}, optional
        Summarize a corpus as a batcher with this normalizer feeds it. This runs on threads.
    executor : concurrent.futures.Executor, optional
        Where the work runs; by default on threads. The result does not depend on it.
    limit : int, optional
        The most batches to read of a loader: by default all, or 1,000 if it has no length.
    **roles
        For a loader, the options of `watch`.

    Returns
    -------
    Summary

    Examples
    --------
    >>> summarize(Corpus.from_arrays([[[1.0], [3.0]]]))["features"].std.tolist()
    [1.0]
    """
    names = [fields] if isinstance(fields, str) else None if fields is None else list(fields)
    if normalizer is not None and not (isinstance(data, Corpus) and executor is None):
        raise DataError("normalizer= is for a Corpus, and takes no executor=.")
    if not isinstance(data, Corpus | Examples | Ratings):
        reader = Reader(data, roles, limit)
        batches = progress(reader.read(1), max(reader.total(1), 1), "Summarizing")
        summary = summarize_rows(rows for rows, _ in batches)
        if not reader.record.passes[0].is_whole and limit is None:
            warn([Finding("incomplete", "warning", "", reader.record.notes[-1])])
        return Summary(
            {name: summary[one_of("fields", name, summary)] for name in names or summary}
        )
    if roles or limit is not None:
        raise DataError(
            f"{min(roles, default='limit')}= is for loaders, not for {type(data).__name__}."
        )
    if isinstance(data, Examples):
        return _of_examples(data, names, executor)
    for name in names or ():
        one_of("fields", name, ["features" if isinstance(data, Corpus) else "ratings"])
    if isinstance(data, Ratings):
        return Summary({"ratings": _of_column(Column(data.values[data.among()]), "rating", 0)})
    warn(data.late_notes())
    of_pieces = partial(_of_pieces, data.classes)
    if normalizer is not None:
        groups = GroupNormalizers(data, one_of("normalizer", normalizer, GROUPINGS))
        of_pieces = partial(_of_normalized, data, groups)
    parts = run(of_pieces, tasks(data), "Summarizing", executor)
    return Summary({"features": reduce(FieldSummary.merge, parts)})


def summarize_rows(batches: Iterable[Rows]) -> Summary:
    """Summarize a loader's batches without their padding, and by class where there are few."""
    summary, first = Summary({}), 0
    for rows in batches:
        starts, stops = rows.extent
        values = rows.inputs[rows.real]
        inputs = Column.ragged(values[:, 0] if values.shape[1] == 1 else values, stops - starts)
        classes = rows.classes if len(rows.classes) <= MAX_CLASSES else ()
        labels = rows.labels_at(np.arange(rows.width))[rows.real] if classes else None
        fields = {"inputs": _of_column(inputs, "row", first, labels, classes)}
        if rows.targets is not None and rows.roles.labels != "value":
            targets = rows.targets if labels is None or rows.targets.ndim == 1 else labels
            fields["targets"] = _of_column(Column(targets[targets >= 0]), "target", 0)
        summary, first = summary.merge(Summary(fields)), first + len(rows)
    return summary


def _of_pieces(classes: tuple[str, ...], pieces: list[Piece]) -> FieldSummary:
    return summarize_pieces(
        classes, pieces, joined([piece.values() for piece in pieces]), pieces[0].unit
    )


def _of_normalized(corpus: Corpus, groups: GroupNormalizers, pieces: list[Piece]) -> FieldSummary:
    parts = []
    for piece in pieces:
        values = piece.values()
        normalizer = groups.of(corpus.index(piece.name), values)
        parts.append(normalizer(values))
    return summarize_pieces(corpus.classes, pieces, joined(parts), "")


def summarize_pieces(
    classes: tuple[str, ...], pieces: list[Piece], values: np.ndarray, unit: str
) -> FieldSummary:
    """Summarize one task's stretches of recordings, given their values end to end.

    Ignored frames are left out.
    """
    labels = np.concatenate([piece.labels() for piece in pieces] or [np.zeros(0, int)])
    ignored = np.concatenate([piece.ignored() for piece in pieces] or [np.zeros(0, bool)])
    classes = classes if len(classes) <= MAX_CLASSES else ()
    tallies = tally_by_class(values, labels, classes, ignored)
    first = None
    if found := _first_non_finite(values, tallies, ignored):
        row, dim = found
        owner, frame = Column.ragged(values, [len(piece.features) for piece in pieces]).place(row)
        first = (pieces[owner].name, pieces[owner].start + frame, dim)
    return FieldSummary(tallies, False, unit, first)


def _first_non_finite(
    values: np.ndarray, tallies: dict[str | None, Tally], ignored: np.ndarray
) -> list[int] | None:
    """Return its row and dimension. The tallies tell whether there is one to search for."""
    if all(tally.count.min() == tally.rows for tally in tallies.values()):
        return None
    return np.argwhere(~np.isfinite(values) & ~ignored[:, None])[0].tolist()


def tally_by_class(
    values: np.ndarray, labels: np.ndarray, classes: tuple[str, ...], ignored: np.ndarray
) -> dict[str | None, Tally]:
    """Tally the rows of each class, and under None those of none. Leave out ignored rows."""
    values = np.ascontiguousarray(values)
    labels = np.maximum(labels, -1) if classes else np.full(len(values), -1)
    labels[ignored] = IGNORED
    empty = Tally.empty(values.shape[1])
    return {
        name: Tally.of(values, rows) if len(rows := np.flatnonzero(labels == number)) else empty
        for number, name in enumerate((None, *classes), -1)
    }


def _of_examples(examples: Examples, names: list[str] | None, executor: Executor | None) -> Summary:
    parts = [examples.only(source) for source in examples.sources]
    summary = reduce(
        Summary.merge,
        run(partial(_of_source, names), parts, "Summarizing", executor, threads=False),
    )
    if missing := [name for name in names or () if name not in summary]:
        numeric = listing((f for f in examples.fields if examples.kind(f).kind in "biuf"), 20)
        raise DataError(
            f"There is no numeric field {listing(map(repr, missing))}. There is {numeric}."
        )
    return Summary({name: summary[name] for name in names or summary})


def _of_source(names: list[str] | None, examples: Examples) -> Summary:
    summary, first, (source,) = Summary({}), 0, examples.sources
    where = f"{source.name}, record" if source.name else "example"
    for count, columns in examples.chunks(source, names and list({*names, "targets"})):
        labelled = 0 < len(examples.classes) <= MAX_CLASSES and not source.name
        targets = columns.get("targets") if labelled else None
        is_per_example = targets is not None and targets.values.ndim == 1 and targets.edges is None
        labels = targets.values if targets is not None and is_per_example else None
        ignored = None
        if "targets" in columns:
            ignored = ignored_targets(columns["targets"], examples.classes)
        fields = {}
        for name, column in columns.items():
            if not column.numeric or (names is not None and name not in names):
                continue
            if ignored is not None and (name == "targets" or _aligned(column, ignored)):
                fields[name] = _of_column(as_steps(column), where, first, ignored=ignored.values)
            elif name == "targets":
                fields[name] = _of_column(column, where, first)
            else:
                each = None if labels is None else np.repeat(labels, column.lengths)
                fields[name] = _of_column(column, where, first, each, examples.classes)
        summary, first = summary.merge(Summary(fields)), first + count
    return summary


def _aligned(column: Column, targets: Column) -> bool:
    """Whether the targets are per step, with one for each step of the column."""
    per_step = bool((targets.lengths > 1).any())
    return per_step and np.array_equal(as_steps(column).lengths, targets.lengths)


def _of_column(
    column: Column,
    where: str,
    first: int,
    labels: np.ndarray | None = None,
    classes: tuple[str, ...] = (),
    ignored: np.ndarray | None = None,
) -> FieldSummary:
    values = floats(column.values)
    values = values[:, None] if values.ndim == 1 else values
    if ignored is None:
        ignored = np.zeros(len(values), bool)
    if labels is not None:
        tallies = tally_by_class(values, labels, classes, ignored)
    else:
        tallies = {None: Tally.of_all(values[~ignored] if ignored.any() else values)}
    place = None
    if found := _first_non_finite(values, tallies, ignored):
        row, dim = found
        example, step = column.place(row)
        place = (f"{where} {first + example}", step, dim)
    return FieldSummary(
        tallies,
        column.values.ndim == 1,
        first_non_finite=place,
        integral=column.values.dtype.kind != "f",
    )
