"""Which software the fleet has signed for each device. It is not secret, since a privileged step must read it."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self

import msgspec
from packaging.utils import parse_wheel_filename
from packaging.version import Version

TARGET = "software"  # its name in the TUF repository
PROJECT = "breathprint"
MAX_WHEEL_BYTES = 128 << 20
WHEEL_NAME = r"^[A-Za-z0-9][\w.+!-]*\.whl\Z"


class Wheel(msgspec.Struct, frozen=True, order=True):
    name: Annotated[str, msgspec.Meta(pattern=WHEEL_NAME)]
    sha256: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
    size: Annotated[int, msgspec.Meta(gt=0, le=MAX_WHEEL_BYTES)]

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open("rb") as stream:
            return cls(path.name, hashlib.file_digest(stream, "sha256").hexdigest(), stream.tell())

    @property
    def project(self) -> str:
        return parse_wheel_filename(self.name)[0]

    @property
    def target(self) -> str:
        return f"{self.sha256[:16]}.wheel"


class Software(msgspec.Struct, frozen=True):
    """Breathprint's wheel, and those of its dependencies."""

    wheels: tuple[Wheel, ...]
    release: int = 0  # its number in the fleet; 0 for what was read from a folder

    @classmethod
    def read(cls, paths: Iterable[Path]) -> Self:
        return cls(tuple(sorted(map(Wheel.read, paths))))

    @property
    def id(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.wheels)).hexdigest()[:16]

    @property
    def version(self) -> Version:
        return next(parse_wheel_filename(wheel.name)[1] for wheel in self.wheels if wheel.project == PROJECT)


class SoftwareList(msgspec.Struct, frozen=True, kw_only=True):
    """Old software must read this in order to be replaced, so a later format may only add fields."""

    format: int = 1
    releases: tuple[Software, ...] = ()
    devices: dict[str, int] = {}  # a device's id: the number of its release
    withdrawn: tuple[str, ...] = ()  # ids

    def assigned_to(self, device: str) -> Software | None:
        return next((item for item in self.releases if item.release == self.devices.get(device)), None)
