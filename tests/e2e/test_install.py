"""The product as a device's owner installs it: base dependencies only, away from the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (shutil.which("git") and (CHECKOUT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_clean_install_runs_the_demo_without_the_lab_packages(source, tmp_path):
    programs = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    pip = (sys.executable, "-m", "pip", "--python", programs / "python")
    run(*pip, "install", "--quiet", "--no-compile", source(tmp_path))
    installed = {package["name"].lower() for package in json.loads(run(*pip, "list", "--format=json"))}
    assert "onnxruntime" in installed
    assert not installed & {"scikit-learn", "skl2onnx", "onnx"}

    records = [
        json.loads(line)
        for line in run(programs / "breathprint", "demo", "--json", cwd=tmp_path).splitlines()
    ]
    assert {record["assay"] for record in records if record["outcome"] == "result"} == {"filter", "spectrum"}
    assert all(record["simulated"] for record in records)
    assert list(tmp_path.glob("breathprint-demo/*.png"))

    lab = subprocess.run(
        [programs / "breathprint-lab", "train", "x", "--out", "y"], capture_output=True, text=True
    )
    assert (lab.returncode, "lab extra" in lab.stderr) == (2, True)
