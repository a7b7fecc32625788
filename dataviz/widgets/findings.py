"""The Findings tab."""

from typing import TYPE_CHECKING

import ipywidgets as w

from dataviz.analysis.findings import Findings
from dataviz.code import dict_of
from dataviz.core.errors import SEVERITIES
from dataviz.core.wording import dots
from dataviz.widgets.controls import visible
from dataviz.widgets.page import Page
from dataviz.widgets.script import Script
from dataviz.widgets.session import Session
from dataviz.widgets.settings import Jobs
from dataviz.widgets.table import Table

if TYPE_CHECKING:
    import pandas as pd


class FindingsList(Page[Session, None]):
    """What `check` finds. A click opens the place in its tab."""

    TITLE = "Findings"

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        self._table = Table(
            self.controls, lambda number: self.session.show(self._findings()[number])
        )
        return [], [self._table]

    def needs(self) -> Jobs:
        """Yield the jobs whose results the page shows."""
        return self.session.for_findings()

    def _findings(self) -> Findings:
        return self._done(self.session.results.value(self.session.checking()))

    def _show(self) -> bool:
        visible(self._table, self.session.results.value(self.session.checking()))
        findings = self._findings()
        self._table.show(self.session.memo("findings", findings, lambda: _table(findings)), {})
        notes = ["Click one to see it.", *findings.notes] if findings else findings.notes
        self._texts[self._status] = (
            f"<b>{findings.headline.capitalize()}.</b> {dots([' '.join(notes)])}"
        )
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
