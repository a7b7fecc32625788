"""Small synthetic data sets that work offline."""

from pathlib import Path

from dataviz.io.files import existing

FOLDER = Path(__file__).parent


def path(name: str = "speech") -> Path:
    """Return where a demo folder or file lies.

    Parameters
    ----------
    name : str
        ``"speech"``, which holds ``"speech/train"`` and ``"speech/valid"``; ``"gestures.ts"``;
        ``"reviews.txt"``; ``"ratings.csv"``; or ``"network"``, which holds TFRecords.

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> sorted(file.name for file in path("speech/valid").glob("cori*"))
    ['cori_10_clean.flac', 'cori_10_clean.txt']
    """
    return existing(FOLDER / name)
