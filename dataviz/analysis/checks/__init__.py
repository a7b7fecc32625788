"""Looking through a whole data set for what is wrong with it."""

from concurrent.futures import Executor
from typing import Any

from dataviz.analysis.checks import examples, ratings, speech
from dataviz.analysis.findings import Findings
from dataviz.batches.encoding import require_normalizer
from dataviz.batches.protocol import Batches
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.examples import Examples
from dataviz.core.normalizer import Normalizer
from dataviz.core.ratings import Ratings


def check(
    data: Any,
    *,
    against: Any = None,
    normalizer: Normalizer | None = None,
    executor: Executor | None = None,
) -> Findings:
    """Return a short, ranked list of what is wrong. docs/findings.md has the kinds and thresholds.

    Parameters
    ----------
    data : Corpus, Examples, Ratings or batcher
        A batcher brings its normalizer, and what it cuts and pads. To have unreadable files
        listed, read a corpus with ``errors="skip"``.
    against : Corpus, Examples or Ratings, optional
        Another split, to look for shifts and duplicates. Its own faults need a check of their own.
    normalizer : Normalizer, optional
        By default the one stored with a corpus.
    executor : concurrent.futures.Executor, optional
        Where the pass over the data runs; by default on threads. The result does not depend on it.

    Returns
    -------
    Findings

    Examples
    --------
    >>> import dataviz as dv
    >>> dv.check(dv.Corpus.from_arrays([[[1.0, 7], [2, 7], [4, 7]]]))[0].kind
    'constant_dimension'
    """
    batches = data if isinstance(data, Batches) else None
    data, against = (x.data if isinstance(x, Batches) else x for x in (data, against))
    if not isinstance(data, Corpus | Examples | Ratings):
        raise DataError(
            f"Cannot check {type(data).__name__}. Give a batcher, or what dv.read_corpus, "
            "read_examples or read_ratings returns."
        )
    if not isinstance(against, type(data) | None):
        raise DataError(f"against must be {type(data).__name__} too, not {type(against).__name__}.")
    normalizer = normalizer or getattr(batches if batches is not None else data, "normalizer", None)
    normalizer = normalizer and require_normalizer(normalizer)
    other: Any = against
    if isinstance(data, Corpus):
        return speech.check(data, other, normalizer, executor)
    if isinstance(data, Examples):
        return examples.check(data, other, normalizer, executor, batches)
    return ratings.check(data, None if other is data else other)  # it holds its own splits
