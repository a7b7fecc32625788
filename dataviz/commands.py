"""The commands that work without a notebook."""

import argparse
import json
import sys
import textwrap
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import dataviz as dv
from dataviz.analysis.findings import Findings
from dataviz.core.errors import DataError, Finding
from dataviz.core.wording import between, listing
from dataviz.io.files import existing

if TYPE_CHECKING:
    from dataviz.io.splits import Splits

Action = Callable[[argparse.Namespace], int]
_LABELS = "a folder or file of labels, if they lie elsewhere; or 'folders' for a folder a class"


def run(name: str, arguments: list[str]) -> int:
    """Parse a command's arguments and run it."""
    parser = argparse.ArgumentParser(prog=f"dataviz {name}", description=COMMANDS[name].__doc__)
    action = COMMANDS[name](parser)
    _add_reading(parser)
    return action(parser.parse_args(arguments))


def _add_reading(parser: argparse.ArgumentParser) -> None:
    """Add the readers' options, which their messages advise."""
    add = parser.add_argument_group("reading", "as the arguments of read_corpus").add_argument
    add("--root", help="the folder that a manifest's paths start from")
    add("--rate", type=int, help="resample to this rate")
    add("--channel", type=int, help="the channel to take, from 0")
    add("--tier", help="the tier that frame labels come from")
    add("--unit", help="of the times in labels or a manifest: s, ms, samples or 100ns")
    add("--encoding", help="the code page of text that is not Unicode")
    add(
        "--column",
        action="append",
        type=_role_and_column,
        metavar="ROLE=NAME",
        help="a role's column, by name or by number from 0; ROLE= says that there is none",
    )


def _role_and_column(text: str) -> tuple[str, str | int | None]:
    role, equals, column = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write ROLE=NAME, such as label=category, not {text!r}")
    return role, int(column) if column.isdecimal() else column or None


def _reading(options: argparse.Namespace, *own: str) -> dict[str, Any]:
    """Return the readers' options, and some of a command's own."""
    names = ("root", "rate", "channel", "tier", "unit", "encoding", *own)
    given = {name: getattr(options, name) for name in names}
    return given | {"columns": options.column and dict(options.column)}


def _splits(path: str, **options: Any) -> Splits[Any]:
    from dataviz.io.kinds import splits_of

    return splits_of(existing(path), **options)


def _training(path: str, **options: Any) -> Any:
    """Read the training split of a path, and print what is left out."""
    data = _splits(path, **options).pick(None, None)
    _report(data)
    return data


def _report(data: Any) -> None:
    if isinstance(data, dv.Corpus):
        data.late_notes()  # which opens all of a long manifest, and completes its notes
    for note in data.notes:
        if note.kind != "assumed":
            print(f"dataviz: {note.text}", file=sys.stderr)


def _stats_command(parser: argparse.ArgumentParser) -> Action:
    """Print the mean and population std of each field, and store them as a normalizer."""
    add = parser.add_argument
    add("path", nargs="*", help="folders or files, pooled")
    add(
        "--dir",
        nargs="+",
        action="extend",
        default=[],
        help="the same, as the RouteNet script takes them",
    )
    add("--ini", help="an INI file to make or update; its other lines stay")
    add("--out", help="a .mat or .npz file to write")
    add("--fields", nargs="+", help="by default every float field")
    add("--sample", type=int, metavar="N", help="take N TFRecord files of each folder, not all")
    add("--seed", type=int, help="for --sample; by default 0")
    add("--features", help="for audio: the kind of features; by default log_mel")
    return _stats


