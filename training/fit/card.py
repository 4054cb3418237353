"""The model card kept in a bundle: where the model came from, and what it must not be trusted with."""

import hashlib
from importlib.metadata import version

import numpy as np

from models.analysis.bundle import Bundle
from models.analysis.manifest import Card, TrainOptions
from training.data.cohort import Cohort

_PACKAGES = ("breathprint", "numpy", "scipy", "pillow", "onnxruntime", "onnx", "scikit-learn", "skl2onnx")


def model_card(bundle: Bundle, cohort: Cohort, options: TrainOptions, chosen: dict[str, float]) -> Card:
    labelled = sorted(
        f"{mark} {label}" for mark, label in zip(cohort.fingerprints, cohort.labels, strict=True)
    )
    subjects = np.asarray(cohort.subjects)
    return Card(
        data_fingerprint=hashlib.sha256("\n".join(labelled).encode()).hexdigest(),
        subjects_by_class={
            name: len(set(subjects[cohort.labels == label])) for label, name in enumerate(cohort.classes)
        },
        options=options,
        tuned=chosen,
        versions={name: version(name) for name in _PACKAGES},
        limits=tuple(_limits(bundle)),
    )


def _limits(bundle: Bundle) -> list[str]:
    limits = [
        "For research use only; not clinically validated.",
        "The figures hold for subjects, instruments and class shares like those of the training cohort.",
    ]
    if bundle.simulated:
        limits.append(
            "Trained on simulated data: it says nothing about people and never runs on a real sensor."
        )
    if bundle.contains_subjects:
        limits.append("Subjects' samples can be read back from this bundle: guard it like the cohort itself.")
    return limits
