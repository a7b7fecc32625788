"""Take the README's screenshot in real JupyterLab: ``python scripts/screenshot.py``.

It shows a PyTorch DataLoader over the demo's synthetic speech, whose collator pads the labels with
a real class. Above is the finding, and below the batch that a click on it opens.
"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests" / "browser"))
import lab  # noqa: E402

CELL = """
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

import dataviz as dv

torch.manual_seed(0)
utterances = []
for recording in dv.read_corpus(dv.demo.path("speech"), split="all"):
    mel = torch.tensor(recording.features.values)
    mel = (mel - mel.mean(0)) / mel.std(0)
    labels = torch.tensor(recording.frame_labels).long()
    for start in range(0, len(mel) - 400, 100):
        stop = start + int(torch.randint(200, 400, ()))
        utterances.append((mel[start:stop], labels[start:stop]))


def collate(items):
    mels, labels = zip(*items)
    return {
        "mel": pad_sequence(mels, batch_first=True),
        "labels": pad_sequence(labels, batch_first=True),
    }


loader = DataLoader(utterances, 4, shuffle=True, collate_fn=collate)
app = dv.explore(loader, grid=recording.features.grid)
app
"""


def photograph(notebook, part):
    notebook.page.mouse.move(0, 0)
    file = notebook.page.locator(part).first.screenshot()
    return Image.open(io.BytesIO(file)).convert("RGB")


with tempfile.TemporaryDirectory() as folder, lab.running(folder) as jupyter:
    notebook = jupyter.open(CELL, density=1.25, size=(1180, 2200)).run().settle()
    kinds = notebook.value("[finding.kind for finding in app.findings]")
    assert kinds == ["padding_as_class"], kinds
    row = notebook.tab("Findings").page.locator(".dv-app td", has_text=kinds[0])
    row.wait_for()
    finding = photograph(notebook, ".dv-app")
    row.click()
    batch = photograph(notebook.settle(), ".dv-app .widget-tab")

both = Image.new("RGB", (finding.width, finding.height + batch.height), "white")
both.paste(finding)
both.paste(batch, ((finding.width - batch.width) // 2, finding.height))
both.quantize(256, Image.Quantize.MEDIANCUT).save(ROOT / "docs" / "explore.png", optimize=True)
