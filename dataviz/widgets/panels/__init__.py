"""What BatchBrowser shows for each kind of batch."""

from typing import Any

from dataviz.widgets.controls import Controls
from dataviz.widgets.panels.base import Panel
from dataviz.widgets.panels.block import BlockPanel
from dataviz.widgets.panels.context import ContextPanel
from dataviz.widgets.panels.sequence import SequencePanel
from dataviz.widgets.session import Session

_PANELS: dict[str, Any] = {"corpus": ContextPanel, "examples": SequencePanel, "ratings": BlockPanel}


def panel_for(session: Session, controls: Controls, alone: bool) -> Panel:
    """Return the panel for a session's kind of data."""
    return _PANELS[session.NOUN](session, controls, alone)
