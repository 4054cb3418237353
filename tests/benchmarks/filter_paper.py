"""The paper's Table 2 on the simulated designs, harder splits of the same photos, and telling the site."""

import time

import numpy as np

from models.analysis.model import stack_rows
from models.assays.recipe import Features
from training.fit.filter.machine import fit_paper
from training.fit.filter.trainer import SvmTrainer
from training.fit.filter.variants import TrainingRecipe
from training.fit.trainer import TrainingSet
from training.simulate.designs import PAPER_DESIGNS, SITES, Factors, factorial, population
from training.simulate.filter import simulate

STUDY = True
RECIPE = TrainingRecipe()


def extract(breaths):
    """The breaths whose photos pass the input checks, and their features."""
    start = time.perf_counter()
    pairs = [
        (breath, RECIPE.extract([photo])[0])
        for breath, (photo, _) in zip(breaths, simulate(breaths, 0), strict=True)
    ]
    sound = [pair for pair in pairs if isinstance(pair[1], Features)]
    print(f"{len(sound)} of {len(breaths)} photos are valid ({time.perf_counter() - start:.0f} s)")
    return zip(*sound, strict=True)


def numbered(values):
    return np.unique(values, return_inverse=True)[1]


def row(title, breaths, features, labels, folds):
    """The share whose likeliest class is right, with no referral or screening. A tie counts as wrong."""
    labels, folds = numbered(labels), numbered(folds)
    groups = numbered([breath.subject for breath in breaths])
    rows, dimensions = stack_rows(features), np.stack([item.measures["dimensions"] for item in features])
    scores = np.empty((2, len(labels), labels.max() + 1))
    for fold in np.unique(folds):
        held = folds == fold
        scores[0, held] = fit_paper(dimensions[~held], labels[~held]).score_rows(dimensions[held])
        seen = [features[at] for at in np.flatnonzero(~held)]
        data = TrainingSet(seen, labels[~held], groups[~held], labels.max() + 1, None)
        scores[1, held] = SvmTrainer(RECIPE, {}).fit(data, 0).score_rows(rows[held])
    right = scores[:, np.arange(len(labels)), labels] > np.sort(scores)[..., -2]
    print(f"  {title:44} paper {right[0].mean():6.1%}   default {right[1].mean():6.1%}", flush=True)
    return right


def random_folds(count, folds=10):
    return np.random.default_rng(0).permutation(count) % folds


def main():
    for name, factors in PAPER_DESIGNS.items():
        breaths, features = extract(factorial(factors))
        grades, flows = [breath.grade for breath in breaths], [breath.flow_l_min for breath in breaths]
        right = row(
            f"{name} by grade, ten random folds", breaths, features, grades, random_folds(len(grades))
        )
        small = np.array([breath.diameter_um <= 2 for breath in breaths])
        print(
            f"    up to 2 µm: {right[:, small].mean(axis=1).round(3)}; larger: {right[:, ~small].mean(axis=1).round(3)}"
        )
        if name == "108":
            row("108 by flow rate, ten random folds", breaths, features, flows, random_folds(len(flows)))
        else:
            uppers = [breath.upper_airway for breath in breaths]
            row("324 by grade, an upper airway held out", breaths, features, grades, uppers)
        row(f"{name} by grade, a flow rate held out", breaths, features, grades, flows)

    lungs = population(60, Factors(tuple(SITES)), seed=0)
    breaths, features = extract([breath for breath in lungs if breath.anatomy.constriction])
    sites, folds = [breath.anatomy.site for breath in breaths], random_folds(len(breaths), 5)
    right = row("site, of four, in new lungs", breaths, features, sites, folds)
    for grade in ("D1", "D2", "D3"):
        print(f"    {grade}: {right[:, [breath.grade == grade for breath in breaths]].mean(axis=1).round(3)}")
    row("grade D1 to D3 at any site, in new lungs", breaths, features, [b.grade for b in breaths], folds)
