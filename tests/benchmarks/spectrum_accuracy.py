"""The default model's accuracy beside tuned baselines, on the same features and the same folds by subject.

The baselines take about a quarter of an hour of one core, so their answers are kept in build/ for as long as the
features and their code stay the same.
"""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np

from models.analysis.manifest import TrainOptions
from models.analysis.model import stack_rows
from models.assays.recipe import Features
from tests.benchmarks import _baselines as baselines
from tests.benchmarks import _networks, timing
from tests.benchmarks._cohorts import ALL, MAIN, public_cohort
from training.data.extraction import extract_cohort
from training.data.folds import subject_folds
from training.fit.spectrum import gtnc
from training.fit.train import make_trainer, train

STUDY = True
REPEATS = {name: 10 if name in MAIN else 3 for name in ALL}
CACHE = Path(__file__).parents[2] / "build" / "baselines"
OURS = "Ridge MPS"


def main():
    studies = {name: study(name) for name in ALL}
    print("\nMean of " + " and ".join(MAIN))
    leads = summarise([studies[name] for name in MAIN])
    timing.report("Points behind the best baseline", -min(leads), at_most=1e-9, unit="points")


def study(name):
    """For each method, the share of repeats in which each spectrum was right; and the spectra's subjects."""
    cohort = public_cohort(name)
    extracted, sound = extract(cohort)
    ours = [
        train(cohort, TrainOptions(seed=seed, hold_out="subject"), extracted).log_probabilities[sound]
        for seed in range(REPEATS[name])
    ]
    right = {OURS: (np.argmax(ours, axis=2) == cohort.labels[sound]).mean(axis=0)} | baselines_right(name)
    result = right, cohort.groups[sound]
    print(f"\n{name}: {sound.sum()} spectra, {REPEATS[name]} splits")
    summarise([result])
    print(f"  GTNC, one split: {gtnc_accuracy(cohort):.1f}")
    return result


def extract(cohort, paper=False):
    extracted = extract_cohort(cohort, make_trainer(cohort, TrainOptions(paper=paper)).recipe)
    return extracted, np.array([isinstance(item, Features) for item in extracted])


def arrays(cohort, paper=False):
    extracted, sound = extract(cohort, paper)
    rows = stack_rows([item for item in extracted if isinstance(item, Features)])
    return rows, cohort.labels[sound], cohort.groups[sound]


def baselines_right(name):
    rows, labels, groups = arrays(public_cohort(name))
    methods = {
        method: partial(baselines.tune_and_predict, each) for method, each in baselines.BASELINES.items()
    }
    if name in MAIN:
        methods |= _networks.NETWORKS
    code = b"".join(Path(module.__file__).read_bytes() for module in (baselines, _networks))
    CACHE.mkdir(parents=True, exist_ok=True)
    right = dict.fromkeys(methods, 0.0)
    for seed in range(REPEATS[name]):
        folds = subject_folds(labels, groups, seed)  # as `train` deals them
        for method, predict in methods.items():
            key = hashlib.sha256(code + rows.tobytes() + folds.tobytes() + method.encode()).hexdigest()
            if not (kept := CACHE / f"{key[:20]}.npy").exists():
                guesses = np.empty_like(labels)
                for held in (folds == fold for fold in np.unique(folds)):
                    seen = rows[~held], labels[~held], groups[~held]
                    guesses[held] = predict(*seen, rows[held], seed)
                np.save(kept, guesses)
            right[method] += (np.load(kept) == labels) / REPEATS[name]
    return right


def gtnc_accuracy(cohort):
    rows, labels, groups = arrays(cohort, paper=True)
    folds, right = subject_folds(labels, groups, 0), 0
    for held in (folds == fold for fold in np.unique(folds)):
        model = gtnc.train_gtnc(rows[~held], labels[~held], gtnc.SITE_DIM, gtnc.THETA, gtnc.BOND_DIM)
        right += (model(rows[held]).argmax(axis=1) == labels[held]).sum()
    return 100 * right / len(labels)


def summarise(studies):
    """Prints each method's mean accuracy, and our lead with a paired bootstrap over subjects."""
    rng = np.random.default_rng(0)
    draws = []
    for _, groups in studies:
        subjects, subject_of = np.unique(groups, return_inverse=True)
        counts = rng.multinomial(len(subjects), np.full(len(subjects), 1 / len(subjects)), 2000)[
            :, subject_of
        ]
        draws.append(counts / counts.sum(axis=1, keepdims=True))
    leads = []
    for method in studies[0][0]:
        line = f"  {method}: {100 * np.mean([right[method].mean() for right, _ in studies]):.1f}"
        if method != OURS:
            gaps = [100 * (right[OURS] - right[method]) for right, _ in studies]
            resampled = np.mean([draw @ gap for draw, gap in zip(draws, gaps, strict=True)], axis=0)
            low, high = np.quantile(resampled, [0.025, 0.975])
            leads.append(np.mean([gap.mean() for gap in gaps]))
            line += f", lead {leads[-1]:+.1f} (95% interval {low:+.1f} to {high:+.1f})"
        print(line, flush=True)
    return leads
