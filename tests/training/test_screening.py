"""What `train` is asked, and how it validates: negative classes, pooling, sites and capture settings."""

import json
from dataclasses import replace

import numpy as np
import pytest

from models.analysis.capture import capture_columns
from models.analysis.manifest import CaptureSettings, TrainOptions
from models.analysis.model import load_model
from models.errors import InputError
from models.io.readers.options import ReadOptions
from models.records.quality import Instrument
from models.records.stored import CaptureDetails
from tests.training.evaluate.made import SHIFT_CM1, run, spectrum_rows, write_table
from training.data.cohort import read_cohort
from training.data.hold_out import choose_hold_out
from training.data.merge import merge_cohorts
from training.data.pooling import pool
from training.fit.capture import capture_settings
from training.fit.question import screening_question
from training.fit.train import train

CLASSES = ("healthy", "benign", "cancer")
AT_90 = TrainOptions(target_accuracy=0.9)


@pytest.fixture
def made(tmp_path):
    """A cohort, whose further columns are functions of the subject's number."""

    def make(labels=CLASSES, name="cohort.csv", change=None, columns=None, **shape):
        rows = spectrum_rows(labels, **shape)
        for row in rows:
            number = int(row["subject"][-3:])
            row |= {column: cell(number) for column, cell in (columns or {}).items()}
            if change:
                shifts = list(map(str, SHIFT_CM1.tolist()))
                row |= zip(shifts, change(number, np.array([row[at] for at in shifts])), strict=True)
        return read_cohort(write_table(tmp_path / name, rows), ReadOptions(), for_training=False)

    return make


def analyzed(model, cohort):
    return model.analyze([entry.load() for entry in cohort.entries])


def test_findings_follow_the_negative_classes_and_a_chance_needs_a_prevalence(made):
    cohort, new = made(strength=2), made(seed=1, name="new.csv", strength=2)
    plain = analyzed(train(cohort, AT_90).model, new)
    model = train(cohort, replace(AT_90, negative=("Benign", "healthy"), prevalence=0.02)).model
    for records, negative in ((plain, {"healthy"}), (asked := analyzed(model, new), {"healthy", "benign"})):
        said = {(new.classes[at], record.finding) for at, record in zip(new.labels, records, strict=True)}
        assert {pair for pair in said if pair[1]} == {
            (name, "negative" if name in negative else "positive") for name in CLASSES
        }
    assert {record.chance_of_disease for record in plain} == {None}
    chances = {record.finding: record.chance_of_disease for record in asked}
    # With 24 well subjects and none flagged, half of one is presumed: about as many as there are sick.
    assert chances["positive"] == pytest.approx(0.5, abs=0.05)
    assert chances["negative"] < 0.002


