"""What only a real browser shows: a frozen app, a reopened notebook, values that it sends back."""

import json

from playwright.sync_api import expect

SLOW_CHECK = """import threading
from dataviz.widgets import session
from dataviz.core.work import progress
def endless(*_, **__):
    for _ in progress(range(6000), 6000, "Checking"):
        threading.Event().wait(0.02)
session.check = endless
app = dv.explore(); app"""
SCORES = "corpus = dv.read_corpus(dv.demo.path('speech/train'))\n"
SCORES += "scores = [0.9 * recording.frame_labels for recording in corpus]\n"


def test_the_app_answers_during_a_long_check_and_a_cell_that_prints_its_code(notebook):
    nb = notebook(SLOW_CHECK, "print(app.code())")
    nb.run(1).page.locator(".jp-OutputArea-output", has_text="batches = dv.").wait_for(
        timeout=10_000
    )
    first = nb.pixels()
    nb.page.get_by_title("Next recording").first.click()
    assert nb.pixels() != first
    nb.button("Stop").click()
    nb.page.get_by_text("Stopped: checking").wait_for(timeout=10_000)


def test_a_notebook_reopens_on_its_last_view_without_its_kernel(notebook):
    nb = notebook("app = dv.explore(); app")
    still = nb.page.locator("img.dv-still")
    first = still.get_attribute("src")
    nb.tab("Batches").value("app.wait()")
    expect(still).to_be_hidden()
    last = nb.value("__import__('base64').b64encode(app.page.sheet().snapshot()).decode()")
    expect(still).to_have_attribute("src", f"data:image/png;base64,{last}")
    nb.page.evaluate(f"{nb.PANEL}.context.save()")
    outputs = json.loads(nb.path.read_text())["cells"][0]["outputs"]
    assert "".join(outputs[-1]["data"]["image/png"]).strip() == last and last not in first

    nb.page.evaluate(f"{nb.PANEL}.sessionContext.shutdown()")
    nb.page.reload()
    complaint = nb.page.get_by_text("model not found")
    complaint.wait_for(state="attached")
    expect(complaint).to_be_hidden()
    expect(still).to_be_visible()
    assert still.get_attribute("src").endswith(last)


def test_a_threshold_is_not_rounded_by_its_slider(notebook):
    nb = notebook(f"{SCORES}app = dv.FeatureViewer(corpus, scores=scores, threshold=0.004); app")
    nb.value("setattr(app, 'threshold', 0.12345)")
    nb.page.get_by_title("Next recording").click()
    assert nb.settle().value("app.threshold") == 0.12345
    nb.page.locator(".dv-app .widget-slider:visible .noUi-handle").press("ArrowRight")
    assert nb.settle().value("app.threshold") == 0.13


def test_a_map_goes_when_the_features_change(notebook):
    nb = notebook("app = dv.WindowTuner(); app")
    nb.button("Compare grids").click()
    nb.page.get_by_text("Click a setting to adopt it").wait_for()
    nb.slider("bands").press("ArrowRight")
    expect(nb.page.get_by_text("Click a setting to adopt it")).to_be_hidden()
    assert "map" not in nb.settle().surface.evaluate("root => root.regions")


def test_the_reason_for_a_failed_comparison_stays(notebook):
    nb = notebook(
        "import numpy as np\nx = np.full((300, 2), np.nan)\n"
        "app = dv.explore([x] * 4, labels=[np.arange(300) // 50 % 2] * 4, tab='Window'); app"
    )
    nb.button("Compare contexts").click()
    error = nb.page.locator(".dv-error:visible")
    expect(error).to_contain_text("not finite")
    nb.page.mouse.move(*nb.at("features"))
    nb.value("app.wait()")
    nb.page.wait_for_timeout(1000)
    expect(error).to_contain_text("not finite", timeout=100)
    nb.value("setattr(app, 'comparison', None)")
    expect(error).to_be_hidden()


def test_the_sound_and_the_readout_go_with_their_recording(notebook):
    nb = notebook("app = dv.FeatureViewer(); app")
    nb.page.mouse.click(*nb.at("features", 0.5))
    readout = nb.page.locator(".dv-readout")
    expect(readout).to_contain_text("Hz")
    before = readout.inner_text()
    nb.page.keyboard.press(" ")
    expect(nb.surface).not_to_have_attribute("data-playhead", "")
    nb.page.keyboard.press("]")
    expect(nb.surface).to_have_attribute("data-playhead", "", timeout=2500)
    expect(nb.settle().page.locator(".dv-readout")).to_contain_text("Hz")
    assert readout.inner_text() != before


def test_every_tab_fits_700_pixels(notebook):
    nb = notebook("app = dv.explore(); app.wait(); app", size=(880, 1100))
    app = nb.page.locator(".dv-app").first
    box = app.bounding_box()
    assert box["width"] <= 705
    for tab in ("Batches", "Normalization", "Window", "Findings"):
        nb.tab(tab)
        parts = app.locator(".lm-TabBar-tab:visible, .dv-bar > :visible, canvas:visible")
        rights = parts.evaluate_all("all => all.map(x => x.getBoundingClientRect().right)")
        assert max(rights) <= box["x"] + box["width"] + 1, tab
