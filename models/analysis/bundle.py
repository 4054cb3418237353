"""The model file: a zip of a JSON manifest, an ONNX graph, npz arrays and known answers. See docs/formats.md."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path

import msgspec

from models.analysis.decision import Policy
from models.analysis.drift import Chart
from models.analysis.manifest import CaptureSettings, Card, Evaluation
from models.analysis.upgrade import FORMAT, upgrade
from models.assays.recipe import Arrays, Recipe
from models.assays.table import ASSAYS
from models.errors import BundleError, InputError, naming
from models.io.files import read_bytes
from models.records import archive
from models.records.message import Json
from models.records.samples import Assay

MAX_FILE_BYTES = 128 << 20
MAX_EXPANDED_BYTES = 256 << 20
_MANIFEST = "manifest.json"


@dataclass(frozen=True, eq=False, kw_only=True)
class Manifest:
    id: str = ""  # a digest of all the rest, filled in by `decode_bundle`
    assay: Assay
    method: str
    classes: tuple[str, ...]
    healthy: str | None
    simulated: bool  # trained on simulated data
    contains_subjects: bool  # training samples can be read back from the graph
    capture: CaptureSettings
    policy: Policy
    drift: dict[str, Chart] = field(default_factory=dict)
    evaluation: Evaluation = field(default_factory=Evaluation)
    card: Card = field(default_factory=Card)


@dataclass(frozen=True, eq=False, kw_only=True)
class Bundle(Manifest):
    recipe: Recipe  # stored in the manifest, as its assay's own type
    graph: bytes
    arrays: Arrays
    known_answers: Mapping[str, bytes] = field(default_factory=dict)  # see models.analysis.known_answers

    @property
    def negative(self) -> tuple[str, ...]:
        """The classes that are cleared by a negative finding. Empty for a model that gives labels only."""
        screening = self.policy.screening
        return tuple(self.classes[label] for label in screening.negative) if screening else ()

    @property
    def answered_classes(self) -> tuple[str, ...]:
        """Those that can be a label. A label comes only with its finding, if the model gives findings."""
        screening = self.policy.screening
        return tuple(
            self.classes[label]
            for label, threshold in enumerate(self.policy.min_log_odds)
            if threshold is not None and (not screening or screening.finding_of(label) in screening.findings)
        )


def encode_bundle(bundle: Bundle) -> bytes:
    stored = {part.name: getattr(bundle, part.name) for part in fields(Manifest) if part.name != "id"}
    manifest = msgspec.to_builtins(stored | {"format": FORMAT, "recipe": bundle.recipe})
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
    with naming(path):
        return decode_bundle(data)


def read_recipe(assay: Assay, settings: Json) -> Recipe:
    """Raises ValueError. A setting that this version would ignore is refused too."""
    recipe = msgspec.convert(settings, ASSAYS[assay].recipe_type())
    if settings.keys() != vars(recipe).keys() or not recipe.is_usable():
        raise ValueError("recipe")
    return recipe


def _identify(manifest: Json, members: Mapping[str, bytes]) -> str:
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
    arrays = archive.unpack_arrays(archive.unpack(members["arrays.npz"], MAX_EXPANDED_BYTES))
    upgrade(manifest, arrays)
    typed = msgspec.convert(manifest | {"id": model_id}, Manifest)
    recipe = read_recipe(typed.assay, manifest["recipe"])
    if not typed.policy.fits(len(typed.classes)):
        raise ValueError("policy")
    known = {name.removeprefix("known/"): data for name, data in members.items() if name.startswith("known/")}
    return Bundle(
        **vars(typed), recipe=recipe, graph=members["model.onnx"], arrays=arrays, known_answers=known
    )
