"""Small synthetic data sets that work offline."""

from pathlib import Path

from dataviz.io.files import existing

FOLDER = Path(__file__).parent


def path(name: str = "speech") -> Path:
    """Return where a demo folder lies.

    Parameters
    ----------
    name : str
        ``"speech"``, ``"speech/train"`` or ``"speech/valid"``: twelve recordings of synthetic
        speech in noise, with Audacity labels.
    """
    return existing(FOLDER / name)
