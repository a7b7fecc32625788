"""The Findings tab."""

from typing import Any

import ipywidgets as w

from dataviz.core.errors import SEVERITIES, Finding
from dataviz.widgets import code, script
from dataviz.widgets.app import App
from dataviz.widgets.controls import dots, line, visible
from dataviz.widgets.table import Table


class FindingsList(App):
    """What `check` finds. A click opens the place in its tab."""

    TITLE = "Findings"

    def _build(self) -> tuple[list[w.Widget], list[w.Widget]]:
        self._table, self._status = Table(self.controls, self._open), line()
        return [self._status, self._table], []

    def _paint(self) -> None:
        import pandas as pd

        findings = self.session.findings(wait=True)
        visible(self._table, bool(findings))
        if findings is None:
            self._status.value = "The check is not done yet."
            return

        def table() -> Any:
            frame = findings.to_frame()[["severity", "kind", "recording", "message"]]
            if not any(frame.recording):
                del frame["recording"]
            return frame.assign(severity=pd.Categorical(frame.severity, SEVERITIES))

        self._table.show(self.session.memo("findings", findings, table), {})
        hint = ["Click one to see it."] * bool(findings)
        self._status.value = (
            f"<b>{findings.headline.capitalize()}.</b> {dots([' '.join(hint + findings.notes)])}"
        )

    def _open(self, number: int) -> None:
        finding: Finding = self.session.findings()[number]
        self.session.show(finding)

    def _code(self) -> list[str]:
        session, options = self.session, dict[str, Any]()
        lines = [] if (other := session.other_split()) is None else script.data(session, other)
        if other is not None:
            options["against"] = script.name(session, other)
        if session.given is not None:
            lines += script.normalizer(session, "given")
            options["normalizer"] = code.Code("normalizer")
        return [*lines, f"findings = {code.call('dv.check', code.Code(session.NOUN), **options)}"]
