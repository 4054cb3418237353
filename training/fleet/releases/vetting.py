"""Whether a bundle is fit to publish."""

from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from models.analysis.bundle import MAX_FILE_BYTES, decode_bundle
from models.analysis.known_answers import check_known_answers
from models.analysis.manifest import Objection
from models.analysis.model import Model
from models.analysis.objections import find_objections, require_allowed
from models.errors import naming
from models.io.files import read_bytes


class Vetted(NamedTuple):
    model: Model
    data: bytes
    overrides: list[str]


def vet_bundle(path: Path, allowed: Container[str]) -> Vetted:
    """`allowed` names the objections that the user overrides. Raises InputError with all the others."""
    data = read_bytes(path, MAX_FILE_BYTES)
    with naming(path):
        bundle = decode_bundle(data)
        check_known_answers(model := Model(bundle))
        objections = find_objections(bundle, path)
        if bundle.simulated:
            objections.append(Objection("simulated", "It was trained on simulated data."))
        if bundle.contains_subjects:
            objections.append(Objection("subjects", "It contains subjects' samples."))
        return Vetted(model, data, require_allowed(objections, allowed, "publish"))
