"""What to say of a file in a format that is not read."""

from collections.abc import Iterable
from pathlib import Path

from dataviz.core.errors import DataError
from dataviz.core.wording import listing
from dataviz.io.files import first_bytes

_BY_SUFFIX = {
    ".eaf": "an ELAN file; export it as a TextGrid",
    ".trs": "a Transcriber file; export it as a table",
    ".mlf": "an HTK master label file; split it into .lab files",
    ".stm": "a NIST STM transcript; save it as a table",
    ".uem": "a UEM file, which marks what is scored and holds no labels",
    ".srt .vtt": "subtitles; save them as a table",
    ".json .jsonl .jams .xml .yaml": "a structured manifest; save it as a table",
    ".xlsx .xls .ods .numbers": "a spreadsheet; save it as CSV",
    ".pt .pth .pkl .pickle .safetensors": "saved Python objects; save the array as .npy",
    ".h5 .hdf5 .parquet": "a container of arrays; save the array as .npy",
    ".m4a .aac .mp4 .wma .webm .amr .mkv": "a codec that libsndfile lacks; convert it to FLAC",
    ".zip .tar .gz .bz2 .xz .7z": "an archive; unpack it",
}


def seems(path: Path) -> str:
    """Return a phrase on what a file seems to be, or nothing."""
    for suffixes, what in _BY_SUFFIX.items():
        if path.suffix.lower() in suffixes.split():
            return f"It seems to be {what}. "
    counts = (int.from_bytes(first_bytes(path, 4), order) for order in ("little", "big"))
    if any(4 * count + 4 == path.stat().st_size for count in counts):
        return "It seems to be a Sphinx .mfc file, which is not HTK's format; save it as .npy. "
    return ""


def refusal(path: Path, what: str, known: Iterable[str]) -> DataError:
    """Return the error for a file that no reader takes."""
    if path.is_dir():
        return DataError(f"{path} is a folder. Name a file, or open it with dv.read_corpus.")
    return DataError(
        f"{path} cannot be read as {what}. {seems(path)}Supported: {listing(known, 30)}."
    )
