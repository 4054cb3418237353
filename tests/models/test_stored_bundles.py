"""Bundles that users may have kept."""

from dataclasses import replace
from pathlib import Path

import pytest

from models.assay import Model, load_model
from models.bundle import decode_bundle, encode_bundle
from models.demo import FOLDER, demo_bundle
from models.known_answers import check_known_answers
from models.readers import read_entries


def test_a_filter_model_of_recipe_1_still_grades_and_is_saved_unchanged():
    model = load_model(Path(__file__).with_name("stored") / "filter-recipe-1.bundle")  # of simulated photos
    check_known_answers(model)
    (entry,) = read_entries(FOLDER / "filter" / "D3.png")
    assert model.analyze([entry.load()])[0].label == "D3"
    assert decode_bundle(encode_bundle(model.bundle)).recipe == model.bundle.recipe


def test_a_spectrum_model_need_not_limit_the_broad_residual():
    model = load_model(demo_bundle("spectrum"))
    arrays = {**model.bundle.arrays, "max_distances": model.bundle.arrays["max_distances"][:2]}
    samples = [entry.load() for entry in read_entries(FOLDER / "spectrum" / "advanced.csv")]
    (record,) = Model(replace(model.bundle, arrays=arrays)).analyze(samples)
    assert record.probabilities == pytest.approx(model.analyze(samples)[0].probabilities)