def _stats(options: argparse.Namespace) -> int:
    from dataviz.io.normalizers import format_of, require_replaceable

    if not (paths := options.path + options.dir):
        raise DataError("Name a folder or file: dataviz stats PATH.")
    outputs = [path for path in (options.ini, options.out) if path]
    if options.ini and format_of(options.ini) != ".ini":
        raise DataError(f"--ini {options.ini} must end in .ini. For other formats use --out.")
    for path in outputs:
        require_replaceable(path)  # refused before the long part
    names = options.fields and [name for field in options.fields for name in field.split(",")]
    given = _reading(options, "sample", "seed", "features")
    data = (_training(path, **given) for path in paths)
    summary = reduce(dv.Summary.merge, (dv.summarize(part, fields=names) for part in data))
    if not names:
        if not summary.floats():
            raise DataError(
                f"There is no float field. Name some with --fields: {listing(summary, 20)}."
            )
        summary = summary.floats()
    rows = [["field", "count", "mean", "std", "min", "max", ""]]
    for name, field in summary.items():
        figures = (field.mean, field.std, field.min, field.max)
        spelled = [f"{x:.6g}" if field.scalar else between(x) for x in figures]
        rows.append(
            [name, field.facts()[0].removesuffix(" values"), *spelled, "; ".join(field.notes)]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
    for path in outputs:
        dv.write_normalizer(path, summary.normalizer())
        print(f"Wrote {path}")
    return 0


def _features_command(parser: argparse.ArgumentParser) -> Action:
    """Compute a corpus's features and write them, with labels and a normalizer, in the bDNN layout."""
    add = parser.add_argument
    add("path", help="a folder or file of audio, or a manifest")
    add("out", help="a new or empty folder")
    add("--features", default="mrcg", help="mrcg (the default), log_mel, mfcc or spectrogram")
    add("--labels", help=_LABELS)
    add("--split", help="which split to write, where there are several")
    return _features


def _features(options: argparse.Namespace) -> int:
    given = _reading(options, "features", "labels")
    if len(names := _splits(options.path, **given).names) > 1 and options.split is None:
        raise DataError(f"{options.path} holds {listing(names)}. Write each alone, with --split.")
    corpus = dv.read_corpus(options.path, split=options.split, **given)
    _report(corpus)
    dv.write_corpus(options.out, corpus)
    print(f"Wrote {options.out}: {' · '.join(corpus.facts())}")
    return 0


def _check_command(parser: argparse.ArgumentParser) -> Action:
    """List what is wrong with a data set. The exit status is 1 if there is an error."""
    add = parser.add_argument
    add("path", help="a folder or file; its splits are checked against each other")
    add("--against", help="another split, to look for shifts and duplicates")
    add("--normalizer", help="a normalizer to hold against the data; by default the stored one")
    add("--labels", help=_LABELS)
    add("--json", action="store_true", help="print a list of objects")
    return _check


def _check(options: argparse.Namespace) -> int:
    failures: list[Finding] = []
    given = _reading(options) | {"errors": "skip"}
    parts = _splits(options.path, labels=options.labels, **given).each(None, failures)
    if failures:
        raise DataError(failures[0])
    if options.against:
        train = next(iter(parts.values()))
        labels = options.labels if options.labels == "folders" else None
        other = _splits(options.against, labels=labels, **given).pick(None, None)
        parts = {"": train, "other": other.numbered_like(train)}
    normalizer = dv.read_normalizer(options.normalizer) if options.normalizer else None
    findings = dv.check(parts, normalizer=normalizer)
    if options.json:
        print(json.dumps(findings.to_records(), indent=1))
    else:
        wrapper = textwrap.TextWrapper(
            100, "  ", "    ", break_on_hyphens=False, break_long_words=False
        )
        for name in parts:
            own = Findings([replace(f, split="") for f in findings if f.split in ("", name)])
            print(f"{name or options.path}: {own.headline}")
            for finding in own:
                print(wrapper.fill(str(finding)))
        for note in findings.notes:
            print(wrapper.fill(note))
    return int(any(finding.severity == "error" for finding in findings))


COMMANDS: dict[str, Callable[[argparse.ArgumentParser], Action]] = {
    "check": _check_command,
    "stats": _stats_command,
    "features": _features_command,
}
