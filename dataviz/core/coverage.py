"""The account of an epoch."""

from dataclasses import dataclass, field

from dataviz.core.wording import Described, counted, percent


@dataclass(frozen=True, repr=False)
class Coverage(Described):
    """The account of one epoch, or of one shard's part of it.

    Attributes
    ----------
    unit : str
        What is counted: frames, examples, ratings or rows.
    total : int
        How many the data has.
    delivered, repeated, dropped : int
        How many come, how often one comes again, and how many come to no shard at all.
    batches, empty : int
        How many batches there are, and how many of them hold nothing.
    padded, slots : int
        How many places in the inputs are padding, out of how many.
    padded_targets, target_slots : int
        The same for the targets of sequences, if they have steps.
    cut, sequences : int
        How many sequences lose steps, out of how many.
    cut_labels, labels : int
        How many labels no chunk of any shard holds whole, out of how many. A label is a run of
        frames of one class other than 0.
    reasons : dict
        Why something is dropped or cut, and how much.
    before : str
        The user's functions that run after this count, and may change what is delivered.
    """

    unit: str
    total: int
    delivered: int
    dropped: int
    batches: int
    empty: int
    padded: int
    slots: int
    reasons: dict[str, int] = field(default_factory=dict)
    repeated: int = 0
    cut: int = 0
    sequences: int = 0
    cut_labels: int = 0
    labels: int = 0
    padded_targets: int = 0
    target_slots: int = 0
    before: str = ""

    @property
    def padded_share(self) -> float:
        """The share of the places in the inputs that are padding."""
        return self.padded / max(self.slots, 1)

    @property
    def cut_share(self) -> float:
        """The share of the delivered sequences that lose steps."""
        return self.cut / max(self.sequences, 1)

    @property
    def cut_label_share(self) -> float:
        """The share of the labels that no chunk holds whole."""
        return self.cut_labels / max(self.labels, 1)

    def facts(self) -> list[str]:
        """Return the account in short phrases."""
        empty = f" ({self.empty:,} empty)" if self.empty else ""
        padding = f"{percent(self.padded_share)} padding"
        if self.unit == "rating":
            padding = f"{percent(self.padded_share)} of cells without a target"
        elif self.target_slots:
            in_targets = percent(self.padded_targets / self.target_slots)
            padding += f" in inputs, {in_targets} in targets"
        repeats = counted(self.repeated, "repeat") if self.repeated else "each once"
        facts = [
            counted(self.batches, "batch") + empty,
            f"{self.delivered:,} of {counted(self.total, self.unit)}, {repeats}",
        ]
        if not self.dropped:
            facts.append("none dropped")
        facts += [f"{count:,} {reason}" for reason, count in self.reasons.items() if count]
        if self.labels:
            facts.append(f"{self.cut_labels:,} of {counted(self.labels, 'label')} cut in two")
        facts.append(padding)
        if self.before:
            facts.append(f"counted before your {self.before}")
        return facts
