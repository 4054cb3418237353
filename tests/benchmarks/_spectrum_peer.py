"""The usual way to classify Raman spectra in Python: RamanSPy's preprocessing, then an SVM.

python _spectrum_peer.py analyze SVM.onnx TABLE
python _spectrum_peer.py train TABLE SVM.onnx
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import ramanspy
from ramanspy import preprocessing

PIPELINE = preprocessing.Pipeline(
    [
        preprocessing.despike.WhitakerHayes(),
        preprocessing.denoise.SavGol(window_length=9, polyorder=3),
        preprocessing.baseline.ASLS(),
        preprocessing.normalise.MinMax(),
    ]
)


def preprocess(shift_cm1, counts):
    return PIPELINE.apply(ramanspy.SpectralContainer(counts, shift_cm1)).spectral_data.astype(np.float32)


def read(path):
    table = pd.read_csv(path)
    shifts = [name for name in table.columns if name[0].isdigit()]
    return table, preprocess(np.array(shifts, float), table[shifts].to_numpy(float))


def open_session(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def export(svm, path):
    from skl2onnx import to_onnx

    with warnings.catch_warnings(action="ignore"):  # skl2onnx reads attributes that are deprecated
        graph = to_onnx(svm, np.zeros((1, svm.n_features_in_), np.float32), options={"zipmap": False})
    Path(path).write_bytes(graph.SerializeToString())


def analyze(model, table):
    labels, scores = open_session(model).run(None, {"X": read(table)[1]})
    for label, row in zip(labels.tolist(), scores.tolist(), strict=True):
        print(json.dumps({"label": label, "scores": row}))


def train(table, model):
    """Nine settings, tuned on five folds by subject, within five folds by subject."""
    from sklearn.model_selection import GridSearchCV, GroupKFold
    from sklearn.svm import SVC

    table, rows = read(table)
    labels, groups = table["label"].to_numpy(str), table["subject"].to_numpy(str)
    scale = 1 / rows.var(axis=0).sum()
    search = GridSearchCV(
        SVC(), {"C": [1, 10, 100], "gamma": [0.1 * scale, 0.3 * scale, scale]}, cv=GroupKFold(5)
    )
    for seen, held in GroupKFold(5).split(rows, labels, groups):
        print(search.fit(rows[seen], labels[seen], groups=groups[seen]).score(rows[held], labels[held]))
    export(search.fit(rows, labels, groups=groups).best_estimator_, model)


if __name__ == "__main__":
    {"analyze": analyze, "train": train}[sys.argv[1]](*sys.argv[2:])
