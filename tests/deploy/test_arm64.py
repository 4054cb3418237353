"""The Pi's architecture and library versions, under qemu. This shows correctness, not speed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from models.assays.table import ASSAYS
from models.demo import demo_bundle, demo_samples
from tests.device.running import json_lines

pytestmark = [
    pytest.mark.skipif(
        not (os.environ.get("CI") or os.environ.get("BREATHPRINT_ARM64")),
        reason="downloads Debian's arm64 Python; set BREATHPRINT_ARM64=1 to run it",
    ),
    pytest.mark.skipif(not shutil.which("qemu-aarch64-static"), reason="qemu-user-static is not installed"),
    pytest.mark.timeout(1800),
]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def arm_python():
    script = Path(__file__).with_name("arm64.sh")
    python = run(script, env=os.environ | {"PYTHON": sys.executable}).stdout.strip()
    probe = "import numpy, platform; print(platform.machine(), platform.python_version(), numpy.__version__)"
    machine, version, numpy_version = run(python, "-c", probe).stdout.split()
    assert (machine, version[:5], numpy_version[:4]) == ("aarch64", "3.13.", "2.2.")
    return python


@pytest.mark.parametrize("assay", ASSAYS)
def test_known_answers_hold(arm_python, assay):
    verdict = json.loads(run(arm_python, "-m", "device.updates.self_test", demo_bundle(assay)).stdout)
    assert verdict.get("assay") == assay, verdict


def test_analyze_gives_the_labels_that_it_gives_here(arm_python, breathprint):
    command = ["analyze", "--model", "demo", "--json", *demo_samples("filter"), *demo_samples("spectrum")]
    here, there = json_lines(breathprint(*command)), json_lines(run(arm_python, "-m", "device", *command))
    assert {record["assay"] for record in here if record["label"]} == set(ASSAYS)
    for ours, theirs in zip(here, there, strict=True):
        assert (theirs["label"], theirs["code"]) == (ours["label"], ours["code"])
        assert theirs["probabilities"] == pytest.approx(ours["probabilities"], abs=1e-3)
