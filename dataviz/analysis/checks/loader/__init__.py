"""The audit of a loader, from the record of what it delivered. docs/loaders.md has the kinds."""

from dataviz.analysis.checks.loader import (
    augmentation,
    labels,
    levels,
    order,
    padding,
    source,
    splits,
)
from dataviz.analysis.checks.loader.evidence import Evidence
from dataviz.analysis.findings import Findings
from dataviz.core.errors import Finding
from dataviz.loaders.record import Record


def audit(record: Record, against: Record | None = None, held_out: bool = False) -> Findings:
    """Check a loader and, if there is one, hold the loader for validation against it."""
    seen = Evidence(record)
    notes = [f"This covers {', '.join(record.facts())}.", *record.notes]
    if not len(seen.table):
        return Findings([Finding("empty", "error", "", "The loader delivered no rows.", 0)], notes)
    notes.append(f"Taken as {'; '.join(record.said)}.")
    if len(seen.epochs) < 2:
        notes.append("Order, drift and changes of labels take two epochs to judge.")
    traced, exact = list[Finding](), None
    if record.source is not None:
        traced, said = source.account(seen)
        notes += said
        exact = None if traced else source.labels(record.source, seen)
    if exact is None:
        timing, said = labels.timing(seen)
        if record.source is not None and seen.labels and record.source.classes:
            said.append("The targets could not be compared with the source's labels.")
        of_labels = [*timing, *labels.mismatch(seen, by_fit=not timing)]
    else:
        of_labels, said = exact, ["The fed labels were compared with the source's."]
    found = [
        *levels.faults(seen),
        *order.repeated_rows(seen),
        *order.dropped_rows(seen, held_out),
        *padding.mask_mismatch(seen),
        *padding.as_class(seen),
        *padding.in_statistics(seen),
        *padding.cost(seen),
        *levels.odd_level(seen),
        *levels.drifting_rows(seen),
        *levels.constant_dimensions(seen),
        *of_labels,
        *traced,
        *labels.balance(seen),
    ]
    if held_out:
        found += splits.unstable(seen)
    else:
        found += [*order.same_order(seen), *order.poor_mixing(seen), *augmentation.frozen(seen)]
    if against is not None:
        other = Evidence(against)
        notes.append(f"Of the other split it covers {', '.join(against.facts())}.")
        if len(other.table):
            found += splits.between(seen, other)
        has_duplicate = any(finding.kind == "duplicate" for finding in found)
        if record.source is not None and record.has_source_of(against) and not has_duplicate:
            found += source.overlap(record.source, seen, other)
    return Findings.ranked(found, [*notes, *padding.sense(seen), *said])
