"""The tutorial's commands, taken from the page, do what the page says."""

import csv
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from models.api import load_model

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text("utf-8")


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))


def run_commands(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = blocks("sh").replace("8735", str(free.getsockname()[1]))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    log = folder / "log"
    with log.open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-euc", f"{script}wait"],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        shell.wait()
    finally:  # after a failure, the daemons are still running
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = log.read_text("utf-8")
    assert shell.returncode == 0 and "Traceback" not in printed, printed[-3000:]
    return printed


def rows(table):
    return list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))


def test_the_tutorial_ends_with_a_model_in_three_clinics(tmp_path):
    printed = run_commands(tmp_path)
    for line in blocks("text").splitlines():
        assert re.search(re.sub(r"\d+", r"[\\d.]+", re.escape(line.strip())), printed), line

    study = tmp_path / "study"
    results = rows(study / "results.csv")
    first, adapted = (load_model(study / f"{name}.bundle").bundle.id for name in ("first", "adapted"))

    def tests(group, clinic):
        subjects = {row["subject"] for row in rows(study / group / clinic / "cohort.csv")}
        found = [row for row in results if row["subject"] in subjects and row["site"] == clinic]
        assert len(found) == len(subjects)
        return found

    assert {row["code"] for row in tests("people", "north") + tests("people", "south")} == {"collected"}
    codes = [row["code"] for row in tests("people", "east")]
    assert (codes[0], codes[-1], set(codes)) == ("unlike_training", "drift", {"unlike_training", "drift"})
    for clinic, model in (("north", first), ("east", adapted)):
        screened = tests("later", clinic)
        assert {row["model"] for row in screened} == {model}
        right = [
            row["finding"] == ("negative" if row["diagnosis"] in ("healthy", "benign") else "positive")
            for row in screened
        ]
        assert sum(right) > len(right) / 2
    for clinic in ("north", "south", "east"):
        assert load_model(study / clinic / "models/spectrum.bundle").bundle.id == adapted
