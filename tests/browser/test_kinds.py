import pytest
from makers import needs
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


LOADER = """import torch
rows = torch.randn(40, 150, 40, generator=torch.Generator().manual_seed(0))
rows[27, 60:70] = torch.nan
app = dv.explore(torch.utils.data.DataLoader(rows, 8)); app"""


def test_from_a_dataloader_to_a_finding_to_its_row(notebook):
    needs("torch")
    nb = notebook(LOADER)
    first = nb.pixels()
    nb.tab("Findings").page.locator(".dv-table:visible").get_by_text("non_finite").click()
    expect(nb.page.locator(".dv-app .lm-mod-current")).to_have_text("Batches")
    expect(nb.page.locator(".dv-line", has_text="Row 3")).to_be_visible()
    assert nb.pixels() != first and nb.value("app.index") == 3
    nb.page.mouse.move(*nb.at("batch", 65 / 150, 1 - 3.5 / 8))
    expect(nb.page.locator(".dv-readout:visible")).to_contain_text("nan")
    nb.page.mouse.click(*nb.at("source"))
    expect(nb.page.locator(".dv-app .lm-mod-current")).to_have_text("Recordings")
    assert nb.value("app.data[app.recording].name") == "batch 3, row 3"
