"""The SVM against R's e1071 and scikit-learn, as onnxruntime runs it."""

import shutil
import subprocess

import numpy as np
import pytest

from models.analysis.decision import Policy
from models.analysis.runtime import Graph
from training.fit.filter.machine import fit_paper
from training.fit.filter.tuning import Settings, fit_default

E1071 = """
library(e1071)
files <- commandArgs(TRUE)
train <- as.matrix(read.table(files[1]))
model <- svm(train[, -1], factor(train[, 1]), kernel = "radial", cost = 100, gamma = 1 / 32)
cat(as.character(predict(model, unname(as.matrix(read.table(files[2]))))))
"""


def overlapping(classes, count, seed):
    """Tile dimensions whose classes overlap, so that many rows are near a boundary."""
    layout, rng = np.random.default_rng(0), np.random.default_rng(seed)
    means, spreads = layout.normal(0, 0.3, (classes, 32)), layout.uniform(0.01, 0.1, 32)
    labels = np.arange(count) % classes
    return 1.4 + (means[labels] + rng.normal(size=(count, 32))) * spreads, labels


def leaders_and_ties(machine, rows):
    scores = Graph(machine.to_onnx()).score_rows(rows)
    policy = Policy(1.0, (0.0,) * scores.shape[1], (-np.inf,) * scores.shape[1])
    belief = policy.believe(scores)
    assert np.exp(belief.log_probabilities).sum(axis=1) == pytest.approx(1)
    return belief.leaders, np.array([decision.code == "tie" for decision in policy.decide(belief)])


@pytest.mark.parametrize(("classes", "constant_tile"), [(2, False), (4, False), (6, False), (4, True)])
def test_paper_labels_equal_e1071(tmp_path, classes, constant_tile):
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "library(e1071)"]).returncode:
        pytest.skip("needs R and e1071 (r-cran-e1071)")
    (rows, labels), (unseen, _) = overlapping(classes, 120, 1), overlapping(classes, 600, 2)
    if constant_tile:
        rows[:, 3] = 0
    np.savetxt(tmp_path / "train", np.c_[labels, rows])
    np.savetxt(tmp_path / "test", unseen)
    (tmp_path / "svm.R").write_text(E1071)
    done = subprocess.run(
        ["Rscript", "svm.R", "train", "test"], cwd=tmp_path, capture_output=True, check=True
    )
    leaders, tied = leaders_and_ties(fit_paper(rows, labels), unseen)
    assert leaders.tolist() == list(map(int, done.stdout.split()))  # in a tie, both name the first class
    assert tied.mean() < 0.2


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_paper_labels_equal_scikit_learns_and_a_tied_vote_is_a_tie(classes):
    machine = fit_paper(*overlapping(classes, 120, 1))
    unseen, _ = overlapping(classes, 2000, 2)
    inputs = (unseen - machine.centre) @ machine.projection
    leaders, tied = leaders_and_ties(machine, unseen)
    assert np.array_equal(leaders, machine.svc.predict(inputs))
    if classes > 2:
        machine.svc.set_params(decision_function_shape="ovr")  # the votes, give or take a third
        votes = np.sort(machine.svc.decision_function(inputs).round())
        assert np.array_equal(tied, votes[:, -1] == votes[:, -2])
    assert tied.any() == (classes > 2)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_default_graph_scores_as_scikit_learn_does(classes):
    rows, labels = overlapping(classes, 120, 1)
    machine = fit_default(rows[None], labels, Settings({}, components=8))
    unseen, _ = overlapping(classes, 500, 2)
    scores = Graph(machine.to_onnx()).score_rows(unseen)
    assert scores == pytest.approx(machine.score_rows(unseen), abs=1e-3)
    won = scores.max(axis=1) > 1e-3
    assert won.mean() > 0.9
    expected = machine.svc.predict((unseen - machine.centre) @ machine.projection)
    assert np.array_equal(scores.argmax(axis=1)[won], expected[won])
    assert machine.to_onnx() == fit_default(rows[None], labels, Settings({}, components=8)).to_onnx()
