"""The model file: a zip of a JSON manifest, an ONNX graph, npz arrays and known answers. See docs/formats.md."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from models.analysis.decision import Policy
from models.assays.recipe import Arrays, Recipe
from models.assays.table import ASSAYS
from models.errors import BundleError, InputError
from models.io.files import read_bytes
from models.records import archive
from models.records.samples import Assay

FORMAT = 2
MAX_FILE_BYTES = 128 << 20
MAX_EXPANDED_BYTES = 256 << 20
_MANIFEST = "manifest.json"


@dataclass(frozen=True, eq=False, kw_only=True)
class Bundle:
    id: str = ""  # a digest of all the rest, filled in by `decode_bundle`
    assay: Assay
    method: str
    classes: tuple[str, ...]
    healthy: str | None
    simulated: bool  # trained on simulated data
    contains_subjects: bool  # training samples can be read back from the graph
    recipe: Recipe
    # How the device should capture: "acquisitions" for a spectrum, "flow_l_min": [low, high] for a filter.
    capture: Mapping[str, Any]
    policy: Policy
    graph: bytes
    arrays: Arrays
    evaluation: Mapping[str, Any] = field(default_factory=dict)
    card: Mapping[str, Any] = field(default_factory=dict)
    known_answers: Mapping[str, bytes] = field(default_factory=dict)  # see models.analysis.known_answers


_PLAIN_FIELDS = {
    "assay": str,
    "method": str,
    "healthy": (str, type(None)),
    "simulated": bool,
    "contains_subjects": bool,
    "capture": dict,
    "evaluation": dict,
    "card": dict,
}


def encode_bundle(bundle: Bundle) -> bytes:
    manifest = {name: getattr(bundle, name) for name in _PLAIN_FIELDS} | {
        "format": FORMAT,
        "classes": bundle.classes,
        "recipe": bundle.recipe.to_json(),
        "policy": asdict(bundle.policy),
    }
    members = {
        "model.onnx": bundle.graph,
        "arrays.npz": archive.pack(archive.pack_arrays(bundle.arrays), level=0),
        **{f"known/{name}": content for name, content in bundle.known_answers.items()},
    }
    manifest["id"] = _identify(manifest, members)
    return archive.pack({_MANIFEST: json.dumps(manifest, indent=1, allow_nan=False).encode(), **members})


def decode_bundle(data: bytes) -> Bundle:
    """A whole, checked bundle, or BundleError."""
    if not data.startswith(b"PK"):
        raise BundleError("it is not a model bundle", "wrong_kind")
    try:
        return _assemble(archive.unpack(data, MAX_EXPANDED_BYTES))
    except InputError as error:
        raise BundleError(str(error), error.code) from error
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise BundleError(f"its manifest is damaged ({error!r})", "damaged") from error


def read_bundle(path: Path) -> Bundle:
    """Raises InputError, naming the file."""
    data = read_bytes(path, MAX_FILE_BYTES)
    try:
        return decode_bundle(data)
    except BundleError as error:
        raise BundleError(f"{path}: {error}", error.code) from error


def _identify(manifest: Mapping[str, Any], members: Mapping[str, bytes]) -> str:
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    return hashlib.sha256(json.dumps([manifest, digests], sort_keys=True).encode()).hexdigest()[:16]


def _assemble(members: dict[str, bytes]) -> Bundle:
    if _MANIFEST not in members:
        raise BundleError("it is not a model bundle (no manifest)", "wrong_kind")
    manifest = json.loads(members.pop(_MANIFEST))
    if manifest["format"] > FORMAT:
        raise BundleError(
            f"it has the newer bundle format {manifest['format']}, and this version reads up to {FORMAT}; "
            "upgrade Breathprint",
            "newer_format",
        )
    model_id = manifest.pop("id")
    if model_id != _identify(manifest, members):
        raise BundleError("it is damaged: its content does not match its id", "damaged")
    for name, kind in _PLAIN_FIELDS.items():
        if not isinstance(manifest[name], kind):  # type: ignore[arg-type]
            raise TypeError(name)
    classes = tuple(manifest["classes"])
    if manifest["assay"] not in ASSAYS or not all(isinstance(name, str) for name in classes):
        raise ValueError("assay or classes")
    return Bundle(
        id=model_id,
        **{name: manifest[name] for name in _PLAIN_FIELDS},
        classes=classes,
        recipe=ASSAYS[manifest["assay"]].recipe_type().from_json(manifest["recipe"]),
        policy=_read_policy(manifest["policy"], len(classes)),
        graph=members["model.onnx"],
        arrays=archive.unpack_arrays(archive.unpack(members["arrays.npz"], MAX_EXPANDED_BYTES)),
        known_answers={
            name.removeprefix("known/"): data for name, data in members.items() if name.startswith("known/")
        },
    )


def _read_policy(settings: Mapping[str, Any], class_count: int) -> Policy:
    policy = Policy(settings["scale"], tuple(settings["offsets"]), tuple(settings["min_log_odds"]))
    numbers = [policy.scale, *policy.offsets, *(value for value in policy.min_log_odds if value is not None)]
    fits = 2 <= class_count == len(policy.offsets) == len(policy.min_log_odds)
    if not (fits and policy.scale >= 0 and all(map(math.isfinite, numbers))):
        raise ValueError("policy")
    return policy
