"""What the fleet has signed for one device to run. Only that device can read it, or the models that it names."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass

from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox

from models.errors import InputError
from models.protocol.enrolment import Enrolment

FORMAT = 1
TARGET = "assignments"  # its name in the TUF repository


@dataclass(frozen=True)
class Delivery:
    model: str
    target: str  # the encrypted bundle's name in the TUF repository
    key: str  # opens this release and no other
    sha256: str  # of the bundle


@dataclass(frozen=True, kw_only=True)
class Assignment:
    models: Mapping[str, Delivery]  # by assay
    retired: list[str]  # the SHA-256 of bundles that must not run, even as a fallback
    fleet_key: str
    fleet_key_number: int
    url: str


def seal_assignments(assignments: Mapping[str, tuple[bytes, Assignment]]) -> bytes:
    """Takes each device's public key and assignment, by its id. TUF's signature says who wrote them."""
    sealed = {
        device: b64encode(SealedBox(PublicKey(key)).encrypt(json.dumps(asdict(assignment)).encode())).decode()
        for device, (key, assignment) in assignments.items()
    }
    return json.dumps({"format": FORMAT, "devices": sealed}).encode()


def open_assignment(data: bytes, enrolment: Enrolment) -> Assignment:
    """`data` has been verified against the fleet's signature. Raises InputError."""
    content = json.loads(data)
    if content["format"] > FORMAT:
        raise InputError("the fleet's updates have a newer format; upgrade Breathprint", "newer_format")
    # What was signed before the fleet heard from the device is sealed to the join key.
    for key in map(bytes.fromhex, (enrolment.device_key, enrolment.join_key)):
        with suppress(KeyError, CryptoError):
            own = json.loads(
                SealedBox(PrivateKey(key)).decrypt(b64decode(content["devices"][enrolment.device]))
            )
            models = {assay: Delivery(**item) for assay, item in own["models"].items()}
            return Assignment(**own | {"models": models})
    raise InputError(
        "the fleet has signed nothing for this device: it was revoked, or another has taken its place",
        "revoked",
    )
