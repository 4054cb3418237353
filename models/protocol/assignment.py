"""What the fleet has signed for one device to run. Only that device can read it, or the models that it names."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec
from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox

from models.errors import InputError
from models.protocol.enrolment import Enrolment

FORMAT = 1
TARGET = "assignments"  # its name in the TUF repository


class AssignedModel(msgspec.Struct, frozen=True):
    model: str
    target: str  # the encrypted bundle's name in the TUF repository
    key: str  # opens this release and no other
    sha256: str  # of the bundle


class Assignment(msgspec.Struct, frozen=True, kw_only=True):
    """Release 0.2.0 fails on a field that it does not know, here or in a model. New things go in another target."""

    models: dict[str, AssignedModel]  # by assay
    retired: list[str]  # the SHA-256 of bundles that must not run, even as a fallback
    fleet_key: str
    fleet_key_number: int
    url: str


def seal_assignments(assignments: Mapping[str, tuple[bytes, Assignment]]) -> bytes:
    """Takes each device's public key and assignment, by its id. TUF's signature says who wrote them."""
    sealed = {
        device: SealedBox(PublicKey(key)).encrypt(msgspec.json.encode(assignment))
        for device, (key, assignment) in assignments.items()
    }
    return msgspec.json.encode({"format": FORMAT, "devices": sealed})


def open_assignment(data: bytes, enrolment: Enrolment) -> Assignment:
    """`data` has been verified against the fleet's signature. Raises InputError."""
    content = msgspec.json.decode(data)
    if content["format"] > FORMAT:
        raise InputError("the fleet's updates have a newer format; upgrade Breathprint", "newer_format")
    # What was signed before the fleet heard from the device is sealed to the join key.
    for key in map(bytes.fromhex, (enrolment.device_key, enrolment.join_key)):
        with suppress(KeyError, CryptoError):
            sealed = msgspec.convert(content["devices"][enrolment.device], bytes)
            return msgspec.json.decode(SealedBox(PrivateKey(key)).decrypt(sealed), type=Assignment)
    raise InputError(
        "the fleet has signed nothing for this device: it was revoked, or another has taken its place",
        "revoked",
    )
