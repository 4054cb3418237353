"""Training and then analysing, on photos from a generator that is not the simulator."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from models.analysis.manifest import TrainOptions
from models.analysis.model import Model, load_model
from models.assays.filter.holder import find_disc
from models.errors import InputError
from models.io.cohort_writer import write_cohort
from models.io.readers.options import ReadOptions
from models.records.samples import Photo, TileDimensions
from tests.models.filter.mishaps import HARMLESS, RISKY, SMUDGES, exposed
from tests.models.filter.painter import STYLES, paint
from training.data.cohort import read_cohort
from training.fit.train import train

GRADES = {"D0": 0, "D3": 3}


def photo(image, flow=None):
    return Photo(np.asarray(image), flow, simulated=True)


def painted(style, label, seed, dose=1.0):
    return paint(STYLES[style], GRADES[label], seed, dose, (900, 700)).convert("L")


def cohort_of(folder, make, count=12):
    tests = (
        (make(label, n), {"subject": f"{label}-{n}", "label": label})
        for label in GRADES
        for n in range(count)
    )
    return read_cohort(write_cohort(folder, tests), ReadOptions())


def fitted(cohort, **options):
    return train(cohort, TrainOptions(target_accuracy=0.8, **options)).model


@pytest.fixture(scope="module", params=["sparse", "stain"])
def style(request):
    return request.param


@pytest.fixture(scope="module")
def model(style, tmp_path_factory):
    return fitted(
        cohort_of(tmp_path_factory.mktemp(style), lambda label, n: photo(painted(style, label, n), 30))
    )


@pytest.fixture(scope="module")
def after(style, model):
    """The records of a new subject of each grade after a mishap."""
    images = [painted(style, label, 100) for label in GRADES]
    rng = np.random.default_rng(0)
    return lambda mishap: model.analyze(
        [photo(mishap(image, find_disc(np.asarray(image)), rng)) for image in images]
    )


@pytest.mark.parametrize("mishap", HARMLESS)
def test_grades_survive_ordinary_photography(after, mishap):
    assert [record.label or record.message for record in after(HARMLESS[mishap])] == list(GRADES)


@pytest.mark.parametrize("dose", [0.5, 2])
def test_grades_survive_a_changed_dose(style, model, dose):
    records = model.analyze([photo(painted(style, label, 100, dose)) for label in GRADES])
    assert [record.label or record.message for record in records] == list(GRADES)


@pytest.mark.parametrize("style", ["sparse"], indirect=True)
def test_a_narrow_lead_is_referred_at_half_the_dose(style, model):
    close_grades = Model(replace(model.bundle, arrays=model.bundle.arrays | {"lead_spread": np.array(0.3)}))
    healthy, sick = model.bundle.recipe.extract([photo(painted(style, label, 100)) for label in GRADES])
    blends = [
        replace(sick, rows=sick.rows + share * (healthy.rows - sick.rows)) for share in np.arange(0, 1, 0.005)
    ]

    def results(dose):
        """The same patterns, and so the same scores, from fewer or more particles."""
        measures = sick.measures | {"dose": sick.measures["dose"] * dose}
        records = close_grades.decide(
            [replace(item, measures=measures) for item in blends], [True] * len(blends)
        )
        assert {record.code for record in records} <= {None, "uncertain"}
        return {at for at, record in enumerate(records) if record.label}

    assert {0, len(blends) - 1} <= results(0.5) < results(1) == results(2)


@pytest.mark.parametrize(
    ("mishap", "code"), [("defocus 2 px", "blurred"), ("exposure × 2.5", "exposure_clipped")]
)
def test_a_photo_worse_than_any_in_training_is_invalid(after, mishap, code):
    assert {record.code for record in after(RISKY[mishap])} == {code}


@pytest.mark.parametrize("style", ["stain"], indirect=True)
def test_a_stain_whose_lightest_part_is_overexposed_is_invalid(after):
    assert after(exposed(1.55))[1].code == "exposure_clipped"


@pytest.mark.parametrize("smudge", SMUDGES)
def test_a_smudged_filter_is_invalid(after, smudge):
    allowed = {"smudge", "unlike_training"} if smudge == "large faint smudge" else {"smudge"}
    assert {record.code for record in after(SMUDGES[smudge])} <= allowed


def test_a_smudge_is_seen_on_a_nearly_solid_deposit(tmp_path):
    model = fitted(cohort_of(tmp_path, lambda label, n: photo(painted("dense", label, n))))
    image, rng = painted("dense", "D0", 100), np.random.default_rng(0)
    disc = find_disc(np.asarray(image))
    smudged = [SMUDGES[name](image, disc, rng) for name in ("fingerprint", "streak", "smear") * 4]
    records = model.analyze([photo(each) for each in (image, *smudged)])
    assert [record.label or record.code for record in records] == ["D0"] + ["smudge"] * len(smudged)


def test_grains_of_dust_are_no_smudge(style, model):
    image = painted(style, "D0", 100)
    disc = find_disc(np.asarray(image))
    for angle in range(6):
        place = disc.centre + 0.7 * disc.radius_px * np.array([np.cos(angle), np.sin(angle)])
        ImageDraw.Draw(image).circle(place.tolist(), 0.008 * disc.radius_px, 20)
    assert model.analyze([photo(image)])[0].label == "D0"


@pytest.mark.parametrize(("dose", "code"), [(0, "blank"), (0.12, "blank"), (7, "overloaded")])
def test_a_dose_far_from_the_training_is_invalid(style, model, dose, code):
    assert model.analyze([photo(painted(style, "D0", 100, dose))])[0].code == code


def test_a_pattern_unlike_any_in_training_is_invalid(style, model):
    image = painted(style, "D3", 100)
    disc, inside = find_disc(np.asarray(image)), Image.new("L", image.size)
    ImageDraw.Draw(inside).circle(disc.centre.tolist(), 0.99 * disc.radius_px, 255)
    image.paste(image.rotate(180, center=disc.centre.tolist()), mask=inside)
    assert model.analyze([photo(image)])[0].code in ("unlike_training", "smudge")


def test_the_flow_must_be_within_a_meters_tolerance_of_the_training(style, model):
    sample = photo(painted(style, "D0", 100))
    records = model.analyze([replace(sample, flow_l_min=flow) for flow in (None, 28.6, 31.4, 28, 45, np.nan)])
    assert [record.code for record in records] == [None] * 3 + ["flow_range"] * 3
    assert model.bundle.capture.flow_l_min == (28.5, 31.5)


@pytest.mark.parametrize("style", ["sparse"], indirect=True)  # a stain's dimensions do not follow its depth
def test_the_explanation_points_at_the_crescent(style, model):
    explanation = model.analyze([photo(painted(style, "D3", 100))])[0].explanation
    assert (explanation.reference, explanation.region.name) == ("healthy", "upper centre")
    assert explanation.region.ratio < 0.9


def test_a_model_of_photos_refuses_tile_dimensions(model):
    assert model.analyze([TileDimensions(np.full(32, 1.5))])[0].code == "unlike_training"


def cropped(label, seed):
    """Like the paper's figures: black points on pure white, in a circle that touches the frame."""
    rng = np.random.default_rng([seed, GRADES[label]])
    x, y = rng.uniform(-1, 1, (2, 5000))
    kept = (np.hypot(x, y) < 1) & ((y > -0.4) | (rng.random(5000) > 0.25 * GRADES[label]))
    image = Image.new("L", (500, 500), 255)
    draw = ImageDraw.Draw(image)
    draw.ellipse((0, 0, 499, 499), outline=0)
    for point in (250 + 250 * np.c_[x, y][kept]).tolist():
        draw.circle(point, 1, 0)
    return image


