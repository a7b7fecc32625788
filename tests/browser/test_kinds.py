import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("name", ["gestures.ts", "reviews.txt", "ratings.csv", "network"])
def test_stepping_through_each_kind(notebook, name):
    nb = notebook(f"app = dv.explore(dv.demo.path({name!r})); app.normalizer; app").tab("Batches")
    before = nb.pixels()
    nb.page.get_by_title("Next batch").click()
    assert nb.pixels() != before and nb.value("app['Batches'].index") == 1
    nb.page.mouse.click(*nb.at("batch", 0.1, 0.01))
    expect(nb.page.locator(".dv-line", has_text="Row ")).not_to_contain_text("Row 0")
    if name == "reviews.txt":
        nb.page.mouse.click(*nb.at("lengths", 0.2))
        expect(nb.page.locator(".dv-line", has_text="Epoch 0")).to_contain_text("cut short")
    assert nb.tab("Normalization").pixels() != before
