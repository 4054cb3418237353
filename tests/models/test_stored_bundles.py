"""Bundles that users may have kept. Those in stored/ were trained on simulated data, by the release of each format.

stored/outcomes.json holds what release 0.2.0 made of `samples` with each of them.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from models.analysis.bundle import decode_bundle, encode_bundle
from models.analysis.known_answers import check_known_answers
from models.analysis.model import Model, load_model
from models.assays.recipe import Features
from models.demo import demo_samples
from models.io.readers import read_entries

STORED = Path(__file__).with_name("stored")


def samples(assay):
    found = [read_entries(path)[0].load() for path in demo_samples(assay)]
    if assay == "filter":
        return [*found, replace(found[0], flow_l_min=60), replace(found[0], pixels=found[0].pixels // 12)]
    early, healthy = found[2].counts, found[3].counts
    mixed = [share * early + (1 - share) * healthy for share in (0.3, 0.5, 0.7)]
    return [*found, *(replace(found[0], counts=counts) for counts in (*mixed, early[:, ::-1], early / 50))]


@pytest.mark.parametrize(
    "name", ["filter-format-1", "filter-format-2", "spectrum-format-1", "spectrum-format-2"]
)
def test_a_released_bundle_gives_the_outcomes_that_it_gave(name):
    stored = load_model(STORED / f"{name}.bundle")
    check_known_answers(stored)
    saved_again = Model(decode_bundle(encode_bundle(stored.bundle)))
    assert saved_again.bundle.recipe == stored.bundle.recipe
    expected = json.loads((STORED / "outcomes.json").read_text())[name]
    records = stored.analyze(samples(stored.bundle.assay))
    for record, (*words, certainty) in zip(records, expected, strict=True):
        assert [record.model, record.outcome, record.label, record.code] == words
        assert (record.finding, record.certainty) == (None, pytest.approx(certainty, abs=0.02))


@pytest.mark.parametrize(("version", "margin"), [(1, 1.5724), (2, 0.1716)])
def test_a_released_bundle_asks_the_margin_that_it_asked_of_half_a_dose(version, margin):
    bundle = load_model(STORED / f"filter-format-{version}.bundle").bundle
    half = np.full(2, bundle.arrays["dose"] * bundle.arrays["low_dose"] / 2)
    (doubt,) = bundle.recipe.doubts(bundle.arrays, [Features(np.empty((1, 0)), {"dose": half})])
    assert doubt == pytest.approx(margin, abs=1e-4)
