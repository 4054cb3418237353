"""Spectra to records, warm and as a whole process, beside RamanSPy with an ONNX SVM."""

import compileall
import itertools
import tempfile
from pathlib import Path

from sklearn.svm import SVC

from models.analysis.model import load_model
from models.io.cohort_writer import write_cohort
from models.io.readers import read_entries
from tests.benchmarks import _spectrum_peer as peer
from tests.benchmarks.timing import compare, real_data, report, time_in_turns, time_process
from training.simulate.spectrum import simulate_cohort


def main():
    for package in ("models", "device"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bundle, svm = folder / "model.zip", folder / "svm.onnx"
        if data := real_data():
            _warm("real", data / "cohorts" / "saliva_neuro.csv", bundle, svm)
        _warm("simulated", write_cohort(folder / "cohort", simulate_cohort(1)), bundle, svm)

        def ours_and_table(count, repeats):
            tests = itertools.islice(simulate_cohort(2, [count] * 4), count)
            table = write_cohort(folder / str(count), tests)
            return time_process(
                "breathprint", "analyze", "--json", "--model", bundle, table, repeats=repeats
            ), table

        for work, count in (("Cold start to the first record", 1), ("2,000 spectra", 2000)):
            ours, table = ours_and_table(count, 3)
            theirs = time_process("python", peer.__file__, "analyze", svm, table)
            compare(work, ours.seconds, theirs.seconds, times_better=10 if count == 1 else 8)
            compare(
                f"{work}, memory",
                ours.peak_mb,
                theirs.peak_mb,
                times_better=1 / 0.3 if count == 1 else None,
                unit="MB",
            )
        large, _ = ours_and_table(20_000, 1)
        report("20,000 spectra", large.seconds, at_most=12 * ours.seconds)
        report("20,000 spectra, memory", large.peak_mb, unit="MB")


def _warm(kind, cohort, bundle, svm):
    """Trains both sides on the cohort, then times them in turns on a hundred of its spectra."""
    time_process("breathprint-lab", "train", cohort, "--out", bundle, repeats=1)
    table, rows = peer.read(cohort)
    peer.export(SVC(C=10).fit(rows, table["label"].to_numpy(str)), svm)
    model, session = load_model(bundle), peer.open_session(svm)
    entries = read_entries(cohort)
    spectra = itertools.cycle([entry.load() for entry in entries[:: len(entries) // 100]])

    def ours():
        model.analyze([next(spectra)])

    def theirs():
        spectrum = next(spectra)
        session.run(None, {"X": peer.preprocess(spectrum.shift_cm1, spectrum.counts.astype(float))})

    seconds = time_in_turns([ours, theirs], repeats=100, turns=7)
    compare(f"One raw {kind} spectrum to a record, warm", *seconds, times_better=2.5)
