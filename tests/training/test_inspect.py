import json

import pytest
from PIL import Image

from tests.models.readers.made import NM, X, Y, as_text, cohort_rows, lines, save


def test_unlabelled_axis_is_said_to_be_assumed(lab, tmp_path):
    path = save(tmp_path, lines(X[::-1], *Y[:2]))
    summary = json.loads(lab("inspect", "--json", path).stdout)
    expected = {
        "spectra": 2,
        "points": 40,
        "x_unit": "cm-1",
        "x_min": X[0],
        "x_max": X[-1],
        "y_max": Y[:2].max(),
    }
    assert (expected | {"x_unit_assumed": True, "problem": None}).items() <= summary.items()
    assert "assumed to be Raman shift" in lab("inspect", path).stdout


def test_axis_in_nm_is_shown_as_it_is_and_as_it_converts(lab, tmp_path):
    path = save(tmp_path, lines(NM, Y[0]))
    bare = json.loads(lab("inspect", "--json", "--x-unit", "nm", path).stdout)
    assert (bare["x_unit"], bare["x_min"], bare["x_unit_assumed"]) == ("nm", NM[0], False)
    assert "--laser-nm" in bare["problem"]
    converted = json.loads(lab("inspect", "--json", "--x-unit", "nm", "--laser-nm", 785, path).stdout)
    assert (converted["shift_min"], converted["problem"]) == (pytest.approx(X[0]), None)


def test_bad_file_is_named_and_the_rest_are_shown(lab, tmp_path):
    Image.new("RGB", (6, 4)).save(tmp_path / "a.png")
    cohort = save(tmp_path, as_text(cohort_rows()))
    done = lab("inspect", "--json", tmp_path / "a.png", tmp_path / "lost.txt", cohort, status=2)
    photo, table = map(json.loads, done.stdout.splitlines())
    assert (photo["width"], photo["height"], photo["bits"]) == (6, 4, 8)
    assert (table["subjects"], table["labels"]) == (6, {"early stage": 3, "healthy": 3})
    assert done.stderr == f"Error: {tmp_path / 'lost.txt'}: No such file or directory\n"


def test_pipe_and_control_characters(lab):
    text = as_text(cohort_rows()).replace("healthy", "\x1b[2J")
    shown = lab("inspect", "/dev/stdin", input=text).stdout
    assert "Spectra: 6 of 40 points" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    "option", [["--pixel-to-shift", "1"], ["--pixel-to-nm", "1,2", "--pixel-to-shift", "1,2"]]
)
def test_bad_calibration_is_a_usage_error(lab, option):
    assert "--pixel-to-shift" in lab("inspect", *option, "any.txt", status=2).stderr
