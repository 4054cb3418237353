"""Small cohorts, and outcomes made to order."""

import csv
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from click.testing import CliRunner

from models.analysis.bundle import read_bundle
from models.analysis.decision import Policy, Screening
from models.analysis.manifest import CaptureSettings, Card, Evaluation
from models.demo import demo_bundle
from models.records.record import Record
from training.cli import main
from training.data.folds import subject_folds
from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.overlap import Overlap

SHIFT_CM1 = np.linspace(400, 1000, 201)


def run(*args, status=0):
    """In this process, which spares each call the imports."""
    done = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def spectrum_rows(labels, subjects=12, repeats=2, seed=0, prefix="S", strength=1.0):
    """Each label has a band of its own. Subjects are numbered class by class."""
    rng = np.random.default_rng(seed)

    def band(centre):
        return 1 / (1 + ((SHIFT_CM1 - centre) / 9) ** 2)

    rows = []
    for number in range(len(labels) * subjects):
        label = number // subjects
        heights = rng.lognormal(0, 0.15, 6) * 300
        heights[label % 6] += 400 * strength
        shape = 2000 + 3000 * band(900) + heights @ band(np.arange(460, 860, 70)[:, None])
        for _ in range(repeats):
            counts = rng.normal(shape, 12).round(1).tolist()
            columns = {"subject": f"{prefix}{number:03}", "label": labels[label]}
            rows.append(columns | dict(zip(map(str, SHIFT_CM1.tolist()), counts, strict=True)))
    return rows


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, sorted(rows[0], key=lambda name: name[0].isdigit()))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_table(path):
    with path.open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


@cache
def _bundle():
    return read_bundle(demo_bundle("spectrum"))


def assess(labels, guesses, *, groups=None, outcomes=None, metadata=None, target=0.9, findings=None):
    """As if a real model of classes "well", "ill" and so on had given these outcomes on a new cohort.

    With `findings`, those that the model can give, its results are findings and name no class.
    """
    labels, guesses = np.asarray(labels), np.asarray(guesses)
    groups = np.arange(len(labels)) if groups is None else np.asarray(groups)
    classes = ("well", "ill", "worse", "worst")[: max(labels.max(), guesses.max(), 1) + 1]
    screening = findings and Screening(
        negative=(0,),
        sensitivity=target,
        specificity=target,
        negative_below=0 if "negative" in findings else None,
        positive_above=0 if "positive" in findings else None,
    )
    bundle = replace(
        _bundle(),
        classes=classes,
        healthy="well",
        simulated=False,
        policy=Policy(1, (0,) * len(classes), (0,) * len(classes), screening),
        drift={},
        capture=CaptureSettings(),
        evaluation=Evaluation(
            target_accuracy=target, beats_chance=True, answered_classes=() if findings else classes
        ),
        card=Card(subjects_by_class=dict.fromkeys(classes, 50)),
    )
    table = np.where(guesses[:, None] == np.arange(len(classes)), 0.9, 0.1 / (len(classes) - 1))
    records = [
        Record(
            assay="spectrum",
            outcome=outcome,
            label=classes[guess] if outcome == "result" and not findings else None,
            finding=("positive" if guess else "negative") if outcome == "result" and findings else None,
            probabilities=None if outcome == "invalid" else dict(zip(classes, row, strict=True)),
            code={"refer": "uncertain", "invalid": "flat"}.get(outcome),
            message="",
            model=bundle.id,
            simulated=False,
        )
        for outcome, guess, row in zip(outcomes or ["result"] * len(labels), guesses, table, strict=True)
    ]
    subjects = [f"S{group}" for group in groups]
    cohort = SimpleNamespace(
        path=Path("cohort.csv"),
        entries=[
            SimpleNamespace(source="cohort.csv row", origin="", columns={"subject": name})
            for name in subjects
        ],
        subjects=subjects,
        groups=groups,
        metadata={name: list(map(str, cells)) for name, cells in (metadata or {}).items()},
        simulated=False,
        merged=False,
    )
    places, folds = np.arange(len(labels)), subject_folds(labels, groups, 0)
    cases = Cases(
        bundle, cohort, places, classes, labels, [None] * len(labels), records, np.log(table), folds
    )
    return Assessment.of_new_cohort(cases, Overlap.none(len(labels)))
