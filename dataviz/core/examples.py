"""Examples: named columns, in memory or in files that are read on demand."""

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dataviz.core.classes import MAX_CLASSES, renumbered, unknown_classes, whole_number
from dataviz.core.column import Column
from dataviz.core.errors import DataError, Finding, check_int, one_of
from dataviz.core.recipe import Traced
from dataviz.core.seeding import random_split, random_state
from dataviz.core.storage import stored
from dataviz.core.wording import Described, counted, listing, natural
from dataviz.core.work import progress, run

Chunk = tuple[int, dict[str, Column]]  # so many examples, and those of the fields that they have


@dataclass(frozen=True)
class Source:
    """A file. ``chunks(fields)`` reads it a part at a time; None asks for all fields."""

    name: str
    chunks: Callable[[Sequence[str] | None], Iterable[Chunk]]


class Examples(Described, Traced):
    """Examples with named fields, each a value, a row or a sequence of any length.

    ``examples["inputs"]`` is a field of all examples, and ``examples[3]`` a dict of one.

    Parameters
    ----------
    columns : dict
        For each field, a list of sequences, (steps,) or (steps, dims) each, or an array with a
        row for each example. Batchers look for ``"inputs"`` and ``"targets"``.
    classes : list of str, optional
        The name of each class number in ``"targets"``. Targets given as text are numbered.
    vocabulary : list of str, optional
        The word for each id in ``"inputs"``. Id 0 pads and id 1 is unknown.

    Examples
    --------
    >>> Examples({"inputs": [[1, 2, 3], [4]], "targets": ["no", "yes"]})
    <Examples: 2 examples · inputs (1–3) int64 · targets int64 · 2 classes>
    """

    def __init__(
        self,
        columns: Mapping[str, Any],
        *,
        classes: Sequence[str] | None = None,
        vocabulary: Sequence[str] | None = None,
    ) -> None:
        if not hasattr(columns, "items") or not len(columns):
            raise DataError('Examples takes a dict of fields, such as {"inputs": x, "targets": y}.')
        made = {str(name): Column.of(data, name) for name, data in columns.items()}
        if len(sizes := {len(column) for column in made.values()}) > 1:
            counts = listing(f"{name} has {len(column):,}" for name, column in made.items())
            raise DataError(f"Each field needs an entry for each example, but {counts}.")
        self.classes = tuple(map(str, classes if classes is not None else ()))
        self.fits_classes = False  # whether the classes are just those that occur
        if "targets" in made and not made["targets"].numeric:
            self.fits_classes = not self.classes
            made["targets"], self.classes = numbered(made["targets"], self.classes)
        self.sources = [Source("", partial(_held, sizes.pop(), made))]
        self.preview = self.sources[0]
        self.vocabulary = None if vocabulary is None else tuple(vocabulary)
        self.vocabulary_size = None if vocabulary is None else len(vocabulary)
        self.unknown = 1  # the id of a word beyond the vocabulary
        self.from_records = False  # whether even a single value is kept as a list
        self.notes: list[Finding] = []
        self.training: Examples | None = None  # the other examples that these are numbered like
        self._columns: dict[Hashable, Column] = {}  # those that took reading or converting
        self._places: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def from_sources(cls, sources: Sequence[Source], preview: Source) -> Examples:
        """Make examples that stay in their files. `preview` is the first few, and quick to read."""
        examples = cls({"": []})
        examples.sources, examples.preview = list(sources), preview
        examples.from_records = True
        return examples

    @classmethod
    def synthetic(
        cls,
        count: int = 100,
        length: int | tuple[int, int] = 128,
        dims: int = 4,
        classes: int = 200,
        *,
        target_length: int | tuple[int, int] | None = None,
        seed: int = 0,
    ) -> Examples:
        """Make seeded random examples, for testing a network's shapes.

        Parameters
        ----------
        count, dims, classes : int
            How many examples, values a step and classes there are.
        length : int or (int, int)
            Steps in an input, or the least and the most.
        target_length : int or (int, int), optional
            The same for sequences of targets. By default there is one label an example.
        seed : int
        """
        random, count = random_state(seed), check_int("count", count)

        def lengths(wanted: int | tuple[int, int]) -> np.ndarray:
            least, most = np.broadcast_to(wanted, 2).tolist()
            return random.randint(
                check_int("length", least, 0), check_int("length", most, least) + 1, count
            )

        steps = lengths(length)
        inputs = random.standard_normal((steps.sum(), check_int("dims", dims))).astype(np.float32)
        marks = None if target_length is None else lengths(target_length)
        labels = random.randint(
            0, check_int("classes", classes), count if marks is None else marks.sum()
        )
        targets = Column(labels) if marks is None else Column.ragged(labels, marks)
        columns = {"inputs": Column.ragged(inputs, steps), "targets": targets}
        return cls(columns, classes=[str(number) for number in range(classes)])

    @cached_property
    def _survey(self) -> tuple[np.ndarray, dict[str, Column]]:
        """The size of each source, and each field with no examples in it. It takes a pass."""
        counts, kinds = [], dict[str, Column]()
        for source, (count, found) in zip(
            self.sources, run(_survey, self.sources, "Reading", threads=False), strict=True
        ):
            counts.append(count)
            for name, empty in found:
                known = kinds.setdefault(name, empty).values
                if (known.dtype, known.shape) != (empty.values.dtype, empty.values.shape):
                    raise DataError(
                        f"{source.name}: {name} is {empty.shape_in_words()} here but "
                        f"{kinds[name].shape_in_words()} before. Read such files apart."
                    )
        return np.array(counts, np.int64), kinds

    def __len__(self) -> int:
        return int(self._survey[0].sum())

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of the fields."""
        return tuple(self._survey[1])

    @property
    def in_files(self) -> bool:
        """Whether the examples stay in their files, as TFRecords do."""
        return bool(self.sources[0].name)

    def kind(self, field: str) -> np.dtype:
        """Return the type of a field's values."""
        return self._survey[1][one_of("field", field, self.fields)].values.dtype

    def __contains__(self, field: object) -> bool:
        return field in self.fields

    def __getitem__(self, key: str | int) -> Any:
        if isinstance(key, slice):
            return self.take(key)
        if not isinstance(key, str):
            return {field: self[field][key] for field in self.fields}
        if key not in self:
            raise KeyError(f"There is no field {key!r}. There is {listing(self.fields, 20)}.")
        column = self._whole(key)
        if key != "inputs" or self.vocabulary_size is None:
            return column
        if (size := (key, self.vocabulary_size)) not in self._columns:
            self._columns[size] = self._capped(key, column)
        return self._columns[size]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.recipe and not self.in_files:
            return self.recipe.run, ()
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_columns": {}}

    def _whole(self, field: str) -> Column:
        """Return a field as it is stored. One that lies in files is read once, and kept."""
        if not self.in_files:
            ((_, columns),) = self.sources[0].chunks([field])
            return columns[field]
        if field not in self._columns:
            lengths = list[np.ndarray]()
            values = stored(self._values(field, lengths))
            self._columns[field] = Column.ragged(values, np.concatenate(lengths))
        return self._columns[field]

    def _values(self, field: str, lengths: list[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield a field of the files a part at a time, and add its examples' lengths to a list."""
        empty = self._survey[1][field].values
        for source in progress(self.sources, len(self.sources), f"Reading {field}"):
            for count, columns in source.chunks([field]):
                column = columns.get(field, Column.ragged(empty, np.zeros(count, int)))
                lengths.append(column.lengths)
                yield column.values

    def _capped(self, field: str, column: Column) -> Column:
        size, ids = self.vocabulary_size, column.values
        if field != "inputs" or size is None or ids.max(initial=0) < size:
            return column
        return replace(column, values=np.where(ids < size, ids, self.unknown).astype(ids.dtype))

    def only(self, source: Source) -> Examples:
        """Return the examples of one source, light enough to send to a worker."""
        if self.sources == [source]:
            return self
        part = copy.copy(self)
        vars(part).pop("_survey", None)
        part.sources, part.training, part._columns = [source], None, {}
        return part

    def chunks(self, source: Source, fields: Sequence[str] | None) -> Iterator[Chunk]:
        """Read one source a part at a time."""
        for count, columns in source.chunks(fields):
            yield count, {name: self._capped(name, column) for name, column in columns.items()}

    def trace(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        """Return the file that each example came from, and its number there."""
        if self._places is not None:
            return {"file": self._places[0][indices], "record": self._places[1][indices]}
        firsts = np.r_[0, np.cumsum(self._survey[0])]
        owners = np.searchsorted(firsts, indices, "right") - 1
        files = np.array([source.name for source in self.sources], object)[owners]
        return {"file": files, "record": indices - firsts[owners]}

    def located(self, files: Any, records: Any) -> Examples:
        """Record where each example lies. Readers call this."""
        self._places = np.broadcast_to(np.asarray(files, object), len(self)), np.asarray(records)
        return self

    def take(self, indices: Any) -> Examples:
        """Return some of the examples, in memory. They still trace to their files."""
        indices = np.atleast_1d(np.arange(len(self))[indices])
        part = self._of({f: self._whole(f).take(indices) for f in self.fields}, indices)
        part.training = self if self.training is None else self.training
        return part

    def _of(self, columns: dict[str, Column], indices: np.ndarray) -> Examples:
        part = copy.copy(self)
        vars(part).pop("_survey", None)
        part.preview = Source("", partial(_held, len(indices), columns))
        part.sources, part._columns = [part.preview], {}
        part.notes = list(self.notes)
        return part.located(*self.trace(indices).values())

    def split(self, valid: float = 0.1, seed: int = 0) -> tuple[Examples, Examples]:
        """Return a training part and a seeded validation part.

        The vocabulary and the classes are those of the training part. Other words become unknown,
        and other labels are ignored.

        Parameters
        ----------
        valid : float
            The share to hold out.
        seed : int
        """
        held = random_split(len(self), seed, valid=valid) > 0
        train, rest = self.take(~held), self.take(held)
        train.training = None
        train = train.fitted()
        rest = rest.numbered_like(train)
        for number, part in enumerate((train, rest)):
            part.recipe = self._then(Examples.split, number, valid=valid, seed=seed)
        return train, rest

    def fitted(self) -> Examples:
        """Return these examples with only the words and classes that occur, the commonest word first."""
        words, classes = self.vocabulary, self.classes
        if words is not None:
            counts = np.bincount(self._whole("inputs").values, minlength=len(words))
            ranked = sorted(zip((-counts[2:]).tolist(), words[2:], strict=True))
            words = (*words[:2], *(word for count, word in ranked if count))
        if self.fits_classes:
            present = [k for k in np.unique(self["targets"].values).tolist() if k >= 0]
            if classes == _counting(len(classes)):  # numbers keep their value
                present = list(range(max(present, default=-1) + 1))
            classes = tuple(classes[k] for k in present)
        part = self._renumbered(words, classes)
        if words is not None:
            part.vocabulary_size = min(len(words), self.vocabulary_size or len(words))
        return part

    def limit_vocabulary(self, size: int) -> None:
        """Make word ids from this one up unknown."""
        if self.vocabulary_size is None:
            raise DataError("These examples hold no word ids, so vocabulary_size does not apply.")
        size = check_int("vocabulary_size", size, self.unknown + 1)
        self.vocabulary_size = min(size, len(self.vocabulary)) if self.vocabulary else size

    def numbered_like(self, train: Examples) -> Examples:
        """Return these examples with the word ids and class numbers of others, matched by name.

        Parameters
        ----------
        train : Examples
            The training part. A word that it lacks is unknown, and such a label is ignored.

        Examples
        --------
        >>> train = Examples({"targets": ["cat", "dog"]})
        >>> Examples({"targets": ["dog"]}).numbered_like(train)["targets"].values.tolist()
        [1]
        """
        if not isinstance(train, Examples):
            raise DataError(f"like= must be Examples, not {type(train).__name__}.")
        if train is self or train is self.training:
            return self
        if (self.vocabulary is None) != (train.vocabulary is None):
            raise DataError("Only one of these examples and those of like= has words for its ids.")
        part = self._renumbered(train.vocabulary, train.classes)
        part.vocabulary_size = train.vocabulary_size
        part.training = train if train.training is None else train.training
        part.recipe = self._then(Examples.numbered_like, train=train)
        return part

    def _renumbered(self, words: tuple[str, ...] | None, classes: tuple[str, ...]) -> Examples:
        columns, notes = {}, []
        if words is not None and self.vocabulary is not None and words != self.vocabulary:
            ids = {word: number for number, word in enumerate(words)}
            lookup = np.array([ids.get(word, self.unknown) for word in self.vocabulary], np.int32)
            inputs = self._whole("inputs")
            columns["inputs"] = replace(inputs, values=lookup[inputs.values])
        if self.classes and classes != self.classes and "targets" in self:
            numbers = {name: number for number, name in enumerate(classes)}
            if not classes:  # the other part's targets are plain values
                numbers = {x: int(x) for x in self.classes if x.lstrip("-").isdecimal()}
            labels, lacking = renumbered(self["targets"].values, self.classes, numbers)
            columns["targets"] = replace(self["targets"], values=labels)
            notes = [unknown_classes(lacking)] if lacking else []
        part = copy.copy(self)
        if columns:
            columns = {field: columns.get(field, self._whole(field)) for field in self.fields}
            part = self._of(columns, np.arange(len(self)))
        part.vocabulary, part.classes, part.notes = words, classes, self.notes + notes
        return part

    @classmethod
    def join(cls, parts: Sequence[Examples]) -> Examples:
        """Put examples end to end, under one numbering."""
        first = parts[0]
        if len(parts) == 1:
            return first
        if first.in_files:
            return cls.from_sources(
                [each for part in parts for each in part.sources], first.preview
            )
        if any(set(part.fields) != set(first.fields) for part in parts):
            raise DataError("These examples have different fields, so they cannot be joined.")
        words = first.vocabulary and tuple(
            dict.fromkeys(word for part in parts for word in part.vocabulary or ())
        )
        classes = tuple(dict.fromkeys(name for part in parts for name in part.classes))
        classes = class_order(classes) if first.fits_classes else classes
        parts = [part._renumbered(words, classes) for part in parts]
        columns = {f: Column.join([part._whole(f) for part in parts]) for f in first.fields}
        places = [part.trace(np.arange(len(part))) for part in parts]
        joined = cls(columns, classes=classes, vocabulary=words)
        joined.located(*(np.concatenate([p[key] for p in places]) for key in ("file", "record")))
        joined.fits_classes, joined.unknown = first.fits_classes, first.unknown
        if words is None and first.vocabulary_size:
            joined.vocabulary_size = max(part.vocabulary_size or 0 for part in parts)
        joined.notes = list(dict.fromkeys(note for part in parts for note in part.notes))
        return joined.fitted()

    def classes_of(self, field: str) -> tuple[str, ...]:
        """Return the classes of a field of labels, which are those of the training part."""
        if field == "targets" and self.classes:
            return self.classes
        column = (self if self.training is None else self.training)[field]
        if not column.numeric:
            return numbered(column)[1]
        highest = int(column.values.max(initial=0))
        return _counting(highest + 1 if highest < MAX_CLASSES else 0)

    def words(self, ids: Iterable[int]) -> list[str]:
        """Return the words of some ids, or the ids as text if there are no words."""
        return [self.vocabulary[i] if self.vocabulary else str(i) for i in ids]

    def facts(self) -> list[str]:
        """Return the size and the fields."""
        facts = [counted(len(self), "example")]
        if self.in_files:
            return [
                *facts,
                counted(len(self.sources), "file"),
                f"fields: {listing(self.fields, 6)}",
            ]
        facts += [f"{field} {self[field].shape_in_words()}" for field in self.fields[:6]]
        facts += [counted(len(self.fields) - 6, "more field")] if len(self.fields) > 6 else []
        facts += [counted(len(self.classes), "class")] * bool(self.classes)
        return facts + [f"vocabulary of {self.vocabulary_size or 0:,}"] * bool(self.vocabulary_size)


def _held(count: int, columns: dict[str, Column], fields: Sequence[str] | None) -> list[Chunk]:
    return [(count, {name: c for name, c in columns.items() if fields is None or name in fields})]


def _survey(source: Source) -> tuple[int, list[tuple[str, Column]]]:
    total, kinds = 0, list[tuple[str, Column]]()
    for count, columns in source.chunks(None):
        total += count
        kinds += [(name, column.take(np.arange(0))) for name, column in columns.items()]
    return total, kinds


def _counting(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def class_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Return distinct labels in numeric order if they are numbers, else in natural order."""
    names = sorted(set(labels), key=natural)
    if None not in map(whole_number, names):
        names.sort(key=lambda name: whole_number(name) or 0)
    return tuple(names)


def numbered(column: Column, classes: Sequence[str] = ()) -> tuple[Column, tuple[str, ...]]:
    """Turn texts into class numbers, in the given order or else in natural order."""
    if blank := [i for i, x in enumerate(column.values.tolist()) if x is None or x != x]:
        raise DataError(
            f"Example {column.place(blank[0])[0]} has no label. Give it one, or leave it out."
        )
    texts = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in column.values]
    names = tuple(classes) or class_order(texts)
    numbers = {name: number for number, name in enumerate(names)}
    if strays := set(texts) - numbers.keys():
        raise DataError(f"The labels {listing(sorted(strays))} are not among {listing(names, 10)}.")
    return replace(column, values=np.array([numbers[text] for text in texts], np.int64)), names
