"""Means and standard deviations, and their application."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from dataviz.core.errors import DataError
from dataviz.core.recipe import Traced
from dataviz.core.signals import floats, numeric
from dataviz.core.wording import Described, between, counted, listing


class Normalizer(Described, Traced):
    """Computes ``(x - mean) / std`` for one field, or for each of several.

    Parameters
    ----------
    mean, std : array_like
        A number, or one for each dimension. A dimension whose std is 0 is only shifted.
    field : str
        What they describe. ``normalizer["delay"]`` picks one field out of several.

    Examples
    --------
    >>> Normalizer(mean=[1, 5], std=[2, 0])([[3, 5]]).tolist()
    [[1.0, 0.0]]
    """

    def __init__(self, mean: ArrayLike, std: ArrayLike, field: str = "features") -> None:
        means, stds = (numeric(x, "mean and std").astype(float) for x in (mean, std))
        if means.shape != stds.shape or means.size not in (*means.shape, 1) or not means.size:
            raise DataError(
                f"mean and std must be vectors of one length, not {means.shape} and {stds.shape}."
            )
        if (bad := np.flatnonzero(~np.isfinite(means + stds) | (stds < 0))).size:
            raise DataError(
                f"Dimension {bad[0]} of {field} has mean {means.flat[bad[0]]} and std "
                f"{stds.flat[bad[0]]}. Both must be finite, and the std not negative."
            )
        if means.ndim > 1:
            means, stds = means.ravel(), stds.ravel()
        self._fields = {field: (means[()], stds[()])}

    @classmethod
    def join(cls, parts: Iterable[Normalizer]) -> Normalizer:
        """Combine the fields of several normalizers."""
        joined = cls(0, 1)
        joined._fields = {name: pair for part in parts for name, pair in part._fields.items()}
        if not joined._fields:
            raise DataError("There is no numeric field to normalize.")
        return joined

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of the fields."""
        return tuple(self._fields)

    def __getitem__(self, field: str) -> Normalizer:
        alike = [name for name in self._fields if name.casefold() == field.casefold()]
        field = alike[0] if len(alike) == 1 else field  # INI keys come in any case
        if field not in self._fields:
            raise DataError(
                f"The normalizer has no field {field!r}, only {listing(self.fields, 20)}."
            )
        return Normalizer(*self._fields[field], field)

    def of(self, field: str) -> Normalizer:
        """Return the part for a field. One that was given no field's name serves for any."""
        return self if self.fields in ((field,), ("features",)) else self[field]

    def _only(self) -> tuple[np.ndarray, np.ndarray]:
        if len(self._fields) > 1:
            raise DataError(f"This normalizer has several fields. Pick one: [{self.fields[0]!r}].")
        return next(iter(self._fields.values()))

    @property
    def mean(self) -> np.ndarray:
        """What is subtracted."""
        return self._only()[0]

    @property
    def std(self) -> np.ndarray:
        """The standard deviations as given."""
        return self._only()[1]

    @property
    def scale(self) -> np.ndarray:
        """What values are divided by: the std, or 1 where that is 0."""
        return np.where(self.std > 0, self.std, 1.0)

    def require(self, dims: int) -> None:
        """Refuse data with another number of dimensions."""
        if np.ndim(self.mean) and len(self.mean) != dims:
            name = self.recipe.reading["path"] if self.recipe else "The normalizer"
            raise DataError(
                f"{name} has {counted(len(self.mean), 'dimension')} but "
                f"the data has {dims}. Fit one with dv.summarize(data).normalizer()."
            )

    def __call__(self, values: ArrayLike) -> np.ndarray:
        """Return normalized values as float32, with dimensions on the last axis."""
        values = floats(numeric(values, "Values to normalize"))
        if values.ndim == 2 and 1 < np.size(self.mean) == len(values) != values.shape[1]:
            raise DataError(f"Values of shape {values.shape} look transposed. Give (frames, dims).")
        if np.size(self.mean) > 1 or values.ndim > 1:
            self.require(values.shape[-1] if values.ndim else 1)
        # What rounding takes off the mean is put back, since a large mean could swamp a small spread.
        mean = np.asarray(self.mean, values.dtype)
        out = np.asarray(values - mean, np.float32)
        if (np.abs(rest := self.mean - mean) > 1e-6 * self.scale).any():
            out -= np.float32(rest)
        out /= self.scale.astype(np.float32)
        return out

    def facts(self) -> list[str]:
        """Return each field's size and range."""
        return [
            f"{name}: mean {between(mean)}, std {between(std)}"
            + (f" over {len(mean)} dims" if np.size(mean) > 1 else "")
            for name, (mean, std) in self._fields.items()
        ]