def test_a_small_positive_class_forbids_clearing_anyone_and_labels_only_is_the_old_way(made):
    cohort = made(("healthy", "healthy", "cancer"), subjects=15, strength=2)
    trained = train(cohort, TrainOptions())
    assert trained.model.bundle.policy.screening.findings == ("positive",)
    assert {(record.finding, record.label) for record in trained.held_out} <= {
        ("positive", "cancer"), ("positive", None), (None, None),
    }  # fmt: skip
    records = analyzed(train(cohort, TrainOptions(labels_only=True)).model, cohort)
    assert {record.finding for record in records} == {None}
    assert {record.label for record in records} >= {"healthy", "cancer"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--negative", "healthy,benign"], "once for each label"),
        (["--negative", "benign"], "healthy would be called positive"),
        ([word for name in CLASSES for word in ("--negative", name)], "every class"),
        (["--labels-only", "--sensitivity", 0.9], "gives no findings"),
        (["--acquisitions", 9], "the most is 2"),
        (["--hold-out", "clinic"], "only subject, batch, visit"),
        (["--hold-out", "batch"], "has the same batch"),
        (["--hold-out", "visit"], "blank in 2 of the samples"),
    ],
)
def test_a_mistaken_option_is_refused_with_its_cause(made, options, cause, tmp_path):
    cohort = made(
        subjects=4, columns={"batch": lambda number: number // 4, "visit": lambda number: number or ""}
    )
    assert cause in run("train", cohort.path, "--out", tmp_path / "m", *options, status=2).stderr
    assert not (tmp_path / "m").exists()


def test_pooled_tests_keep_subjects_apart_and_far_fewer_spectra_give_no_result(made):
    cohort = made(repeats=7, strength=2)
    trained = train(cohort, replace(AT_90, acquisitions=3))
    pooled, bundle = trained.cohort, trained.model.bundle
    assert list(pooled.subjects) == [code for code in sorted(set(cohort.subjects)) for _ in range(2)]
    assert (
        pooled.entries[3].load().counts == [cohort.entries[at].load().counts[0] for at in (10, 11, 12)]
    ).all()
    assert "not used: 36" in pooled.notes[-1]
    assert (bundle.capture.acquisitions, bundle.capture.separate_spots) == (3, True)
    assert {record.code for record in analyzed(trained.model, cohort)} == {"few_acquisitions"}
    assert np.mean([record.outcome == "result" for record in analyzed(trained.model, pool(cohort, 2))]) > 0.9


@pytest.mark.parametrize(
    ("columns", "chosen"),
    [
        ({"lot": lambda number: number % 7, "device": lambda number: number % 2}, "device"),
        ({"lot": lambda number: number % 7, "device": lambda number: "A"}, "lot"),
        ({"site": lambda number: number // 12}, None),  # one class each
        ({"site": lambda number: number % 12 < 2}, None),  # too little would be left to train on
        ({"site": lambda number: number % 3 or ""}, None),
        ({"operator": lambda number: number % 3}, None),
    ],
)
def test_the_widest_column_that_allows_it_is_held_out(made, columns, chosen):
    hold_out = choose_hold_out(made(columns=columns), np.ones(72, bool), None, 0)
    assert (hold_out and hold_out.column) == chosen


def test_a_column_whose_values_share_their_subjects_is_not_held_out(made):
    cohort = replace(made(), metadata={"site": ["ear", "arm"] * 36})
    assert choose_hold_out(cohort, np.ones(72, bool), None, 0) is None
    with pytest.raises(InputError, match="same subjects"):
        choose_hold_out(cohort, np.ones(72, bool), "Site", 0)


def test_classes_that_differ_only_by_batch_get_no_result(made):
    def band_of_its_batch(number, counts):
        return counts + 500 / (1 + ((SHIFT_CM1 - 440 - 53 * (number // 6)) / 7) ** 2)

    columns = {"batch": lambda number: number // 6}
    cohort = made(("healthy", "ill"), subjects=24, strength=0, change=band_of_its_batch, columns=columns)
    assert train(cohort, replace(AT_90, hold_out="subject")).model.bundle.evaluation.accuracy > 0.9
    trained = train(cohort, AT_90)
    figures = trained.model.bundle.evaluation
    assert (figures.hold_out, figures.beats_chance, figures.coverage) == ("batch", False, 0)
    assert all(len(set(trained.folds[cohort.groups // 6 == batch])) == 1 for batch in range(8))


def test_a_few_local_subjects_adapt_a_model_to_their_site(made, tmp_path):
    def other_instrument(_, counts):
        return np.roll(counts, 7)

    bench = made(name="bench.csv", subjects=20, strength=2)
    local, new = (
        made(name=f"{name}.csv", subjects=5, seed=seed, prefix=name, strength=2, change=other_instrument)
        for seed, name in enumerate(("local", "new"), 1)
    )
    assert not any(record.outcome == "result" for record in analyzed(train(bench, AT_90).model, new))
    done = run("train", bench.path, local.path, "--out", tmp_path / "m", "--target-accuracy", 0.9, "--json")
    assert json.loads(done.stdout)["subjects"] == 75
    records = analyzed(load_model(tmp_path / "m"), new)
    right = [record.label == new.classes[label] for record, label in zip(records, new.labels, strict=True)]
    assert np.mean(right) > 0.85


def test_merging_keeps_a_shared_subject_or_sample_together(made):
    first = made(name="a.csv", subjects=3)
    second = made(
        ("HEALTHY", "rare"), name="b.csv", subjects=3, prefix="T"
    )  # its first class repeats a.csv's
    third = made(("cancer",), name="c.csv", subjects=1, prefix="s", seed=5)
    merged = merge_cohorts([first, second, third])
    assert merged.classes == ("benign", "cancer", "healthy", "rare")
    assert merged.metadata["cohort"] == ["a.csv"] * 18 + ["b.csv"] * 12 + ["c.csv"] * 2
    assert merged.groups[0] == merged.groups[18] == merged.groups[30] != merged.groups[2]
    with pytest.raises(InputError, match="same samples"):
        merge_cohorts([first, first])


def test_a_devices_settings_reach_the_bundle_through_the_cohort(made):
    def exported(number):
        instrument = Instrument(model="btc100", laser_nm=785.0)
        return capture_columns(
            CaptureDetails(
                instrument=instrument, laser_mw=49.4 + number / 10, integration_ms=500.0 if number else 900.0
            )
            if number != 5
            else None
        )

    columns = {name: lambda number, name=name: exported(number)[name] for name in exported(0)}
    assert train(made(subjects=4, columns=columns), AT_90).model.bundle.capture == CaptureSettings(
        acquisitions=1, instruments=("btc100",), laser_nm=785, laser_mw=50, integration_ms=500
    )


def test_settings_are_read_as_people_write_them_or_refused(made):
    def read(**cells):
        columns = {name: lambda _, cell=cell: cell for name, cell in cells.items()}
        return capture_settings(CaptureSettings(), made(subjects=2, columns=columns), AT_90)

    assert read(laser_nm="785 nm", laser_mw="12,5 mW", integration_ms="n/a", gain="high") == CaptureSettings(
        laser_nm=785, laser_mw=12.5
    )
    for cell in ("1,000", "2 s"):
        with pytest.raises(InputError, match=f"row 2: integration_ms is '{cell}'"):
            read(integration_ms=cell)


def test_a_second_word_for_healthy_is_not_called_positive_by_accident():
    classes, asked = ("cancer", "control", "healthy"), TrainOptions(negative=("healthy",))
    with pytest.raises(InputError, match="control would be called positive"):
        screening_question(classes, None, asked)
    assert screening_question(classes, 2, replace(asked, healthy="healthy")).negative == (2,)
