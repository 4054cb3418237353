import csv
import json

import numpy as np
import pytest

from models.analysis.bundle import read_bundle
from models.analysis.model import Model
from models.demo import demo_bundle
from models.records.raw_sample import decode_sample
from training.fit.export import export
from training.fit.question import find_healthy


@pytest.fixture(scope="module")
def cohort(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated") / "cohort"
    lab("simulate", "spectrum", folder, "--seed", 3)
    return folder / "cohort.csv"


def rewrite(cohort, path, change):
    with cohort.open(newline="") as source, path.open("w", newline="") as target:
        rows = change(list(csv.DictReader(source)))
        writer = csv.DictWriter(target, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    return path


def train(lab, cohort, bundle, *options):
    done = lab("train", cohort, "--out", bundle, "--json", *options)
    return json.loads(done.stdout), done.stderr


def test_the_same_data_and_seed_give_the_same_marked_bundle(lab, cohort, tmp_path):
    figures, _ = train(lab, cohort, tmp_path / "a", "--target-accuracy", 0.8)
    train(lab, cohort, tmp_path / "b", "--target-accuracy", 0.8)
    other, _ = train(lab, cohort, tmp_path / "c", "--target-accuracy", 0.8, "--seed", 1)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    bundle = read_bundle(tmp_path / "a")
    assert figures["model"] == bundle.id != other["model"]
    assert (figures["subjects"], bundle.healthy, bundle.simulated) == (130, "healthy", True)
    low, high = figures["accuracy_interval"]
    assert 0.25 < low < figures["accuracy"] < high
    assert figures["coverage"] > 0
    assert figures["accepted_accuracy"] > figures["accuracy"]


def test_labels_shuffled_between_subjects_give_a_model_that_refers_everything(
    lab, breathprint, cohort, tmp_path
):
    def shuffle(rows):
        labels = {row["subject"]: row["label"] for row in rows}
        drawn = dict(zip(labels, np.random.default_rng(0).permutation(list(labels.values())), strict=True))
        return [row | {"label": drawn[row["subject"]]} for row in rows]

    shuffled = rewrite(cohort, tmp_path / "shuffled.csv", shuffle)
    figures, said = train(lab, shuffled, tmp_path / "m", "--target-accuracy", 0.6)
    assert (figures["coverage"], figures["accepted_accuracy"], figures["beats_chance"]) == (0, None, False)
    assert "refers everything: it is no better than chance" in said
    lines = breathprint("analyze", "--model", tmp_path / "m", "--json", shuffled).stdout.splitlines()
    assert {json.loads(line)["outcome"] for line in lines} - {"invalid"} == {"refer"}


@pytest.mark.parametrize("asked", ["non smoker", "NONSMOKER", "Non\u00a0Smoker "])
def test_the_healthy_class_is_found_by_any_spelling_that_the_cohort_would_merge(asked):
    assert find_healthy(("COPD", "Nonsmoker"), asked) == 1


def test_mistakes_are_refused_before_anything_is_written(lab, cohort, tmp_path):
    before = cohort.read_bytes()
    assert (
        "no such label" in lab("train", cohort, "--out", tmp_path / "m", "--healthy", "well", status=2).stderr
    )
    assert "folder" in lab("train", cohort, "--out", tmp_path / "none/m", status=2).stderr
    assert "overwrite" in lab("train", cohort, "--out", cohort, status=2).stderr
    assert (list(tmp_path.iterdir()), cohort.read_bytes()) == ([], before)


def test_an_export_that_disagrees_with_its_trainer_is_not_written():
    bundle = read_bundle(demo_bundle("spectrum"))
    samples = [decode_sample(bundle.known_answers["0.sample"])]
    features, score_rows = bundle.recipe.extract(samples), Model(bundle).graph.score_rows
    assert export(bundle, samples, score_rows, features)[1].bundle.classes == bundle.classes
    with pytest.raises(RuntimeError, match="differ from the trainer"):
        export(bundle, samples, lambda rows: score_rows(rows)[:, ::-1], features)


def test_a_dask_cluster_does_the_work_and_gives_the_same_model(lab, cohort, tmp_path):
    from distributed import Client, LocalCluster

    here, _ = train(lab, cohort, tmp_path / "a")
    cluster = LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        there, _ = train(lab, cohort, tmp_path / "b", "--dask", cluster.scheduler_address)
        (executed,) = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert executed > 0
    assert there["model"] == here["model"]
