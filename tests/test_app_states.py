"""However an app got to its settings, it shows and gives what a fresh one does."""

import random

import numpy as np
import pytest
from makers import control, descendants, run

import dataviz as dv
from dataviz.widgets.explorer import Explorer
from dataviz.widgets.opening import open_session
from dataviz.widgets.state import Comparison

COMMON = {
    "shuffle": [False, True],
    "seed": [0, 3],
    "epoch": [0, 2],
    "index": [0, 1, 999],
    "row": [0, 5, 999],
    "valid": [None, 0.3],
    "split": ["train", "valid"],
    "normalization": ["recomputed", "none"],
    "tab": ["Batches", "Batches", "Normalization", "Findings"],
    "dim": [None, 1],
    "overlay": ["classes", "splits"],
    "show_code": [False, True],
}
SEQUENCES = {"batch_size": [4, 16], "max_length": [None, 9], "pad": ["end", "front"]}
KINDS = {
    "speech/valid": {
        "tab": ["Recordings", "Batches", "Normalization", "Window", "Findings"],
        "features": [None, "mfcc"],
        "rows": ["context", "chunks", "recordings"],
        "chunk": [50, 300],
        "stride": [None, 20],
        "max_length": [None, 400],
        "by_length": [False, True],
        "multi_hot": [False, True],
        "normalization": ["recomputed", "recording", "none"],
        "context": [[0], [-900, 0], dv.Context.bdnn(5, 2)],
        "edges": ["zero", "drop"],
        "recording": [0, 1],
        "span": [None, (1, 2)],
        "selection": [None, (1.2, 1.5)],
        "normalized": [False, True],
        "comparison": [None, Comparison((dv.Context([0]), dv.Context([-1, 0])), None)],
    },
    "gestures.ts": SEQUENCES | {"layout": ["time_first", "flat"], "one_hot": [False, True]},
    "reviews.txt": SEQUENCES | {"cut": [None, "front"], "by_length": [False, True]},
    "network": SEQUENCES | {"inputs": ["traffic", "delay"], "field": [None, "jitter"]},
    "ratings.csv": {"shape": [(64, 64), (20, 90)]},
}


def on_screen(widget):
    """Return the texts, code and table that can be seen, in order."""
    if widget.get_state("layout") and widget._trait_values["layout"].display == "none":
        return []
    if type(widget).__name__ == "Tab":
        return [widget.titles, *on_screen(widget.children[widget.selected_index])]
    if type(widget).__name__ in ("HTML", "_Listing", "_Page", "Surface"):
        state = widget.get_state()
        frame = state.get("frame", {})
        return [state.get(name) for name in ("value", "text", "page")] + [frame.get("image")]
    return [text for child in getattr(widget, "children", ()) for text in on_screen(child)]


def press(app, text):
    if any(getattr(each, "description", "") == text for each in descendants(app)):
        control(app, text).click()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", KINDS)
def test_any_way_to_some_settings_equals_a_fresh_app(name, seed):
    rng, choices, path = random.Random(f"{name}{seed}"), COMMON | KINDS[name], dv.demo.path(name)
    app = dv.explore(path)
    for _ in range(3):
        for _ in range(9):
            offered = [key for key in choices if app.session.offers(key)]
            setting = rng.choice(
                [*offered, "tab", "tab", *(["rows"] * 3 if "rows" in offered else [])]
            )
            try:
                setattr(app, setting, rng.choice(choices[setting]))
            except (dv.DataError, IndexError) as error:
                is_for_other_rows = setting == "max_length" and "With chunk=" in str(error)
                assert (
                    is_for_other_rows
                    or setting in ("split", "recording")
                    or "was stopped" in str(error)
                )
            press(app, rng.choice(["Stop", "Start again", "nothing"]))
        press(app, "Stop")
        press(app, "Start again")
        app.wait()
        state = app.session.view.trait_values() | {"split": app.split}
        offered = filter(app.session.offers, choices)
        settings = {key: state[key] if key in state else app.session.get(key) for key in offered}
        if "recording" in settings:
            settings["recording"] = app.recording
        session = open_session(path, {})  # given to explore, some would go to the reader
        session.change(**settings)
        fresh = Explorer(session)
        fresh.wait()
        assert on_screen(app) == on_screen(fresh), settings
        assert app.code() == fresh.code() and len(app.batches) == len(fresh.batches)
        if len(app.batches):
            for batches in (fresh.batches, run(app.code())["batches"]):
                for key, values in app.batches[-1].items():
                    np.testing.assert_array_equal(values, batches[-1][key])
        fresh.close()
    app.close()
