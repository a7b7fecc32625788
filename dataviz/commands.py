"""The commands that work without a notebook."""

import argparse
import json
import textwrap
from collections.abc import Callable
from functools import reduce

import dataviz as dv
from dataviz.core.errors import DataError
from dataviz.core.wording import between, listing
from dataviz.io.files import existing, splits

Action = Callable[[argparse.Namespace], int]


def run(name: str, arguments: list[str]) -> int:
    """Parse a command's arguments and run it."""
    parser = argparse.ArgumentParser(prog=f"dataviz {name}", description=COMMANDS[name].__doc__)
    action = COMMANDS[name](parser)
    return action(parser.parse_args(arguments))


def _read(path: str, **options: object) -> object:
    from dataviz.io.kinds import read_any

    return read_any(existing(path), **options)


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


def _training(path: str) -> str:
    """Return the training folder of one that holds splits."""
    if folders := splits(existing(path)):
        print(f"{path} holds splits, so only {next(iter(folders))} counts.")
    return str(next(iter(folders.values()), path))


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
    given = {name: getattr(options, name) for name in ("sample", "seed", "features")}
    data = (_read(_training(path), **given) for path in paths)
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
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    for path in outputs:
        dv.write_normalizer(path, summary.normalizer())
        print(f"Wrote {path}")
    return 0


def _features_command(parser: argparse.ArgumentParser) -> Action:
    """Compute a corpus's features and write them, with labels and a normalizer, in the bDNN layout."""
    add = parser.add_argument
    add("path", help="a folder or file of audio")
    add("out", help="a new or empty folder")
    add("--features", default="mrcg", help="mrcg (the default), log_mel, mfcc or spectrogram")
    add("--labels", help="a folder or file of labels, if they lie elsewhere")
    add("--tier", help="the tier that frame labels come from")
    add("--rate", type=int, help="resample to this rate")
    return _features


def _features(options: argparse.Namespace) -> int:
    given = {name: getattr(options, name) for name in ("features", "labels", "tier", "rate")}
    if folders := splits(existing(options.path)):
        raise DataError(
            f"{options.path} holds {listing(folders)}. Write each alone, or one normalizer would "
            "pool them."
        )
    corpus = dv.read_corpus(options.path, **{k: v for k, v in given.items() if v is not None})
    dv.write_corpus(options.out, corpus)
    print(f"Wrote {options.out}: {' · '.join(corpus.facts())}")
    return 0


def _check_command(parser: argparse.ArgumentParser) -> Action:
    """List what is wrong with a data set. The exit status is 1 if there is an error."""
    add = parser.add_argument
    add("path", help="a folder or file; train and valid folders are checked against each other")
    add("--against", help="another split, to look for shifts and duplicates")
    add("--normalizer", help="a normalizer to hold against the data; by default the stored one")
    add("--labels", help="a folder or file of labels, if they lie elsewhere")
    add("--json", action="store_true", help="print a list of objects")
    return _check


def _check(options: argparse.Namespace) -> int:
    from dataviz.io.kinds import read_splits_of

    parts = read_splits_of(existing(options.path), options.labels)
    if options.against:
        parts = {"": next(iter(parts.values()))} | {"other": _read(options.against, errors="skip")}
    normalizer = dv.read_normalizer(options.normalizer) if options.normalizer else None
    (first, train), *others = parts.items()
    checked = {
        first: dv.check(train, against=others[0][1] if others else None, normalizer=normalizer)
    }
    for number, (name, data) in enumerate(others):
        own = dv.check(data, against=train if number else None)
        shared = [
            f
            for _, held in others[:number]
            for f in dv.check(data, against=held)
            if f.kind == "duplicate"
        ]
        checked[name] = own.ranked([*own, *shared], own.notes)
    if options.json:
        records = [
            {"split": name} | r for name, findings in checked.items() for r in findings.to_records()
        ]
        print(json.dumps(records, indent=1))
    else:
        for name, findings in checked.items():
            print(f"{name or options.path}: {findings.headline}")
            for text in (*map(str, findings), *findings.notes):
                print(
                    textwrap.fill(
                        text,
                        100,
                        initial_indent="  ",
                        subsequent_indent="    ",
                        break_on_hyphens=False,
                        break_long_words=False,
                    )
                )
    return int(
        any(finding.severity == "error" for findings in checked.values() for finding in findings)
    )


COMMANDS: dict[str, Callable[[argparse.ArgumentParser], Action]] = {
    "check": _check_command,
    "stats": _stats_command,
    "features": _features_command,
}
