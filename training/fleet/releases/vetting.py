"""Whether a bundle is fit to publish."""

from collections.abc import Container
from pathlib import Path

from models.analysis.bundle import MAX_FILE_BYTES, Bundle, decode_bundle
from models.analysis.known_answers import check_known_answers
from models.analysis.model import Model
from models.errors import InputError, naming
from models.io.files import read_bytes


def vet_bundle(path: Path, allowed: Container[str]) -> tuple[Bundle, bytes]:
    """`allowed` names the objections that the user has waived. Raises InputError with all the others."""
    data = read_bytes(path, MAX_FILE_BYTES)
    with naming(path):
        bundle = decode_bundle(data)
        check_known_answers(Model(bundle))
        objections = {
            "chance": not bundle.evaluation.beats_chance and "is no better than chance",
            "simulated": bundle.simulated and "was trained on simulated data",
            "subjects": bundle.contains_subjects and "contains subjects' samples",
        }
        standing = {name: text for name, text in objections.items() if text and name not in allowed}
        if standing:
            options = " ".join(f"--allow-{name}" for name in standing)
            raise InputError(f"it {' and '.join(standing.values())}; to publish it anyway, give {options}")
    return bundle, data
