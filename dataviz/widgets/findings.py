"""The Findings tab."""

from typing import TYPE_CHECKING

import ipywidgets as w

from dataviz.analysis.findings import Findings
from dataviz.code import dict_of
from dataviz.core.errors import SEVERITIES
from dataviz.core.wording import dots
from dataviz.widgets.controls import visible
from dataviz.widgets.page import Page
from dataviz.widgets.results import Jobs
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.table import Table

if TYPE_CHECKING:
    import pandas as pd


class FindingsList(Page[Session]):
    """What `check` finds. A click opens the place in its tab."""

    TITLE = "Findings"

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        self._table = Table(self.controls, self._open_place)
        return [], [self._table]

    def _open_place(self, number: int) -> None:
        self.session.show(self._done(self.session.findings)[number])

    def needs(self) -> Jobs:
        """Return the jobs whose results the page shows."""
        return [self.session.opening, self.session.checking()]

    def _show(self) -> bool:
        visible(self._table, self.session.findings)
        findings = self._done(self.session.findings)
        self._table.show(self.session.memo("findings", findings, lambda: _table(findings)), {})
        notes = " ".join(["Click one to see it.", *findings.notes] if findings else findings.notes)
        self._texts[self._status] = f"<b>{findings.headline.capitalize()}.</b> {dots([notes])}"
        return False

    def _write(self, script: Script) -> None:
        session = self.session
        parts = {name: script.data(name) for name in session.splits if name != session.home}
        parts[session.home] = script.batches(session.home)
        in_order = {name: parts[name] for name in session.splits}
        checked = parts[session.home] if len(parts) == 1 else dict_of(in_order)
        is_judged = session.normalization not in ("recomputed", "none") and not session.normalizes
        options = {"normalizer": script.normalizer()} if is_judged else {}
        script.define("findings", script.call("dv.check", checked, **options))


def _table(findings: Findings) -> pd.DataFrame:
    import pandas as pd

    frame = findings.to_frame()[["severity", "kind", "split", "recording", "message"]]
    frame = frame.drop(columns=[name for name in ("split", "recording") if not any(frame[name])])
    if any(finding.batch is not None for finding in findings):
        frame = frame.rename(columns={"recording": "place"})
    return frame.assign(severity=pd.Categorical(frame.severity, SEVERITIES))
