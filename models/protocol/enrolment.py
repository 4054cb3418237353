"""What joins a device to a fleet. The host writes it, and the device keeps it up to date as keys change."""

import json
import re
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from urllib.parse import urlsplit

from models.errors import InputError
from models.io.files import read_bytes, write_atomically

FORMAT = 1
KIND = "breathprint enrolment"
_MAX_BYTES = 1 << 20
_ID, _KEY = "[0-9a-f]{32}", "[0-9a-f]{64}"
_PATTERNS = {"fleet": _ID, "device": _ID, "join_key": _KEY, "device_key": f"({_KEY})?", "fleet_key": _KEY}


@dataclass(frozen=True, kw_only=True)
class Trust:
    """What checking the fleet's signatures needs. None of it is secret."""

    fleet: str  # random ids, which give nothing away on a stick
    device: str
    root: str  # the TUF root that signatures must lead back to
    # The release counter: nothing signed before this pair is accepted.
    root_version: int
    serial: int

    def is_ahead_of(self, other: "Trust") -> bool:
        is_same_device = (self.fleet, self.device) == (other.fleet, other.device)
        return is_same_device and (self.root_version, self.serial) > (other.root_version, other.serial)


@dataclass(frozen=True, kw_only=True)
class Enrolment(Trust):
    name: str
    join_key: str  # private, and good for one device to join with
    device_key: str = ""  # private; the device makes it, so the host's file has none
    fleet_key: str  # public
    fleet_key_number: int
    url: str  # empty if the fleet has no server


def write_enrolment(path: Path, enrolment: Enrolment) -> None:
    content = {"kind": KIND, "format": FORMAT} | asdict(enrolment)
    write_atomically(path, json.dumps(content, indent=1).encode() + b"\n", 0o600)


def read_enrolment(path: Path) -> Enrolment:
    """Raises InputError, naming the file."""
    try:
        content = json.loads(read_bytes(path, _MAX_BYTES))
        if content["kind"] != KIND:
            raise ValueError("kind")
        if content["format"] > FORMAT:
            raise InputError(f"{path}: it has a newer enrolment format; upgrade Breathprint", "newer_format")
        if not (
            all(type(content[field.name]) is field.type for field in fields(Enrolment))
            and all(re.fullmatch(pattern, content[name]) for name, pattern in _PATTERNS.items())
            and 0 < content["fleet_key_number"] < 1 << 32
        ):
            raise ValueError("fields")
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: it is not a whole enrolment file; `breathprint-lab fleet enrol` writes one",
            "wrong_kind",
        ) from error
    return Enrolment(**{field.name: content[field.name] for field in fields(Enrolment)})


def checked_url(text: str) -> str:
    """A server's address, as it is stored. Raises InputError."""
    try:
        parts = urlsplit(text)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        plain = re.fullmatch(r"[!-~]+", text) and not set(text) & set("@?#")
        if sound and plain and str(parts.hostname).encode("idna"):
            return parts.geturl().rstrip("/")
    except ValueError:
        pass
    raise InputError(f"{text!r} is not an address such as https://fleet.example:8735")
