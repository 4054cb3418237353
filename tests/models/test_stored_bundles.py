"""Bundles that users may have kept. Those in stored/ were trained by 0.1.0, on simulated data."""

from pathlib import Path

import numpy as np
import pytest

from models.analysis.bundle import decode_bundle, encode_bundle
from models.analysis.known_answers import check_known_answers
from models.analysis.model import load_model
from models.assays.recipe import Features
from models.demo import FOLDER
from models.io.readers import read_entries

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize(
    ("bundle", "sample"),
    [("filter-recipe-1.bundle", "filter/D3.png"), ("spectrum-format-1.bundle", "spectrum/advanced.csv")],
)
def test_a_bundle_of_format_1_still_gives_its_result(bundle, sample):
    model = load_model(STORED / bundle)
    check_known_answers(model)
    (entry,) = read_entries(FOLDER / sample)
    assert model.analyze([entry.load()])[0].label == Path(sample).stem
    assert decode_bundle(encode_bundle(model.bundle)).recipe == model.bundle.recipe


def test_a_bundle_of_format_1_still_asks_half_a_dose_for_twice_the_added_noise():
    bundle = load_model(STORED / "filter-recipe-1.bundle").bundle
    half = np.full(2, bundle.arrays["dose"] * bundle.arrays["low_dose"] / 2)
    (doubt,) = bundle.recipe.doubts(bundle.arrays, [Features(np.empty((1, 0)), {"dose": half})])
    assert doubt == pytest.approx(2 * bundle.arrays["lead_spread"])
