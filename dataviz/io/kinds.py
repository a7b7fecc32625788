"""What kind of data a path holds, for the callers that take any."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dataviz.core.errors import DataError
from dataviz.core.recipe import defaults
from dataviz.core.wording import listing
from dataviz.io import audio, datasets, formats, ratings
from dataviz.io.corpus import CorpusReader, read_corpus
from dataviz.io.examples import sequences, text
from dataviz.io.files import Columns, File, is_hidden, walk
from dataviz.io.inventory import in_series
from dataviz.io.labels import events
from dataviz.io.manifests.finding import is_listing
from dataviz.io.splits import Splits
from dataviz.io.table import split_line

_SCHEMAS = {"ratings": ratings.SCHEMA, "corpus": events.SCHEMA, "examples": text.SCHEMA}
READERS: dict[str, Callable[..., Any]] = {
    "corpus": read_corpus,
    "examples": datasets.read_examples,
    "ratings": datasets.read_ratings,
}


def kind_of(path: Path, columns: Columns | None = None) -> str:
    """Return "corpus", "examples" or "ratings". Whatever is unclear is left to the corpus reader."""
    folder = path if path.is_dir() else path.parent
    near = walk(path) if path.is_dir() else folder.iterdir()
    files = [File(each) for each in near if not is_hidden(each, folder)]
    sounds = {file.path.stem for file in files if file.suffix in audio.SUFFIXES}
    if sounds if path.is_dir() else path.stem in sounds:
        return "corpus"
    if is_listing(path, columns):
        return "corpus"
    fitting = [kind for kind in _SCHEMAS if columns and {*columns} <= {*_SCHEMAS[kind].names}]
    if len(fitting) == 1:
        return fitting[0]
    if path.is_file():
        siblings = [file for file in files if file.path.name != path.name]
        return _of_series(in_series([File(path), *siblings])[0]) or "corpus"
    groups = sorted(in_series(files), key=lambda group: len(formats.with_suffix(group[0].suffix)))
    known = [group for group in groups if formats.with_suffix(group[0].suffix)]
    kinds = [_of_series(group) for group in known[:20] + groups[:20]]
    return "ratings" if "ratings" in kinds else next(filter(None, kinds), "corpus")


def _of_series(files: list[File]) -> str:
    """Return the kind of a series of files, by its first, or nothing if that holds no data."""
    if datasets.is_documentation(files[0]):
        return ""
    if files[0].suffix in formats.TEXT.split():
        return _of_table(files[0], len(files) > 1)
    role = formats.identify(files[0], ()).role
    if role in ("", "description", "normalizer"):
        return ""
    return role if role in READERS else "corpus"


def _of_table(file: File, numbered: bool) -> str:
    surveys = {kind: schema.survey(file) for kind, schema in _SCHEMAS.items()}
    for kind, (_, headed, _) in surveys.items():
        if headed:
            return kind
    first = file.text.lstrip()[:1000].partition("\n")[0]
    names = split_line(first, surveys["examples"][0])
    if text.SCHEMA.named(names, "text") and not re.search(r"\d", first):
        return "examples"
    numeric = sequences.SCHEMA.test(file)
    if numeric and numbered:
        return "examples"
    could_be_labels = surveys["corpus"][2] >= 0.5 or not file.text.strip()
    are_labels = could_be_labels and formats.passes(lambda x: events.read(x) is not None, file)
    if ratings.is_table(file) and are_labels:
        raise DataError(
            f"{file.path} could hold ratings or labelled intervals. Say which, with columns="
            "{'user': 0, 'item': 1, 'rating': 2} or columns={'start': 0, 'end': 1, 'label': 2}."
        )
    if ratings.is_table(file):
        return "ratings"
    return "corpus" if are_labels or (could_be_labels and not numeric) else "examples"


def splits_of(path: Path, kind: str = "", **options: Any) -> Splits[Any]:
    """Return the splits under a path, whatever their kind. Options that are None are left out."""
    kind = kind or ("corpus" if options.get("root") else kind_of(path, options.get("columns")))
    given = {name: value for name, value in options.items() if value is not None}
    parameters = defaults(READERS[kind])
    if strays := given.keys() - parameters.keys():
        raise DataError(f"{path} holds {kind}, to which {listing(strays)} does not apply.")
    if kind == "corpus":
        return CorpusReader(path, **given).splits()
    given = parameters | given | {"path": path}
    return datasets.example_splits(given) if kind == "examples" else datasets.rating_splits(given)
