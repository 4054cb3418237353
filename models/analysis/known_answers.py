"""Synthetic samples kept in a bundle with the features and scores that the host got from them.

Replaying them shows that this machine's libraries compute what the trainer's did.
"""

from collections.abc import Sequence

import numpy as np

from models.analysis.bundle import MAX_EXPANDED_BYTES
from models.analysis.model import Model
from models.assays.recipe import Features
from models.errors import BundleError, InputError
from models.records import archive
from models.records.raw_sample import decode_sample, encode_sample
from models.records.samples import Floats, Sample

_EXPECTED = "expected.npz"
# Relative to the largest expected value: above float32 rounding on another processor, below a changed recipe.
TOLERANCES = {"features": 1e-4, "scores": 1e-3}


def record_known_answers(model: Model, samples: Sequence[Sample]) -> dict[str, bytes]:
    """The members for `Bundle.known_answers`."""
    members = {f"{number}.sample": encode_sample(sample, level=0) for number, sample in enumerate(samples)}
    return members | {_EXPECTED: archive.pack(archive.pack_arrays(_compute(model, samples)), level=0)}


def check_known_answers(model: Model) -> None:
    """Raises BundleError unless this machine reproduces the bundle's answers."""
    members = model.bundle.known_answers
    try:
        expected = archive.unpack_arrays(archive.unpack(members[_EXPECTED], MAX_EXPANDED_BYTES))
        samples = [decode_sample(members[f"{number}.sample"]) for number in range(len(members) - 1)]
        computed = _compute(model, samples)
        model.analyze(samples)  # the fitted checks and the explanation must run too
        for name, tolerance in TOLERANCES.items():
            error = np.abs(computed[name] - expected[name]).max() / max(np.abs(expected[name]).max(), 1e-12)
            if not error <= tolerance:
                raise InputError(f"the {name} differ from the host's by {error:.2g} of their range")
    except Exception as error:  # whatever stops the replay would also stop a test
        raise BundleError(f"it fails its known-answer check: {error}", "known_answer") from error


def _compute(model: Model, samples: Sequence[Sample]) -> dict[str, Floats]:
    features = []
    for item in model.bundle.recipe.extract(samples):
        if not isinstance(item, Features):
            raise BundleError(f"a known-answer sample is rejected as {item.code}", "known_answer")
        features.append(item)
    return {"features": np.concatenate([item.rows for item in features]), "scores": model.scores(features)}
