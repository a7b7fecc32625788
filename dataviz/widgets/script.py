"""The lines of Python that rebuild a session's data, normalizer and batcher."""

import keyword

from ipywidgets import Widget

from dataviz.widgets import code
from dataviz.widgets.code import Code
from dataviz.widgets.session import Session

_TAKEN = {*keyword.kwlist, "batch", "batches", "dv", "normalizer", "partial", "summary"}


def name(session: Session, split: str) -> Code:
    """Return a split's variable."""
    if session.splits[split] is session.splits[session.split]:
        return Code(session.NOUN)
    names, own = [str(each).lower() for each in session.splits], str(split).lower()
    free = own.isidentifier() and own not in {*_TAKEN, session.NOUN} and names.count(own) == 1
    return Code(own if free else f"split_{list(session.splits).index(split)}")


def _source(session: Session, split: str) -> Code:
    if recipe := session.data_of(split).recipe:
        return code.of_recipe(recipe)
    widgets = ((name, x) for name, x in code.variables() if isinstance(x, Widget))
    app = next((name for name, x in widgets if vars(x).get("session") is session), "")
    unnamed = f"{app}.splits[{split!r}]" if app else name(session, split)
    source = code.variable(session.splits[split], unnamed)
    features = getattr(session, "features", None)
    return source if features is None else code.call(f"{source}.with_features", features)


def data(session: Session, split: str) -> list[str]:
    """Return the line that gives a split its variable."""
    own, source = name(session, split), _source(session, split)
    if own == source:
        return [f"# {own} stands for the data in memory that this app shows"]
    return [f"{own} = {source}"]


def summary(session: Session, split: str) -> str:
    """Return the line that summarizes a split."""
    own = name(session, split)
    return f"{'' if split == session.split else f'{own}_'}summary = dv.summarize({own})"


def normalizer(session: Session, choice: str = "") -> list[str]:
    """Return the lines that define ``normalizer``: the chosen one, or another."""
    choice, training = choice or session.normalization, session.training
    if choice == "recomputed" and not session.saved_as:
        other = data(session, training) if session.split != training else []
        fitted = summary(session, training)
        return [*other, fitted, f"normalizer = {fitted.split()[0]}.normalizer()"]
    if choice == "recomputed":
        return [f"normalizer = {code.call('dv.read_normalizer', session.saved_as)}"]
    chosen = getattr(session, choice, None)
    if chosen is None:
        return ["normalizer = None"]
    if chosen.recipe:
        return [f"normalizer = {code.of_recipe(chosen.recipe)}"]
    parts = [code.call("dv.Normalizer", chosen[f].mean, chosen[f].std, f) for f in chosen.fields]
    spelled = parts[0] if len(parts) == 1 else f"dv.Normalizer.join([{', '.join(parts)}])"
    return [f"normalizer = {code.variable(chosen, spelled)}"]


def batches(session: Session) -> list[str]:
    """Return the lines that define ``batches``."""
    options = session.batcher_options()
    lines = normalizer(session) if options.get("normalizer") is not None else []
    options = code.changed(session.BATCHER, options)
    if lines:
        options["normalizer"] = Code("normalizer")
    made = code.call(f"dv.{session.BATCHER.__name__}", Code(session.NOUN), **options)
    epoch = f".from_epoch({session.epoch})" if session.epoch else ""
    shard = f".shard{session.shard}" if session.shard[1] > 1 else ""
    return [*lines, f"batches = {made}{epoch}{shard}"]