@pytest.mark.parametrize("paper", [False, True])
def test_cropped_pictures_train_and_analyze_by_a_setting_in_the_bundle(tmp_path, paper):
    cohort = cohort_of(tmp_path, lambda label, n: photo(cropped(label, n)))
    with pytest.raises(InputError, match="--cropped"):
        fitted(cohort)
    model = fitted(cohort, cropped=True, paper=paper)
    images = [cropped(label, 100) for label in GRADES]
    images += [images[1].filter(ImageFilter.GaussianBlur(2)), Image.new("L", (500, 500), 255)]
    in_holder = painted("sparse", "D0", 0)
    records = model.analyze(
        [photo(image) for image in (*images, in_holder, in_holder.crop((100, 0, 800, 700)))]
    )
    assert [max(record.probabilities, key=record.probabilities.get) for record in records[:2]] == list(GRADES)
    assert {record.outcome for record in records[2:]} == {"invalid"}
    assert records[2].code == "blurred"


@pytest.mark.parametrize("options", [("--paper",), ()])
def test_a_table_of_tile_dimensions_trains_and_is_analysed(lab, breathprint, tmp_path, options):
    def write(name, count, seed):
        rng = np.random.default_rng(seed)
        lines = ["subject,label," + ",".join(f"fd{tile + 1}" for tile in range(36))]
        for n in range(count):
            values = rng.normal(1.5, 0.02, 36) - 0.1 * (n % 3) * (np.arange(36) // 6 == 1)
            lines.append(f"s{n},D{n % 3}," + ",".join(f"{value:.4f}" for value in values))
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    lab("train", write("tiles.csv", 150, 0), "--out", tmp_path / "model", *options)
    printed = breathprint("analyze", "--model", tmp_path / "model", "--json", write("new.csv", 6, 1)).stdout
    assert [json.loads(line)["label"] for line in printed.splitlines()] == ["D0", "D1", "D2"] * 2
    junk = [TileDimensions(np.random.default_rng(0).uniform(1, 2, 36)), TileDimensions(np.full(36, 2.0))]
    records = load_model(tmp_path / "model").analyze([*junk, photo(painted("sparse", "D0", 0))])
    assert [record.code for record in records] == ["unlike_training"] * 3
