"""Whole jobs on real files, with pointer and keyboard."""

import configparser

import numpy as np
import pytest
import scipy.io
from makers import run
from playwright.sync_api import expect


def explore(notebook, path):
    return notebook(f"app = dv.explore({str(path)!r}); app")


def copied_code(nb):
    nb.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    nb.button("Code").click()
    expect(nb.page.locator(".dv-listing")).to_contain_text("batches =", timeout=30_000)
    nb.button("Copy").click()
    nb.button("Copied").wait_for()
    return nb.page.evaluate("navigator.clipboard.readText()")


def save(nb, path):
    nb.tab("Normalization").value("app.wait()")
    nb.type("file (.mat, .npz or .ini)", path)
    nb.button("Save recomputed").click()
    nb.page.get_by_text(f"Wrote {path}").wait_for()


@pytest.mark.filterwarnings("ignore::dataviz.DataWarning")
def test_from_meetings_to_a_training_loop(notebook, real, tmp_path):
    nb = explore(notebook, real / "meetings").tab("Findings")
    nb.page.get_by_text("no sign of a lag").wait_for()
    nb.tab("Window").slider("bands").press("ArrowRight")
    nb.page.get_by_text("41 log-mel bands").wait_for()
    nb.button("Compare contexts").click()
    nb.page.get_by_text("Click a setting to adopt it").wait_for()
    nb.page.mouse.click(*nb.settle().at("map", 4.5 / 7, 5.5 / 7))
    nb.page.get_by_text("reaches 370 ms back").wait_for()
    save(nb, tmp_path / "meetings.mat")
    code = copied_code(nb)
    assert "w=37, u=18" in code and "meetings.mat" in code
    centres = np.concatenate([b["inputs"].reshape(-1, 7, 41)[:, 3] for b in run(code)["batches"]])
    assert len(centres) == 7 * 2998 and abs(centres.std() - 1) < 0.1


def test_the_stored_normalizer_and_one_row_of_bdnn(notebook, real):
    nb = explore(notebook, real / "bdnn").tab("Findings")
    nb.page.get_by_text("the mean of per-file stds").click()
    nb.page.get_by_text("stored normalizer: mean").wait_for()
    nb.tab("Batches").page.get_by_text("shuffle", exact=True).click()
    nb.value("app.wait()")
    nb.page.mouse.click(*nb.settle().at("batch", 204.5 / 512))
    said = nb.page.locator(".dv-line", has_text="Row 204").inner_text().split(" · ")
    name, frame = said[1], int(said[2].removeprefix("frame "))
    stored = scipy.io.loadmat(real / "bdnn/global_normalize_factor.mat")
    raw = np.fromfile(real / f"bdnn/{name}.bin", "<f4").reshape(768, -1)[:, frame]
    fed = nb.value("app['Batches'].batch['inputs'][204].reshape(7, -1)[3].tolist()")
    expected = (raw - stored["global_mean"].ravel()) / stored["global_std"].ravel()
    np.testing.assert_allclose(fed, expected, atol=1e-5)


def test_a_block_size_and_the_ini(notebook, real, tmp_path):
    nb = explore(notebook, real / "ratings/ratings.csv")
    nb.type("users in a block", 224)
    nb.type("items", 1000)
    nb.page.get_by_text("3,333.5 on average").wait_for()  # 100,004 ratings in 3 × 10 blocks
    assert run(copied_code(nb))["batches"].shape == (224, 1000)

    save(explore(notebook, real / "routenet"), tmp_path / "config.ini")
    (written := configparser.ConfigParser()).read(tmp_path / "config.ini")
    assert {"mean_delay", "std_delay", "mean_traffic", "std_traffic"} <= {*written["Normalization"]}
    assert "mean_links" not in written["Normalization"]
