"""From a JPEG file to a record with every check, beside Pillow decoding that file; then many photos."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from models.analysis.model import load_model
from models.demo import FOLDER, demo_bundle
from models.io.readers import read_entries
from tests.benchmarks.timing import compare, report, time_in_turns, time_process

FRAMES = {"1 MP": (1280, 960), "8 MP": (3280, 2464), "50 MP": (8160, 6120)}


def camera_jpeg(path, size):
    """A demo filter as a colour camera of this size would save it."""
    with Image.open(FOLDER / "filter" / "D2.png") as demo:
        frame = Image.new("L", size, demo.getpixel((0, 0)))
        frame.paste(demo.resize((size[1], size[1]), Image.Resampling.BICUBIC), ((size[0] - size[1]) // 2, 0))
    rng = np.random.default_rng(0)
    tinted = (np.asarray(frame.point(lambda level, tint=tint: level * tint)) for tint in (1, 0.97, 0.9))
    channels = [
        Image.fromarray(levels + rng.integers(4, size=levels.shape, dtype=np.uint8)) for levels in tinted
    ]
    Image.merge("RGB", channels).save(path, quality=90)


def main():
    model = load_model(demo_bundle("filter"))

    def analyze(path):
        (record,) = model.analyze([entry.load() for entry in read_entries(path)])
        assert record.probabilities, record.message

    def decode(path):
        with Image.open(path) as image:
            image.load()

    def race(name, path, target):
        seconds = time_in_turns([partial(analyze, path), partial(decode, path)], repeats=5, turns=5)
        compare(f"{name} JPEG to record", *seconds, times_better=target)

    with tempfile.TemporaryDirectory() as folder:
        for name, size in FRAMES.items():
            path = Path(folder, f"{name}.jpg")
            camera_jpeg(path, size)
            race(name, path, 1 / 1.5 if name == "8 MP" else None)
        grey = Path(folder, "grey.jpg")  # the hardest case, since the peer has no colour to decode
        with Image.open(Path(folder, "8 MP.jpg")) as image:
            image.convert("L").save(grey, quality=90)
        race("8 MP grey", grey, 1 / 2)
        for count in (300, 3000):
            table = Path(folder, "photos.csv")
            for number in range(count):
                if not (link := Path(folder, f"{number}.jpg")).exists():
                    link.hardlink_to(Path(folder, "1 MP.jpg"))
            table.write_text("file\n" + "".join(f"{number}.jpg\n" for number in range(count)))
            cost = time_process("breathprint", "analyze", "--model", "demo", "--json", table, repeats=1)
            report(f"analyze, {count} photos of 1 MP", cost.seconds)
            report(f"analyze, {count} photos, peak memory", cost.peak_mb, unit="MB")
