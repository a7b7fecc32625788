"""Small steps that several batchers take."""

import hashlib
from typing import Any

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.lazy import Array
from dataviz.core.normalizer import Normalizer


def one_hot(labels: np.ndarray, classes: int) -> np.ndarray:
    """Return float32 with a new last axis. A negative label, for no class, gives zeros."""
    return (labels[..., None] == np.arange(classes)).astype(np.float32)


def class_shares(
    labels: np.ndarray, sizes: np.ndarray, classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return each class's share of each batch, given all labels and how many each batch has."""
    if not classes:
        return np.zeros((len(sizes), 0))
    columns = classes + 1  # the last takes the ignored labels
    cells = np.repeat(np.arange(len(sizes)) * columns, sizes)
    cells += np.where(labels < 0, np.int64(classes), labels)
    counts = np.bincount(cells, weights, len(sizes) * columns).reshape(len(sizes), columns)
    return counts[:, :classes] / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def digest(*parts: Any) -> str:
    """Return a short fingerprint of arrays and plain values."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(
            part.astype("<f8").tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        )
    return hasher.hexdigest()[:16]


def outline(normalizer: Normalizer | None) -> list[float] | None:
    """Return a few numbers that tell normalizers apart, yet bear a change in the last bits."""
    if normalizer is None:
        return None
    parts = [normalizer[field] for field in normalizer.fields]
    vectors = [np.ravel(vector) for part in parts for vector in (part.mean, part.scale)]
    return [
        float(np.exp(np.linspace(0, 1, len(v))) @ np.abs(v - v.min(initial=0) / 2)) for v in vectors
    ]


def outline_of_frames(data: Array) -> list[float]:
    """Return the same for the frames in the middle of a recording."""
    start = max(len(data) // 2 - 256, 0)
    values = np.nan_to_num(data[start : start + 512].astype(float), posinf=0, neginf=0)
    weights = np.exp(np.linspace(0, 1, values.shape[1]))
    return [float(np.abs(x).sum(axis=0) @ weights) for x in (values, np.diff(values, axis=0))]


def require_normalizer(normalizer: Any) -> Normalizer:
    """Refuse anything else, such as a summary or a path, in a normalizer's place."""
    if not isinstance(normalizer, Normalizer):
        raise DataError(
            f"normalizer must be a Normalizer, not {type(normalizer).__name__}. "
            "Use summary.normalizer() or dv.read_normalizer(path)."
        )
    return normalizer
