"""Which frames around a centre go into one row."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from dataviz.core.errors import DataError, check_int

MAX_REACH = 100_000


@dataclass(frozen=True, init=False, repr=False)
class Context:
    """Offsets, in frames, of the taps that make up a row, in the order in which they are joined.

    Parameters
    ----------
    offsets : iterable of int
        Negative ones look back.

    Examples
    --------
    >>> Context.bdnn(w=19, u=9).offsets
    (-19, -10, -1, 0, 1, 10, 19)
    >>> Context(range(-2, 1))
    Context([-2, -1, 0])
    """

    offsets: tuple[int, ...]
    wu: tuple[int, int] | None = field(default=None, compare=False)

    def __init__(self, offsets: Iterable[int]) -> None:
        if not isinstance(offsets, Iterable):
            raise DataError(f"A context is a list of offsets such as [-1, 0, 1], not {offsets!r}.")
        taps = tuple(check_int("Each offset", offset, -math.inf) for offset in offsets)
        if not taps or len(set(taps)) < len(taps) or max(map(abs, taps)) > MAX_REACH:
            raise DataError(
                f"A context needs distinct offsets of at most {MAX_REACH:,}, not {list(taps)[:20]}."
            )
        object.__setattr__(self, "offsets", taps)

    @classmethod
    def bdnn(cls, w: int = 19, u: int = 9) -> Context:
        """Make the context of the bDNN voice activity detector (Zhang and Wang, 2016).

        Parameters
        ----------
        w : int
            The reach, in frames.
        u : int
            The step between outer taps. The context is symmetric if ``w = 1 + k*u``.
        """
        w, u = check_int("w", w), check_int("u", u)
        if w > MAX_REACH:
            raise DataError(f"w must be at most {MAX_REACH:,}, not {w}.")
        context = cls([*range(-w, -u, u), -1, 0, 1, *range(1 + u, w + 1, u)])
        object.__setattr__(context, "wu", (w, u))
        return context

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def back(self) -> int:
        """How many frames it looks back."""
        return max(0, -min(self.offsets))

    @property
    def ahead(self) -> int:
        """How many frames it looks ahead."""
        return max(0, *self.offsets)

    @property
    def symmetric(self) -> bool:
        """Whether each tap has its mirror image."""
        return set(self.offsets) == {-offset for offset in self.offsets}

    def __repr__(self) -> str:
        if self.wu:
            return f"Context.bdnn(w={self.wu[0]}, u={self.wu[1]})"
        return f"Context({list(self.offsets)})"


def as_context(context: Context | Iterable[int]) -> Context:
    """Take a plain list of offsets where a context is asked for."""
    return context if isinstance(context, Context) else Context(context)
