import json
import math
from dataclasses import replace

import numpy as np
import pytest

from models.demo import demo_bundle, demo_samples
from models.io.cohort_writer import write_cohort
from training.simulate.spectrum import SHIFT_CM1, simulate_cohort

RECORD_KEYS = {
    "assay",
    "outcome",
    "label",
    "probabilities",
    "certainty",
    "code",
    "message",
    "model",
    "simulated",
}


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_mixed_files_get_one_record_each_in_order(breathprint):
    files = [
        path for pair in zip(demo_samples("spectrum"), demo_samples("filter"), strict=True) for path in pair
    ]
    found = records(breathprint("analyze", "--model", "demo", "--json", *files))
    assert [record["source"] for record in found] == list(map(str, files))
    assert [record["assay"] for record in found] == ["spectrum", "filter"] * 4
    assert {record["assay"] for record in found if record["outcome"] == "result"} == {"spectrum", "filter"}
    for record in found:
        assert record.keys() >= RECORD_KEYS
        assert record["simulated"]
        shares = record["probabilities"]
        assert sum(shares.values()) == pytest.approx(1)
        entropy = -sum(p * math.log(p) for p in shares.values() if p)
        assert record["certainty"] == pytest.approx(-math.log(entropy), abs=0.1)
        assert record["label"] in (None, max(shares, key=shares.get))


def test_each_bad_file_is_named_once_and_the_rest_are_analysed(breathprint, tmp_path):
    photo = demo_samples("filter")[0]
    contents = {"empty.png": b"", "cut.png": photo.read_bytes()[:9000], "notes.txt": b"Dear diary\n"}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    bad = [tmp_path / name for name in ["missing.png", *contents]] + [demo_samples("spectrum")[0]]
    done = breathprint("analyze", "--model", demo_bundle("filter"), "--json", photo, *bad, photo, status=2)
    assert [record["source"] for record in records(done)] == [str(photo)] * 2
    for path, line in zip(bad, done.stderr.splitlines(), strict=True):
        assert str(path) in line


def test_a_flat_line_is_invalid_and_that_is_not_an_error(breathprint, tmp_path):
    (tmp_path / "flat.txt").write_text("".join(f"{shift}\t500\n" for shift in range(100, 3000)))
    (record,) = records(breathprint("analyze", "--model", "demo", "--json", tmp_path / "flat.txt"))
    assert (record["outcome"], record["code"]) == ("invalid", "flat")
    assert record["label"] is record["probabilities"] is None


def test_text_output_says_simulated(breathprint):
    lines = breathprint("analyze", "--model", "demo", *demo_samples("spectrum")).stdout.splitlines()
    assert len(lines) == 4
    assert all("[simulated]" in line for line in lines)


def test_text_output_leads_with_the_finding(breathprint):
    lines = breathprint("analyze", "--model", "demo", *demo_samples("spectrum")).stdout
    assert "healthy.csv: [simulated] result negative" in lines
    assert "early.csv: [simulated] result positive, early." in lines


def test_a_table_from_another_instrument_gets_one_warning(breathprint, tmp_path):
    tests = list(simulate_cohort(11, (20, 20, 20, 20)))
    assert not breathprint("analyze", "--model", "demo", write_cohort(tmp_path / "same", tests)).stderr
    ripple = 1 + 0.5 * np.sin(SHIFT_CM1 / 9)
    changed = [(replace(spectrum, counts=spectrum.counts * ripple), columns) for spectrum, columns in tests]
    done = breathprint("analyze", "--model", "demo", "--json", write_cohort(tmp_path / "other", changed))
    assert len(records(done)) == 80
    assert done.stderr.count("Add labelled samples from this site") == 1
    retakes = write_cohort(tmp_path / "one", [(spectrum, {"subject": "p1"}) for spectrum, _ in changed])
    assert not breathprint("analyze", "--model", "demo", retakes).stderr
