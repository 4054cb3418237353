import csv
import os

import pytest


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_same_seed_gives_the_same_files_on_any_number_of_cores(lab, tmp_path):
    lab("simulate", "filter", tmp_path / "a", "--subjects", 3, "--seed", 5)
    one_core = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    lab("simulate", "filter", tmp_path / "b", "--subjects", 3, "--seed", 5, env=one_core)
    assert len(files(tmp_path / "a")) == 13
    assert files(tmp_path / "a") == files(tmp_path / "b")


def test_a_preset_can_be_narrowed_and_each_seed_differs(lab, tmp_path):
    for seed in "12":
        options = ["--design", 108, "--flow", 25, "--particle", 3, "--site", "right-upper", "--seed", seed]
        lab("simulate", "filter", tmp_path / seed, *options)
    rows = list(csv.DictReader((tmp_path / "1" / "cohort.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["label"], row["bronchi"]) for row in rows[:2]] == [
        ("D0", "right-upper"),
        ("D1", "right-upper"),
    ]
    assert {(float(row["flow"]), row["particle_um"], row["simulated"]) for row in rows} == {(25, "3", "true")}
    assert len({(tmp_path / seed / row["file"]).read_bytes() for seed in "12" for row in rows}) == 8


@pytest.mark.parametrize(
    "options", [("--design", 324, "--subjects", 2), ("--flow", "nan"), ("--particle", 0)]
)
def test_bad_options_write_nothing(lab, tmp_path, options):
    lab("simulate", "filter", tmp_path / "out", *options, status=2)
    assert not (tmp_path / "out").exists()
