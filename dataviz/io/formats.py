"""The registry: every format that is known, and which of them a file is in."""

from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path

from dataviz.core.errors import DataError
from dataviz.core.wording import listing
from dataviz.io import audio, ini, ratings
from dataviz.io.examples import imdb, sequences, text, tfrecord
from dataviz.io.files import UNKNOWN, File, Format, Unrecognized
from dataviz.io.labels import events, nist, segments, textgrid
from dataviz.io.matrices import bdnn, htk, kaldi, matlab, npy

TEXT = ".txt .csv .tsv"  # suffixes that say nothing of what a file holds
FORMATS = (
    Format("Sound", "audio", " ".join([*audio.SUFFIXES, "*"]), audio.read, audio.is_audio),
    Format("Kaldi script", "arrays", ".scp", kaldi.read_scp),
    Format("Kaldi archive", "arrays", ".ark .stats .mat *", kaldi.read_ark, kaldi.is_kaldi),
    Format("HTK", "arrays", ".htk .mfc .mfcc .fbk .fbank .plp .fea .bin *", htk.read, htk.is_htk),
    Format("bDNN", "arrays", ".bin", bdnn.read),
    Format("NumPy array", "arrays", ".npy", npy.read_npy),
    Format("MATLAB", "arrays", ".mat", matlab.read),
    Format("Spec file", "description", ".txt", bdnn.read_spec, bdnn.is_spec),
    Format("Corpus description", "description", "*", bdnn.read_description, bdnn.is_description),
    Format("RTTM", "labels", ".rttm", nist.read_rttm),
    Format("CTM", "labels", ".ctm", nist.read_ctm),
    Format("UEM", "regions", ".uem", nist.read_uem),
    Format("TextGrid", "labels", ".textgrid", textgrid.read),
    Format("Segment list", "labels", ".lab", segments.read_lab),
    Format("TIMIT", "labels", ".phn .wrd .txt", segments.read_timit, segments.is_timit),
    Format("Event table", "labels", events.SUFFIXES, events.read, events.SCHEMA.test),
    Format("INI", "normalizer", ".ini .cfg .conf", ini.read),
    Format("Rating matrices", "ratings", ".npz", ratings.read_matrices, ratings.is_matrix),
    Format("Matrix Market", "ratings", ".mtx", ratings.read_market),
    Format("Rating table", "ratings", ratings.TABLES, ratings.read_table, ratings.is_table),
    Format("TFRecord", "examples", ".tfrecord .tfrecords *", tfrecord.read, tfrecord.is_tfrecord),
    Format("Pickled word ids", "examples", ".pkl .pickle", imdb.read_pickle),
    Format("Keras archive", "examples", ".npz", imdb.read_npz, imdb.holds_examples),
    Format("NumPy archive", "arrays", ".npz", npy.read_npz),
    Format("UEA time series", "examples", ".ts", sequences.read_ts),
    Format("A file a sequence", "examples", TEXT, sequences.read, sequences.is_sequence),
    Format("Labelled text", "examples", TEXT, text.read, text.SCHEMA.test),
)

# Data in formats that are not read. In a folder it is a problem, and no mere other file.
UNSUPPORTED_LABELS = {
    ".eaf": "an ELAN file; export it as a TextGrid",
    ".mlf": "an HTK master label file; split it into .lab files",
    ".trs .stm .srt .vtt .jams": "a transcript or subtitles; save it as a table",
}
UNSUPPORTED_DATA = UNSUPPORTED_LABELS | {
    ".m4a .m4b .aac .ac3 .wma .amr .ape .wv .mka .spx .shn": "another codec; convert it to FLAC",
    ".mp4 .webm .mkv .mov .avi .3gp": "a video; convert its sound to FLAC",
    ".pcm .raw": "samples with no header; convert it to WAV",
    ".pt .pth .safetensors .h5 .hdf5 .parquet": "a container of arrays; save the array as .npy",
}
_UNSUPPORTED = UNSUPPORTED_DATA | {
    ".json .jsonl": "a manifest, which read_corpus opens by its name",
    ".xml .yaml": "a structured manifest; save it as a table",
    ".xlsx .xls .ods .numbers": "a spreadsheet; save it as CSV",
    ".zip .tar .gz .bz2 .xz .7z": "an archive; unpack it",
}


@cache
def with_suffix(suffix: str) -> list[Format]:
    """Return the formats that a suffix can have."""
    return [format for format in FORMATS if suffix in format.suffixes.split()]


def identify(file: File, roles: Collection[str]) -> Format:
    """Return a file's format among those of some roles or, failing that, among all.

    A file that fails each test is left to the last reader of its suffix, which says why.
    """
    wanted = [f for f in with_suffix(file.suffix) if f.role in roles]
    if wanted:
        return next((f for f in wanted[:-1] if passes(f.test, file)), wanted[-1])
    others = with_suffix(file.suffix) + with_suffix("*")
    return next((f for f in others if passes(f.test, file)), UNKNOWN)


def passes(test: Callable[[File], bool] | None, file: File) -> bool:
    """Whether a file's content passes a format's test. One that cannot be read passes none."""
    try:
        return test is None or test(file)
    except DataError:
        return False


def seems(file: File, among: dict[str, str] = _UNSUPPORTED) -> str:
    """Return a sentence on what a file that is not read seems to be, or nothing."""
    is_packed = file.suffix in (".gz", ".bz2", ".xz") and among is not UNSUPPORTED_LABELS
    if is_packed and with_suffix(Path(file.path.stem).suffix.lower()):
        return "It seems to be compressed; unpack it. "
    known = (what for suffixes, what in among.items() if file.suffix in suffixes.split())
    return next((f"It seems to be {what}. " for what in known), "")


def identified(file: File, *roles: str) -> File:
    """Give a file that the user named its format, which must have one of these roles."""
    if file.path.is_dir():
        raise DataError(f"{file} is a folder. Name a file, or open it with dv.read_corpus.")
    file.format = identify(file, roles)
    if file.format.role not in roles:
        names = listing((f.name for f in FORMATS if f.role in roles), 30)
        raise Unrecognized(
            f"{file} cannot be read as {' or '.join(roles)}. {seems(file)}Supported: {names}."
        )
    return file
