"""From a key press to the new picture, measured inside Chromium in real JupyterLab."""

import os

import lab
import numpy as np
import records

from benchmarks.harness import heading, report, row, spell, write_audio, write_bins

PEER = """import dataviz as dv, librosa.display, matplotlib.pyplot as plt
from ipywidgets import interact
S = dv.read_corpus({!r})[0].features.values.T
@interact(step=(0, 80))
def show(step=0):
    figure, ax = plt.subplots(figsize=(10, 4))
    part, y_axis = S[:, 250 * step : 250 * step + 1000], "mel" if len(S) == 40 else "frames"
    figure.colorbar(librosa.display.specshow(part, sr=16000, hop_length=160, x_axis="s", y_axis=y_axis))
    plt.show()"""
CASES = (  # the folder, what it is, and the folder that the peer loads whole
    ("short", "5 min of audio", "short"),
    ("long", "3 h of audio", "short"),
    ("small", "5 min of 768 dims in a .bin", "small"),
    ("large", "3 h of 768 dims in a .bin", "small"),
    ("many", "10,000 files", None),
    ("records", "800 MB of TFRecords in one file", None),
)

# Both sides stop the clock when the kernel's new image is decoded and in the page.
STEP = """([target, probe]) => new Promise((done) => {
  const read = new Function(`return ${probe}`), before = read(), start = performance.now();
  const check = () => read() && read() !== before && done((performance.now() - start) / 1000);
  const watcher = new MutationObserver(check);
  watcher.observe(document.querySelector(".jp-OutputArea"), { subtree: true, attributes: true });
  document.addEventListener("load", check, true);
  const key = new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true });
  document.querySelector(target).dispatchEvent(key);
  setTimeout(() => { watcher.disconnect(); document.removeEventListener("load", check, true) }, 3000);
})"""
OURS = ".dv-surface", "document.querySelector('.dv-surface')?.dataset.serial"
THEIRS = ".noUi-handle", "(i = document.querySelector('.jp-OutputArea img'))?.naturalWidth && i.src"
PEAK = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) // 1000"


def steps(notebook, side, count=30):
    times = []
    for _ in range(count + 2):
        notebook.page.wait_for_timeout(600)
        times.append(notebook.page.evaluate(STEP, side))
    return np.array(times[2:])


def main(folder):
    write_audio(folder / "short", 1, 300)
    write_audio(folder / "long", 1, 10_800)
    write_bins(folder / "small", 1, 30_000, 768)
    write_bins(folder / "large", 1, 1_080_000, 768)
    write_audio(folder / "many", 10_000, 1)
    (folder / "records").mkdir()
    one = records.example({"inputs": [0.5, 1.5] * 50, "image": [bytes(8000)], "targets": [1]})
    (folder / "records/a.tfrecord").write_bytes(records.framed([one]) * 95_000)
    os.sync()
    with lab.running(folder) as jupyter:
        theirs, waits = {}, []
        for name in ("short", "small"):
            notebook = jupyter.open(PEER.format(name)).run()
            notebook.page.locator(".jp-OutputArea img").wait_for()
            theirs[name] = steps(notebook, THEIRS)
            notebook.close()
        heading("A step in JupyterLab, 10 s on screen")
        for name, what, peer in CASES:
            notebook = jupyter.open(f"import dataviz as dv\napp = dv.explore({name!r})\napp")
            start = notebook.page.evaluate("performance.now()")
            notebook.run().page.wait_for_function(OURS[1])
            first = (notebook.page.evaluate("performance.now()") - start) / 1000
            notebook.value("app.wait()")
            if peer:
                report(what, "interact, specshow", theirs[peer], steps(notebook, OURS), 4)
            for key in "0++++++++":
                notebook.surface.press(key)
                notebook.settle()
            waits.append((what, spell(first), f"{notebook.value(PEAK)} MB"))
            notebook.close()
        heading(
            "From running the cell in a new kernel, with the import",
            ("data", "first picture", "kernel's peak memory, after zooming"),
        )
        for wait in waits:
            row(*wait)
