"""Remake the demo corpus in dataviz/demo/speech: synthetic speech in noise, with labels.

The package does not depend on a synthesizer, so install one just for this script:

    pip install piper-tts huggingface_hub scipy soundfile
    python scripts/make_demo.py

The first run downloads three voices of rhasspy/piper-voices from huggingface.co.
"""

from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from scipy import ndimage, signal

OUT = Path(__file__).resolve().parents[1] / "dataviz" / "demo" / "speech"
SEED = 7
RATE = 16_000
LEVEL_DB = -31  # RMS of each mix; louder would cost FLAC bits, and the corpus ships in the wheel
ROOM_SNR_DB = 40  # "clean" keeps a floor, because digital silence would dominate log features
AUDIBLE_DB = -22  # relative to the phrase's RMS
MIN_PAUSE = 0.2  # seconds; shorter dips are stop closures, which belong to the speech
VOICES = {
    "lj": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
# Split, voice, noise and SNR in dB, then the text. Each "|" is a pause, so a text with none at
# one of its ends gives a file that begins or ends in speech.
RECORDINGS = {
    ("train", "lj", "clean", None): (
        "|The kettle has just boiled.|Would you like some tea?|We ran out of coffee yesterday.|"
    ),
    ("train", "cori", "fan", 20): (
        "Our train is running late again.|Go ahead,|and order without me.|I will have the soup.|"
    ),
    ("train", "john", "pink", 5): (
        "|I left the ladder behind the garage.|Please bring it in before it starts to rain."
    ),
    ("train", "lj", "street", 10): (
        "Turn left at the bakery.|No,|the other one.|Keep going until you see the school.|"
    ),
    ("train", "cori", "pink", -5): (
        "|Can you hear me better now?|The line is terrible.|I will try calling from the garden.|"
    ),
    ("train", "john", "clean", None): (
        "Good morning.|Has anybody moved my bicycle?|It was by the door on Monday."
    ),
    ("train", "lj", "fan", 0): (
        "|The printer upstairs has eaten another page.|Try the one in the library."
    ),
    ("train", "cori", "street", 5): (
        "|Two lemons,|a large bag of rice,|and some butter if you have any left.|Thank you.|"
    ),
    ("train", "john", "fan", 15): (
        "|Well,|the river rose a little overnight,|but the road to the farm is still dry.|"
    ),
    ("valid", "cori", "clean", None): (
        "|Leave the kitchen window open.|The paint needs another hour to dry,|maybe even two."
    ),
    ("valid", "john", "street", 0): (
        "Wait for me by the bridge.|I have your umbrella and your keys.|All right?|"
    ),
    ("valid", "lj", "pink", 10): (
        "|Dinner is nearly ready.|Find yourself a chair,|and try not to step on the dog.|"
    ),
}


def rms(x: np.ndarray) -> float:
    return float(np.sqrt(np.mean(x**2)))


def at_level(x: np.ndarray, db: float = 0) -> np.ndarray:
    return x * 10 ** (db / 20) / rms(x)


def load_voice(path: str) -> PiperVoice:
    config = hf_hub_download("rhasspy/piper-voices", f"{path}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", path), config)


def say(voice: PiperVoice, text: str) -> list[np.ndarray]:
    """Return the audible stretches of a phrase: one, unless the voice pauses by itself."""
    x = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    x = at_level(signal.resample_poly(x.astype(float), RATE, voice.config.sample_rate))
    # A short, centred window, so that neither edge is smeared or shifted.
    power = ndimage.uniform_filter1d(x**2, RATE // 100)
    loud = np.flatnonzero(power > 10 ** (AUDIBLE_DB / 10))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > MIN_PAUSE * RATE) + 1)
    parts = [x[run[0] : run[-1] + 1] for run in runs if len(run) > RATE // 20]
    # Fades of 2 ms keep the cuts from clicking.
    return [p * signal.windows.tukey(len(p), 0.004 * RATE / len(p)) for p in parts]


def arrange(
    voice: PiperVoice, text: str, rng: np.random.Generator
) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """Return the phrases with random pauses among them, and their spans in samples."""
    phrases = [say(voice, phrase) for phrase in text.strip("|").split("|")]
    parts = [part for phrase in phrases for part in phrase]
    spoken = sum(map(len, parts))
    total = int(np.clip(spoken / rng.uniform(0.5, 0.62), 7 * RATE, 9 * RATE))
    paused = np.array([text.startswith("|"), *[True] * (len(parts) - 1), text.endswith("|")])
    # A hesitation within a phrase stays short; the spare time goes between phrases.
    between = [i == 0 for phrase in phrases for i in range(len(phrase))] + [True]
    weights = rng.gamma(1.5, size=len(paused)) * paused * between
    shortest = paused * MIN_PAUSE * RATE
    pauses = (shortest + (total - spoken - shortest.sum()) * weights / weights.sum()).astype(int)
    x, spans = np.zeros(pauses[0]), []
    for part, pause in zip(parts, pauses[1:], strict=True):
        spans.append((len(x), len(x) + len(part)))
        x = np.concatenate([x, part, np.zeros(pause)])
    return x, spans


def make_noise(kind: str, n: int, rng: np.random.Generator) -> np.ndarray:
    t = np.arange(n) / RATE
    hz = np.fft.rfftfreq(n, 1 / RATE)

    def coloured(slope: float, knee: float) -> np.ndarray:
        # Nothing below 40 Hz: inaudible rumble would count towards the SNR.
        gain = (hz >= 40) * np.maximum(hz, knee) ** (-slope / 2)
        return at_level(np.fft.irfft(np.fft.rfft(rng.standard_normal(n)) * gain, n))

    if kind == "fan":
        hum = sum(np.sin(2 * np.pi * (100 * k * t + rng.random())) / k for k in range(1, 9))
        return coloured(2, 400) + hum
    if kind == "street":
        # Passing cars swell and fade, so that energy alone does not give the labels away.
        cars = sum(np.exp(-(((t - at) / 0.7) ** 2)) for at in rng.uniform(0, t[-1], 3))
        return coloured(2, 150) + 1.5 * cars * coloured(2.5, 1000)
    return coloured({"pink": 1, "clean": 1.5}[kind], 40)


def main() -> None:
    rng = np.random.default_rng(SEED)
    onnxruntime.set_seed(SEED)  # the voices draw their own random numbers
    voices = {name: load_voice(path) for name, path in VOICES.items()}
    for number, ((split, voice, kind, snr), text) in enumerate(RECORDINGS.items(), 1):
        speech, spans = arrange(voices[voice], text, rng)
        # The SNR counts labelled speech only, so it does not depend on how long the pauses are.
        speech /= rms(np.concatenate([speech[a:b] for a, b in spans]))
        noise = at_level(make_noise(kind, len(speech), rng), -(ROOM_SNR_DB if snr is None else snr))
        mix = at_level(speech + noise, LEVEL_DB)
        assert np.abs(mix).max() < 1, "the mix would clip"
        stem = f"{voice}_{number:02d}_{kind}" + ("" if snr is None else f"_{snr}dB")
        folder = OUT / split
        folder.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{stem}.flac", mix, RATE, "PCM_16", compression_level=1.0)
        # Seven decimals give a sample's time exactly, so no label ends after its file.
        labels = "".join(f"{a / RATE:.7f}\t{b / RATE:.7f}\tspeech\n" for a, b in spans)
        (folder / f"{stem}.txt").write_text(labels, newline="\n")
        print(f"{split}/{stem}: {len(mix) / RATE:.1f} s")


if __name__ == "__main__":
    main()
