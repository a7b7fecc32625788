"""Lists of word ids, as tflearn's imdb.pkl and Keras's imdb.npz hold them."""

import io
import itertools
import pickle
import pickletools
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from dataviz.core.column import Column
from dataviz.core.errors import DataError, assumed
from dataviz.core.examples import Examples
from dataviz.io.files import File, only_one, reading, require_small
from dataviz.io.matrices import npy


class _Type:
    """Stands in for a NumPy type while unpickling, since a real one takes any state on trust."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "biufUSO":
            raise pickle.UnpicklingError(f"it holds an array of {self.dtype}")

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """Stands in for an array while unpickling."""

    def __init__(self, *_: object) -> None:
        self.value: Any = None

    def __setstate__(self, state: tuple) -> None:
        *_, shape, kind, by_column, data = state
        order = "F" if by_column else "C"
        self.value = list(data) if kind.dtype.hasobject else _from_bytes(data, kind, shape, order)


def _from_bytes(data: Any, kind: _Type, shape: tuple = (), order: Any = "C") -> np.ndarray:
    raw = data.encode("latin-1") if isinstance(data, str) else data
    return np.frombuffer(raw, kind.dtype).reshape(shape, order=order)


_ADMITTED: dict[str, Any] = {"dtype": _Type, "ndarray": _Array, "_reconstruct": _Array}
_ADMITTED |= {
    "_frombuffer": _from_bytes,
    "scalar": lambda kind, data: _from_bytes(data, kind).item(),
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _ADMITTED:
            made = _ADMITTED[name]
            return lambda *args: made(*args)  # a new function, so that a file can alter nothing
        if (module, name) == ("_codecs", "encode"):  # how old protocols spell bytes
            return lambda text, _: text.encode("latin-1")
        raise pickle.UnpicklingError(f"it would run {module}.{name}, and only plain data is read")


def _load(file: io.BytesIO) -> Any:
    """Unpickle one object, after checking that no size or index in it exceeds the file."""
    start, data = file.tell(), file.read()
    if len(data) < 200_000:  # a longer file cannot claim much more than it is
        for opcode, argument, _ in pickletools.genops(io.BytesIO(data)):
            if opcode.name in ("PUT", "LONG_BINPUT", "FRAME") and int(argument or 0) > len(data):
                raise pickle.UnpicklingError("it claims more than it holds")
    file.seek(start)
    return _PlainUnpickler(file, encoding="latin-1").load()


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, _Array) else value


def _examples(path: Path, inputs: Any, labels: Any, keras: bool = False) -> Examples:
    inputs, labels = _plain(inputs), _plain(labels)
    if isinstance(inputs, list) and all(type(item) is list for item in inputs):
        lengths = list(map(len, inputs))
        if sum(lengths) > 50 * path.stat().st_size:
            raise DataError(f"{path} repeats its lists far beyond its size. Save plain lists.")
        flat = list(itertools.chain.from_iterable(inputs))
        if set(map(type, flat)) <= {int}:
            inputs = Column.ragged(np.array(flat, np.int32), lengths)
    inputs = [_plain(item) for item in inputs] if isinstance(inputs, list) else inputs
    examples = Examples({"inputs": inputs, "targets": labels})
    ids = examples["inputs"]
    if ids.edges is not None and ids.values.ndim == 1 and ids.values.dtype.kind in "iu":
        if keras:  # its loader starts each with 1, keeps 2 for unknown, and adds 3 to the ranks
            ids = Column.ragged(np.insert(ids.values + 3, ids.edges[:-1], 1), ids.lengths + 1)
            examples = Examples({"inputs": ids, "targets": labels})
            examples.unknown = 2
            examples.notes.append(assumed("word ids are those that Keras's loader gives"))
        examples.vocabulary_size = int(ids.values.max(initial=1)) + 1
    return examples.located(str(path), np.arange(len(examples)))


def read_pickle(files: list[File]) -> dict[str, Examples]:
    """As in tflearn's `imdb.pkl`: train, then test.

    Only lists, numbers and arrays are unpickled. Id 0 pads and 1 is unknown.
    """
    path = only_one(files).path
    pairs: list[Examples] = []
    with reading(path, "a pickle of (sequences, labels)"):
        require_small(path, path.stat().st_size)
        file = io.BytesIO(path.read_bytes())
        while file.tell() < len(file.getbuffer()) and len(pairs) < 4:
            inputs, labels = _load(file)
            pairs.append(_examples(path, inputs, labels))
    names = {1: ["train"], 2: ["train", "test"], 3: ["train", "valid", "test"]}.get(len(pairs))
    if names is None:
        raise DataError(f"{path} must hold one to three pickles of (sequences, labels).")
    return dict(zip(names, pairs, strict=True))


def holds_examples(file: File) -> bool:
    """Whether a .npz file has Keras's names."""
    with reading(file.path, "a NumPy archive"), zipfile.ZipFile(file.path) as archive:
        return "x_train.npy" in map(str.lower, archive.namelist())


def read_npz(files: list[File]) -> dict[str, Examples]:
    """`x_train`, `y_train`, `x_test` and `y_test`.

    Lists of words get the ids of Keras's loader: 0 pads, 1 starts, 2 is unknown, and the commonest
    word is 4.
    """
    path = only_one(files).path
    if not holds_examples(files[0]):
        raise DataError(f"{path} has no x_train and y_train. For features, use dv.read_features.")
    arrays = {}
    with reading(path, "a NumPy archive"), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            require_small(path, member.file_size)
            file = io.BytesIO(archive.read(member))
            shape, by_column, dtype = npy.header(file)
            key = member.filename.lower().removesuffix(".npy")
            if dtype.hasobject:
                arrays[key] = _load(file)
            else:
                values = np.frombuffer(file.read(), dtype)
                arrays[key] = values.reshape(shape, order="F" if by_column else "C")
        names = {"train": "train", "val": "valid", "valid": "valid", "test": "test"}
        return {
            name: _examples(path, arrays[f"x_{key}"], arrays[f"y_{key}"], keras=True)
            for key, name in names.items()
            if f"x_{key}" in arrays
        }
