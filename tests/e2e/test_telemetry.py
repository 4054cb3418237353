"""onnxruntime stores a device identifier in the user's home unless it is told not to before it loads."""

import os

from models.demo import demo_samples


def test_neither_command_leaves_anything_in_the_users_home(breathprint, lab, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    # Nothing else is inherited: onnxruntime may also keep quiet when it sees that it runs in CI.
    options = {"env": {"HOME": str(home), "PATH": os.environ["PATH"]}, "cwd": tmp_path}
    breathprint("analyze", "--model", "demo", *demo_samples("spectrum"), *demo_samples("filter"), **options)
    breathprint("demo", "--json", **options)
    lab("simulate", "spectrum", "cohort", **options)
    lab("train", "cohort/cohort.csv", "--out", "model.bundle", **options)
    assert list(home.rglob("*")) == []


def test_both_commands_turn_telemetry_off_before_onnxruntime_loads(breathprint, lab, tmp_path):
    stand_in = "import os, sys\nsys.exit(f\"disabled={os.environ.get('ORT_DISABLE_TELEMETRY')}\")\n"
    (tmp_path / "onnxruntime.py").write_text(stand_in)
    options = {"env": {"PYTHONPATH": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}, "status": 1}
    assert "disabled=1" in breathprint("analyze", "--model", "demo", "x", **options).stderr
    assert "disabled=1" in lab("train", "x", "--out", tmp_path / "y", **options).stderr
