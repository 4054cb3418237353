"""Writing a bundle only once it has been read back and shown to compute what the trainer does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.analysis.bundle import Bundle, decode_bundle, encode_bundle
from models.analysis.known_answers import check_known_answers, record_known_answers
from models.analysis.model import Model, stack_rows
from models.assays.recipe import Features, ScoreRows
from models.records.samples import Sample

CHECKED_TESTS = 256
TOLERANCE = 1e-3  # of the largest score; graphs may run in float32


def export(
    bundle: Bundle, known_samples: Sequence[Sample], score_rows: ScoreRows, features: Sequence[Features]
) -> tuple[bytes, Model]:
    """The bundle's bytes, and the model that a device would load from them."""
    data = encode_bundle(replace(bundle, known_answers=record_known_answers(Model(bundle), known_samples)))
    model = Model(decode_bundle(data))
    check_known_answers(model)
    rows = stack_rows(features[:: -(-len(features) // CHECKED_TESTS)])
    expected = score_rows(rows)
    error = np.abs(model.graph.score_rows(rows) - expected).max()
    if not error <= TOLERANCE * np.abs(expected).max():
        raise RuntimeError(f"the exported model's scores differ from the trainer's by {error:.3g}")
    return data, model
