import json

import pytest
from playwright.sync_api import expect

EXPLORE = "app = dv.explore(); app.normalizer; app"


def test_step_a_batch_and_move_w(notebook):
    nb = notebook(EXPLORE).tab("Batches")
    first = nb.pixels()
    nb.page.get_by_title("Next batch").click()
    second = nb.pixels()
    assert second != first and nb.value("app['Batches'].index") == 1
    tuner = nb.tab("Window").pixels()
    x, y = (nb.slider("w").bounding_box()[k] + 8 for k in "xy")
    nb.drag((x, y), (x + 50, y))
    assert nb.pixels() != tuner and nb.value("app.batches.context.back") > 19
    assert nb.tab("Batches").pixels() != second


def test_zoom_pan_and_keys(notebook):
    nb = notebook("app = dv.FeatureViewer(); app", "\n" * 90, size=(1180, 800))
    mouse, whole = nb.page.mouse, nb.span()
    mouse.move(*nb.at("features", 0.25))
    top = nb.surface.bounding_box()["y"]
    mouse.wheel(0, 60)
    nb.page.wait_for_timeout(500)
    assert nb.span() == whole and nb.surface.bounding_box()["y"] < top  # the page scrolled

    mouse.click(*nb.at("features", 0.25))
    expect(nb.page.locator(".dv-readout")).to_contain_text("Hz")
    for _ in range(4):
        mouse.wheel(0, -100)
    start, end = nb.settle().span()
    assert end - start < whole[1] / 2 and start + (end - start) / 4 == pytest.approx(
        whole[1] / 4, abs=0.03
    )

    nb.drag(nb.at("features", 0.75), nb.at("features", 0.25))
    assert nb.settle().span()[0] == pytest.approx((start + end) / 2, abs=0.03)
    assert nb.value("app.span") == pytest.approx(nb.span())

    mouse.click(*nb.at("overview", 0.5))
    nb.page.keyboard.press("+")
    assert nb.settle().span() == pytest.approx(
        [whole[1] / 2 + k * (end - start) / 4 for k in (-1, 1)], abs=0.03
    )
    nb.page.keyboard.press("]")
    assert nb.settle().value("app.recording") == 1


def test_a_gesture_answers_before_the_kernel_does(notebook):
    hold = "import time\nwith app.session.lock:\n    print('held', flush=True); time.sleep(3)"
    nb = notebook("app = dv.FeatureViewer(span=(0, 2)); app", hold)
    before, serial = nb.pixels(), nb.surface.get_attribute("data-serial")
    nb.run(1).page.locator(".jp-OutputArea-output", has_text="held").wait_for()
    nb.drag(nb.at("features", 0.75), nb.at("features", 0.25))
    nb.page.wait_for_timeout(100)
    assert nb.surface.locator("canvas").evaluate("c => c.toDataURL()") != before
    assert nb.surface.get_attribute("data-serial") == serial
    expect(nb.surface).not_to_have_attribute("data-serial", serial, timeout=20_000)
    assert nb.settle().value("app.span") == pytest.approx([1, 3], abs=0.02)


def test_playback_moves_the_playhead_and_saves_no_audio(notebook):
    nb = notebook("app = dv.FeatureViewer(); app")
    nb.drag(nb.at("waveform", 0.2), nb.at("waveform", 0.6))
    start, end = nb.settle().value("app.selection")
    assert (start, end) == pytest.approx((1.4, 4.2), abs=0.03)
    nb.page.keyboard.press(" ")
    nb.page.wait_for_function(
        f"+document.querySelector('.dv-surface').dataset.playhead > {start + 0.3}"
    )
    assert float(nb.surface.get_attribute("data-playhead")) < end
    nb.page.keyboard.press(" ")
    expect(nb.surface).to_have_attribute("data-playhead", "")
    nb.page.evaluate(f"{nb.PANEL}.context.save()")
    _, still = json.loads(nb.path.read_text())["cells"][0]["outputs"]
    assert "image/png" in still["data"] and nb.path.stat().st_size < 300_000


def test_a_row_is_traced_and_opened(notebook):
    nb = notebook("app = dv.explore(shuffle=True, batch_size=50); app.normalizer; app").tab(
        "Batches"
    )
    nb.page.mouse.click(*nb.at("batch", 20.5 / 50))
    name, frame, time = nb.value("app.batches[0].source.astype(object).iloc[20].tolist()")
    expect(nb.page.locator(".dv-line", has_text="Row 20")).to_contain_text(
        f"{name} · {time:.3f} s · frame {frame}"
    )
    nb.page.get_by_text("Open in viewer").click()
    expect(nb.page.locator(".dv-app .lm-mod-current")).to_have_text("Recordings")
    start, end = nb.settle().span()
    assert start < time < end and nb.value("app.data[app['Recordings'].recording].name") == name


def test_dragging_a_slider_while_another_cell_plots(notebook):
    plots = """import matplotlib.pyplot as plt, time
print("plotting", flush=True)
for _ in range(25):
    figure, ax = plt.subplots()
    ax.semilogy([1, 1000]); ax.set_title("$x^2$"); figure.canvas.draw(); plt.close(figure)
print("finished")"""
    nb = notebook("app = dv.BatchBrowser(batch_size=64); app.normalizer; app", plots)
    nb.run(1).page.locator(".jp-OutputArea-output", has_text="plotting").wait_for()
    nb.slider("batch").scroll_into_view_if_needed()
    x, y = (nb.slider("batch").bounding_box()[k] + 8 for k in "xy")
    for step in range(6):
        nb.drag((x + 40 * step, y), (x + 40 * step + 40, y))
    nb.page.locator(".jp-OutputArea-output", has_text="finished").wait_for()
    assert nb.settle().value("app.index") > 20
    fresh = "dv.BatchBrowser(batch_size=64, index=app.index, screen=app.screen)"
    assert nb.value(
        f"bool((((b := {fresh}).wait() or b).sheet().pixels == app.sheet().pixels).all())"
    )


def test_dark_theme_and_double_density(notebook):
    nb = notebook("app = dv.FeatureViewer(); app", dark=True, density=2)
    canvas = nb.surface.locator("canvas")
    nb.page.wait_for_function("document.querySelector('.dv-surface canvas').width > 1500")
    assert canvas.evaluate("c => c.width") == 2 * round(canvas.bounding_box()["width"])
    assert canvas.evaluate("c => c.getContext('2d').getImageData(2, 2, 1, 1).data[0]") < 40


def test_a_setting_is_adopted_from_the_map(notebook):
    nb = notebook(EXPLORE).tab("Window")
    nb.page.get_by_text("Compare contexts").click()
    nb.page.get_by_text("Click a setting to adopt it").wait_for()
    nb.page.mouse.click(*nb.settle().at("map", 1.5 / 7, 2.5 / 7))
    expect(nb.page.locator(".dv-line", has_text="5 taps")).to_be_visible()
    assert nb.tab("Batches").value("app['Batches'].batch.about.offsets") == [-7, -1, 0, 1, 7]


def test_a_finding_opens_its_place(notebook):
    nb = notebook(
        "import numpy as np\napp = dv.explore(normalizer=dv.Normalizer(np.arange(40) - 70, [9] * 40)); app"
    )
    nb.page.get_by_text("Findings (1)").click()
    nb.page.locator(".dv-table:visible").get_by_text("normalizer_mismatch").click()
    expect(nb.page.locator(".dv-app .lm-mod-current")).to_have_text("Normalization")
    assert nb.settle().value("app.page.dim") == 1 and nb.value("app.normalization") == "given"
