"""Simulated filter cohorts."""

from collections.abc import Iterator, Sequence

import numpy as np
from joblib import Parallel, delayed

from models.records.samples import Photo
from training.simulate.breath import exhale
from training.simulate.designs import DEFAULT_PER_GRADE, Breath, Factors, population
from training.simulate.photo import Scene, photograph

PARTICLES = 30_000  # inhaled
_BATCH = 32  # photos that may wait in memory for the writer

Test = tuple[Photo, dict[str, str]]


def simulate(breaths: Sequence[Breath], seed: int) -> Iterator[Test]:
    """In order, on all cores, and the same however many there are."""
    with Parallel(n_jobs=-1 if len(breaths) > 8 else 1, return_as="generator") as parallel:
        for start in range(0, len(breaths), _BATCH):
            batch = breaths[start : start + _BATCH]
            photos = parallel(delayed(_photo)(breath, (seed, at)) for at, breath in enumerate(batch, start))
            try:
                yield from zip(photos, (breath.columns() for breath in batch), strict=True)
            except GeneratorExit:
                list(photos)  # joblib warns of work that is left unread
                raise


def demo_cohort(seed: int) -> Iterator[Test]:
    return simulate(population(DEFAULT_PER_GRADE, Factors(), seed), seed)


def _photo(breath: Breath, seed: tuple[int, int]) -> Photo:
    rng = np.random.default_rng(seed)
    pixels = photograph(exhale(breath, PARTICLES, rng), rng, Scene.ordinary(rng))
    return Photo(pixels, breath.flow_l_min, simulated=True)
