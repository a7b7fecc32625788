"""The lines of Python that rebuild a session's data, normalizer and batcher."""

import keyword

from ipywidgets import Widget

from dataviz.code import Code, Program, changed, variables
from dataviz.widgets.session import Session

_TAKEN = {
    *keyword.kwlist,
    "batch",
    "batches",
    "dv",
    "normalized",
    "normalizer",
    "partial",
    "summary",
}


class Script(Program):
    """Asking for a variable writes the lines that define it, once. Only settings are read."""

    def __init__(self, session: Session) -> None:
        self._session = session
        held = {f"splits[{name!r}]": data for name, data in session.splits.items()}
        held |= session.options | {"features": session.reading.features}
        held["scores.given"] = getattr(getattr(session.view, "scores", None), "given", None)
        widgets = {name: vars(x) for name, x in variables().items() if isinstance(x, Widget)}
        apps = [
            name for name, attributes in widgets.items() if attributes.get("session") is session
        ]
        places = {f"{app}.{name}": value for app in apps[:1] for name, value in held.items()}
        super().__init__([x for x in session.opened.splits.values() if not x.recipe], places)

    def _name(self, split: str, thing: str) -> str:
        """Return the variable for a split's data, summary or batches."""
        session = self._session
        if session.splits[split] is session.base:
            return thing
        names, own = [str(each).lower() for each in session.splits], str(split).lower()
        if not own.isidentifier() or own in {*_TAKEN, session.NOUN} or names.count(own) > 1:
            own = f"split_{list(session.splits).index(split)}"
        return own if thing == session.NOUN else f"{own}_{thing}"

    def data(self, split: str) -> Code:
        """Return the variable of a split, with the chosen features."""
        session = self._session
        name = self._name(split, session.NOUN)
        source = self.literal(session.splits[split], name)
        if session.reading.features is not None:
            source = self.call(f"{source}.with_features", session.reading.features)
        return self.define(name, source)

    def summary(self, split: str) -> Code:
        """Return the variable of a split's summary."""
        return self.define(self._name(split, "summary"), f"dv.summarize({self.data(split)})")

    def fed_summary(self, split: str) -> Code:
        """Return the variable of a split's summary under the normalizers of its groups."""
        summary = self.call("dv.summarize", self.data(split), normalizer=self._session.grouping)
        return self.define(self._name(split, "normalized"), summary)

    def normalizer(self) -> Code | None:
        """Return the variable of the normalizer in use, if there is one."""
        session, chosen = self._session, self._session.normalizer
        if session.normalization == "recomputed":
            return self.define("normalizer", f"{self.summary(session.training)}.normalizer()")
        return self.define("normalizer", self.literal(chosen, "normalizer")) if chosen else None

    def batches(self, split: str) -> Code:
        """Return the variable of a split's batcher."""
        session, given, kind = self._session, self._session.given, self._session.batcher_type
        epoch = session.batching.epoch
        if given is not None and not session.options:
            made, first = self.borrow(given, "batches"), given.position[0]
        else:
            data, normalizer = self.data(split), self.normalizer() if session.normalizes else None
            options = changed(
                session.BATCHER, session.arguments(split, session.grouping or normalizer)
            )
            is_ours = kind is session.BATCHER
            name = f"dv.{kind.__name__}" if is_ours else self.borrow(kind, "Batches")
            made, first = self.call(name, data, **options), 0
            if given is not None and given.position[2] > 1:
                made = Code(f"{made}.shard{given.position[1:]}")
        later = f".from_epoch({epoch})" if epoch != first else ""
        if session.is_one_epoch:
            later = f".epoch({epoch})"
        name = "batches" if split == session.split else f"{session.NOUN}_batches"
        return self.define(name, made + later)
