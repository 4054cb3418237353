from dataclasses import replace

import numpy as np
import pytest

from training.simulate import breath as tracking
from training.simulate.airway import build_airway, divide_flow
from training.simulate.designs import (
    GRADES,
    PAPER_DESIGNS,
    SITES,
    Anatomy,
    Breath,
    Factors,
    factorial,
    population,
)

BREATH = Breath("a", "D0", "control", Anatomy(), 30, 1)


def exhale(breath, particles=4000):
    return tracking.exhale(breath, particles, np.random.default_rng(0))


@pytest.mark.parametrize("site", SITES)
def test_flow_is_conserved_and_a_constriction_starves_only_its_own_site(site):
    segments = []
    for lost in GRADES.values():
        flows = divide_flow(build_airway(Anatomy(lost, site)), 5e-4)
        assert [flow.sum() for flow in flows] == pytest.approx([5e-4] * len(flows))
        segments.append(flows[-1])
    falling = (np.diff(segments, axis=0) < 0).all(axis=0)
    assert np.flatnonzero(falling).tolist() == [SITES[site], SITES[site] + 1]


def test_the_grade_enters_only_through_the_geometry():
    assert np.array_equal(exhale(replace(BREATH, grade="D3", subject="b")), exhale(BREATH))
    assert not np.array_equal(exhale(replace(BREATH, anatomy=Anatomy(0.25))), exhale(BREATH))


def test_an_even_cloud_of_tracers_comes_back_even(monkeypatch):
    """Vortices and forks only stir, so any pattern has a physical cause."""
    monkeypatch.setattr(tracking, "_NOZZLE_RADIUS", 1.0)
    monkeypatch.setattr(tracking, "_MIXING_M3", 0.0)
    x, y = exhale(replace(BREATH, anatomy=Anatomy(0.5), diameter_um=0.3), 40_000)
    counts = np.histogram2d(x * x + y * y, np.arctan2(y, x), (3, 6), [(0, 0.9), (-np.pi, np.pi)])[0]
    assert np.abs(counts / counts.mean() - 1).max() < 0.1


def test_larger_particles_are_lost_more():
    returned = [exhale(replace(BREATH, diameter_um=size)).shape[1] for size in (0.4, 2, 3, 5)]
    assert returned == sorted(returned, reverse=True)
    assert returned[0] > 4 * returned[-1] > 0


@pytest.mark.parametrize(("design", "fields"), [("108", 12), ("324", 36)])
def test_the_papers_designs_keep_each_airflow_field_as_one_subject(design, fields):
    breaths = factorial(PAPER_DESIGNS[design])
    assert len(set(breaths)) == int(design)
    assert len({breath.subject for breath in breaths}) == fields
    assert len({(breath.subject, breath.anatomy, breath.flow_l_min) for breath in breaths}) == fields


def test_a_population_has_one_lung_for_each_subject():
    breaths = population(5, Factors(tuple(SITES)), seed=3)
    assert len({breath.subject for breath in breaths}) == len({breath.anatomy for breath in breaths}) == 20
    assert {breath.columns()["bronchi"] for breath in breaths} == set(SITES)
