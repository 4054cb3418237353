"""Trains on ordinary photos from each generator, then tests new subjects under each mishap."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from models.analysis.manifest import TrainOptions
from models.assays.filter.holder import find_disc
from models.records.samples import Entry, Photo
from tests.benchmarks.timing import report
from tests.models.filter.mishaps import HARMLESS, RISKY, SMUDGES
from tests.models.filter.painter import GRADES, STYLES, paint
from training.data.cohort import Cohort
from training.fit.train import train
from training.simulate.breath import exhale
from training.simulate.designs import Factors, population
from training.simulate.filter import PARTICLES
from training.simulate.photo import Scene, photograph
from training.workers import run_jobs

STUDY = True
TRAINING, TESTING, SPOILT = 160, 240, 20  # subjects; the first of those tested are also spoilt
TRAINING_SEED, TEST_SEED = 11, 12
KINDS = ("right", "wrong", "refer", "invalid")


def take(generator, seed, subject, dose=1.0):
    if generator in STYLES:
        return paint(STYLES[generator], subject % 4, 10_000 * seed + subject, dose).convert("L")
    rng = np.random.default_rng([seed, subject])
    scene, breath = Scene.ordinary(rng), population(subject // 4 + 1, Factors(), seed)[subject]
    return Image.fromarray(photograph(exhale(breath, round(PARTICLES * dose), rng), rng, scene))


def training_photo(generator, subject):
    return Photo(np.asarray(take(generator, TRAINING_SEED, subject)), simulated=True)


def training_cohort(generator):
    """Each photo is taken when it is needed, and never written."""
    subjects = np.arange(TRAINING)
    names = [str(subject) for subject in subjects]
    entries = [Entry(name, "filter", partial(training_photo, generator, int(name))) for name in names]
    return Cohort(Path(generator), "filter", entries, names, GRADES, subjects % 4, subjects, names, {}, True)


def features_by_condition(generator, recipe, subject):
    clean, rng = take(generator, TEST_SEED, subject), np.random.default_rng(subject)
    disc = find_disc(np.asarray(clean))
    images = {"clean": clean} | {
        f"dose × {dose}": take(generator, TEST_SEED, subject, dose) for dose in (0.5, 2)
    }
    mishaps = HARMLESS | RISKY | SMUDGES if subject < SPOILT else HARMLESS
    images |= {name: mishap(clean, disc, rng) for name, mishap in mishaps.items()}
    if subject < SPOILT:
        images["blank"] = take(generator, TEST_SEED, subject, 0)
    return {name: recipe.extract([Photo(np.asarray(image))])[0] for name, image in images.items()}


def study(generator):
    """By condition, how many photos were right, wrong, referred and invalid."""
    model = train(training_cohort(generator), TrainOptions()).model
    tallies = {}
    work = partial(features_by_condition, generator, model.bundle.recipe)
    for subject, features in enumerate(run_jobs(work, range(TESTING), "Testing")):
        records = model.decide(list(features.values()), [True] * len(features))
        for condition, record in zip(features, records, strict=True):
            verdict = "right" if record.label == GRADES[subject % 4] else "wrong"
            tallies.setdefault(condition, Counter())[verdict if record.label else record.outcome] += 1
    return tallies


def main():
    for generator in ("simulator", "sparse", "stain", "dense", "faint"):
        print(f"{generator}: % right, wrong, referred, invalid")
        shares = {}
        for condition, tally in study(generator).items():
            shares[condition] = {kind: 100 * tally[kind] / tally.total() for kind in KINDS}
            print(
                f"  {condition:22}",
                *map("{:6.1f}".format, shares[condition].values()),
                f" of {tally.total()}",
            )
        check(generator, shares)


def check(generator, shares):
    clean, ordinary = shares["clean"], [shares[name] for name in (*HARMLESS, "dose × 0.5", "dose × 2")]
    spoilt = [shares[name] for name in (*SMUDGES, "blank")]
    for work, points, at_most in (
        ("clean photos invalid", clean["invalid"], 2),
        ("worst fall in right grades", clean["right"] - min(each["right"] for each in ordinary), 3),
        ("worst rise in wrong grades", max(each["wrong"] for each in ordinary) - clean["wrong"], 1),
        ("results for smudged or blank filters", sum(each["right"] + each["wrong"] for each in spoilt), 1e-9),
        ("wrong grades in spoilt photos", sum(shares[name]["wrong"] for name in RISKY), 1e-9),
    ):
        report(f"  {generator}, {work}", points, at_most=at_most, unit="points")
