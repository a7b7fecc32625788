"""Names, counts and times as people write them."""

import html
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

_NUMBER = re.compile(r"[0-9]{1,30}")


def natural(name: str) -> tuple[str, str]:
    """Return a sort key under which ``a2`` comes before ``a10``."""
    # Only texts, since 100,000 lists would keep the garbage collector busy.
    return _NUMBER.sub(lambda number: "\0" + number[0].zfill(30), name.casefold()), name


def listing(items: Iterable[object], most: int = 5, separator: str = ", ") -> str:
    """Join the first few items and count the rest."""
    items = list(items)
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join([*map(str, items[:most]), *rest])


def counted(count: int, noun: str) -> str:
    """Return ``1 batch`` or ``1,200 batches``."""
    ending = "" if count == 1 else "es" if noun.endswith(("tch", "ss")) else "s"
    return f"{count:,} {noun}{ending}"


def duration(seconds: float) -> str:
    """Return ``4.2 s``, ``1 min 20 s`` or ``3 h 5 min``."""
    if seconds < 59.95:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def percent(share: float) -> str:
    """Return a share in percent, never rounded to none or all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < min(share, 1 - share) < 0.1 else f"{share:.0%}"


def between(values: ArrayLike) -> str:
    """Return ``-3.5 to 12``, or one number if that is all there is."""
    ends = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return " to ".join(dict.fromkeys(f"{end:.4g}" for end in ends))


def shorten(text: str, most: int = 40) -> str:
    """Return the text on one line, cut to a length."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


class Described:
    """Base of objects whose display is a line of facts and, below it, their notes."""

    def facts(self) -> list[str]:
        """Return the short phrases that describe this object."""
        raise NotImplementedError

    def __repr__(self) -> str:
        head = f"<{type(self).__name__}: {' · '.join(self.facts())}>"
        return listing([head, *getattr(self, "notes", ())], 12, "\n  ")


def dots(phrases: Iterable[object]) -> str:
    """Join phrases as HTML in which they stay text."""
    return " · ".join(html.escape(str(phrase)) for phrase in phrases)
