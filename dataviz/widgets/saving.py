"""Saving the recomputed normalizer from an app."""

from pathlib import Path

import ipywidgets as w

from dataviz.core.errors import DataError
from dataviz.core.wording import listing
from dataviz.io.normalizers import format_of, write_normalizer
from dataviz.widgets.controls import Controls, bar, dots, line, width
from dataviz.widgets.session import Session


class Saver:
    """A file name, a button, and what came of pressing it."""

    def __init__(self, session: Session, controls: Controls) -> None:
        self._session, self._outcome, self._said_of = session, line(), None
        default = "normalizer.mat" if session.NOUN == "corpus" else "normalizer.ini"
        self._path = w.Text(default, description="file (.mat, .npz or .ini)", **width(340))
        tip = "An .ini file is updated and keeps its other lines; no other file is overwritten"
        save = controls.button("Save recomputed", self._save, tip, "save")
        self.bar = bar(self._path, save, self._outcome.add_class("dv-grow"))

    def refresh(self) -> None:
        """Take back what was said of other features."""
        if self._said_of is not self._session.data_of(self._session.training):
            self._outcome.value = ""

    def _save(self) -> None:
        self._said_of = self._session.data_of(self._session.training)
        try:
            self._outcome.value = dots([self._write(Path(self._path.value).expanduser())])
        except DataError as error:  # beside the button, since the app's top may be out of sight
            self._outcome.value = f'<span class="dv-fault">{dots([error])}</span>'
        self._session.change()

    def _write(self, path: Path) -> str:
        session = self._session
        session.require_done()
        if (summary := session.summary(session.training)) is None:
            raise DataError("The statistics are not ready yet.")
        if format_of(path) != ".ini" and path.exists():
            raise DataError(f"{path} exists. Type another name.")
        verb, chosen = "Updated" if path.exists() else "Wrote", summary.floats() or summary
        write_normalizer(path, chosen.normalizer())
        session.saved = (self._said_of, path.absolute()) if len(chosen) == len(summary) else None
        fields = f" with {listing(chosen, 8)}" * (len(summary) > 1)
        source = f", fitted on {session.training}" * bool(session.other_splits())
        return f"{verb} {path}{fields}{source}." + " Integer fields are left out." * (
            len(chosen) < len(summary)
        )
