"""Static pictures, from arrays to PNG."""

import io

import librosa.display
import matplotlib
import numpy as np
from makers import GRID
from matplotlib import pyplot
from PIL import Image

import dataviz as dv
from benchmarks.harness import compare, heading, speech

matplotlib.use("agg")


def png(draw):
    figure, ax = pyplot.subplots(figsize=(10, 3.4))
    draw(ax)
    figure.savefig(file := io.BytesIO(), format="png")
    pyplot.close(figure)
    return Image.open(file).size, round(ax.get_xlim()[1])


def agree(ours, theirs):
    assert ours == theirs, (ours, theirs)


def length(seconds, what, goals):
    mel = dv.features.log_mel(dv.Audio(speech(seconds), 16000), GRID, 80)
    labels = np.arange(len(mel)) // 150 % 2
    bars = [(t, 1.5) for t in np.arange(1.5, seconds - 1, 3)]

    def dress(ax, image):
        ax.broken_barh(bars, (0.95, 0.05), transform=ax.get_xaxis_transform())
        ax.figure.colorbar(image)

    def specshow(ax):
        dress(
            ax,
            librosa.display.specshow(
                mel.values.T, sr=16000, hop_length=160, x_axis="s", y_axis="mel", ax=ax
            ),
        )

    def imshow(ax):
        dress(
            ax, ax.imshow(mel.values.T, aspect="auto", origin="lower", extent=(0, seconds, 0, 80))
        )

    def ours():
        return png(lambda ax: dv.plot.spectrogram(mel, labels, ax=ax))

    for peer, goal in zip((specshow, imshow), goals, strict=True):
        compare(what, ours, peer.__name__, lambda peer=peer: png(peer), agree, goal, rounds=3)


def main(folder):
    heading("80 bands with labels, to PNG")
    length(3600, "one hour", (100, 8))
    length(10, "10 s", (None, None))
