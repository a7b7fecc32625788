"""What a check returns."""

import html
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from dataviz.core.errors import SEVERITIES, Finding
from dataviz.core.wording import counted, listing

if TYPE_CHECKING:
    import pandas as pd


def grouped(findings: Iterable[Finding]) -> list[Finding]:
    """Keep the largest finding of each kind and severity, and name the others in it."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.kind, finding.severity), []).append(finding)
    return [_largest(group) for group in groups.values()]


def _largest(group: list[Finding]) -> Finding:
    first, *rest = sorted(group, key=lambda f: 0 if math.isnan(f.value) else -abs(f.value))
    if not rest:
        return first
    others = listing(
        f.field if f.field not in (None, "features") else f.recording or f.message for f in rest
    )
    return replace(first, message=f"{first.message} Likewise {len(rest):,} more: {others}.")


@dataclass(frozen=True, repr=False)
class Findings(Sequence[Finding]):
    """The findings, worst first.

    Attributes
    ----------
    notes : list of str
        What was measured and found in order, or could not be measured.
    """

    items: list[Finding]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def ranked(cls, items: Iterable[Finding], notes: Iterable[str] = ()) -> Findings:
        """Sort by severity, and keep the order within each."""
        return cls(
            sorted(items, key=lambda finding: SEVERITIES.index(finding.severity)), list(notes)
        )

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: Any) -> Any:
        return self.items[index]

    @property
    def headline(self) -> str:
        """How many findings there are of each severity."""
        counts = {s: sum(finding.severity == s for finding in self) for s in SEVERITIES}
        return (
            ", ".join(f"{n} info" if s == "info" else counted(n, s) for s, n in counts.items() if n)
            or "no findings"
        )

    def to_records(self) -> list[dict[str, Any]]:
        """Return the findings as plain JSON data."""
        return [
            asdict(f) | {"value": float(f.value) if math.isfinite(f.value) else None} for f in self
        ]

    def to_frame(self) -> pd.DataFrame:
        """Return a row a finding: kind, severity, recording, message, value, and its place."""
        import pandas as pd

        columns = [
            "kind",
            "severity",
            "recording",
            "message",
            "value",
            "frame",
            "dimension",
            "field",
            "split",
            "epoch",
            "batch",
            "row",
        ]
        frame = pd.DataFrame([asdict(finding) for finding in self], columns=columns)
        places = dict.fromkeys(["frame", "dimension", "epoch", "batch", "row"], "Int64")
        return frame.astype({"value": "float", **places})

    def __repr__(self) -> str:
        return "\n".join([f"<Findings: {self.headline}>", *map(str, self), *self.notes])

    def _repr_html_(self) -> str:
        def row(cells: Iterable[str]) -> str:
            return "".join(
                f'<td style="text-align: left">{html.escape(cell)}</td>' for cell in cells
            )

        rows = "".join(
            f"<tr>{row([f.severity, f.kind, f.split, f.recording, f.message])}</tr>" for f in self
        )
        notes = html.escape(" ".join(self.notes))
        body = f"<b>{self.headline}</b><table>{rows}</table>{notes}"
        return f'<div class="mathjax_ignore tex2jax_ignore">{body}</div>'  # a $ stays a $
