"""Make the synthetic sequences, text, ratings and records of the demo. Needs the test extra."""

import gzip
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
import records  # noqa: E402

FOLDER = ROOT / "dataviz" / "demo"
random = np.random.RandomState(0)


def gestures():
    lines = ["# Synthetic pen strokes: x, y and pressure.", "@problemName Gestures"]
    lines += ["@classLabel true circle wave zigzag", "@data"]
    for name in random.choice(["circle", "wave", "zigzag"], 120):
        t = np.linspace(0, 2 * np.pi, random.randint(15, 60))
        x, y = {
            "circle": (np.cos(t), np.sin(t)),
            "wave": (t / np.pi - 1, np.sin(2 * t) / 2),
            "zigzag": (np.abs(t % 2 - 1) * 2 - 1, 1 - t / np.pi),
        }[name]
        stroke = np.array([40 * x + 100, 30 * y + 60, 5 + 3 * np.sin(t / 2)])
        stroke += random.normal(size=stroke.shape) * [[2], [2], [0.3]]
        lines.append(":".join([*(",".join(f"{v:.1f}" for v in dim) for dim in stroke), name]))
    (FOLDER / "gestures.ts").write_text("\n".join(lines) + "\n")


def reviews():
    things = "soup bread coffee service terrace music salad dessert menu wine cheese curry".split()
    things += "gnocchi ramen paella tagine sorbet falafel chowder brioche risotto goulash".split()
    words = {
        "good": "fine warm fresh lovely generous superb",
        "bad": "cold bland slow stale noisy grim",
    }
    weights = 1 / np.arange(1, len(things) + 1) ** 1.5
    lines = []
    for label in random.choice(list(words), 400):
        clauses = [
            f"the {random.choice(things, p=weights / weights.sum())} was "
            f"{random.choice(['', '', 'very ', 'rather '])}{random.choice(words[label].split())}"
            for _ in range(random.geometric(0.45))
        ]
        lines.append(f"{' and '.join(clauses).capitalize()}.\t{label}\n")
    (FOLDER / "reviews.txt").write_text("".join(lines))


def ratings():
    users, items = random.normal(size=(200, 3)), random.normal(size=(400, 3))
    chance = np.outer(random.lognormal(0, 0.7, 200), 1.2 / np.arange(3, 403) ** 0.85)
    lines = ["user,item,rating\n"]
    for user, item in np.argwhere(random.uniform(size=chance.shape) < chance):
        stars = np.clip(round(3.4 + 0.6 * users[user] @ items[item] + random.normal(0, 0.4)), 1, 5)
        lines.append(f"u{user:03},{item * 37 % 401:04},{stars}\n")
    (FOLDER / "ratings.csv").write_text("".join(lines))


def network():
    for name in ("train/part-0", "train/part-1", "valid/part-0"):
        examples = []
        for paths in random.randint(12, 30, 40):
            traffic, hops = random.uniform(0.05, 0.9, paths), random.randint(1, 5, paths)
            delay = 0.001 * hops / (1 - traffic) * random.lognormal(0, 0.1, paths)
            fields = {"traffic": traffic, "delay": delay, "jitter": delay**2 * 30, "hops": hops}
            examples.append(records.example({k: v.tolist() for k, v in fields.items()}))
        path = FOLDER / "network" / f"{name}.tfrecords.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(records.framed(examples), mtime=0))


for make in (gestures, reviews, ratings, network):
    make()
