"""Box counts of 36 tiles, beside ImageJ's Fractal Box Count in a warm JVM."""

import statistics
import tempfile

import numpy as np

from models.assays.filter.box_count import count_boxes
from tests.benchmarks.timing import compare, time_call
from tests.models.filter import imagej


def main():
    if imagej.MISSING:
        print(f"Skipped: {imagej.MISSING}")
        return
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        peer = imagej.ImageJ(folder)
        for side in (1536, 3072):
            # In a sparse mask every tile has its own offset, which is our slow case.
            for density in (0.001, 0.2):
                mask = rng.random((side, side)) < density
                boxes = count_boxes(mask, 6)
                counts, seconds = peer.count(mask, 6, boxes.sizes, repeats=12)
                assert np.array_equal(boxes.counts, counts)
                ours = time_call(lambda mask=mask: count_boxes(mask, 6), repeats=101)
                work = f"{side}² mask, {density:.1%} set"
                compare(work, ours, statistics.median(seconds[5:]), times_better=50)
