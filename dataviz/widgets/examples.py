"""The shared state of the apps on examples."""

from dataviz.batches.sequence import SequenceBatches
from dataviz.core.errors import DataError
from dataviz.core.examples import Examples
from dataviz.io.datasets import read_examples
from dataviz.plot.scale import Scale, scale_for
from dataviz.stats.summary import Summary
from dataviz.widgets.session import Session


class ExamplesSession(Session):
    """Adds a choice of fields."""

    BATCHER = SequenceBatches
    READER = read_examples
    NOUN = "examples"

    def __init__(self, title: str, splits: dict[str, Examples]) -> None:
        super().__init__(title, splits)
        splits = self.splits
        if any(part.in_files for part in splits.values()):
            self.splits = {name: part.only(part.glance) for name, part in splits.items()}
            self.complete = lambda: {name: part for name, part in splits.items() if len(part) >= 0}
        if "inputs" not in self.data:
            self.options["inputs"] = next(iter(self.numeric_fields()), "inputs")
        if "targets" not in self.data:
            self.options["targets"] = None

    def numeric_fields(self) -> list[str]:
        """Return the fields that can be inputs, floats first."""
        kinds = {name: self.data.kind(name).kind for name in self.data.fields}
        return sorted(
            (name for name in kinds if kinds[name] in "biuf"), key=lambda n: kinds[n] != "f"
        )

    def first_field(self, summary: Summary) -> str:
        """Return the field that is fed, or else the first."""
        fed = self.options["inputs"]
        return fed if isinstance(fed, str) and fed in summary else super().first_field(summary)

    @property
    def normalizes(self) -> bool:
        """Integers are most often ids, so only a normalizer that the user gave applies to them."""
        fed = self.options["inputs"]
        if not self.numeric_fields():
            raise DataError("These examples have no numeric field to feed.")
        return (
            self.normalization == "given"
            or not isinstance(fed, str)
            or self.data.kind(fed).kind == "f"
        )

    @property
    def scale(self) -> Scale | None:
        """The colour scale of the raw inputs, the same for the whole split."""
        if not isinstance(fed := self.options["inputs"], str):
            return None
        values = self.data[fed].values
        sample = (
            values.reshape(-1, 1) if self.data[fed].edges is None or values.ndim == 1 else values
        )
        return self.memo("scale", (self.data, fed), lambda: scale_for(sample))
