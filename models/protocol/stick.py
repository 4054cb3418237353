"""Where a fleet's files are on a USB stick. Every name is short, lower-case and meaningless, and suits FAT."""

import re
import secrets
from pathlib import Path

from models.errors import InputError
from models.io.files import sync_folder, write_atomically

FOLDER_NAME = "breathprint"
FORMAT = 1  # each format has a folder of its own, so that old and new devices can share a stick
_PACKET = re.compile(r"([0-9a-f]{32})-\d+-[0-9a-f]{8}\.packet")


class Stick:
    """Nothing outside this fleet's own folder is read or changed."""

    def __init__(self, mount: Path, fleet: str) -> None:
        if not mount.is_dir():
            raise InputError(f"{mount}: there is no such folder; is the stick mounted?", "unreadable")
        self._mount = mount
        self._home = mount / FOLDER_NAME / f"{fleet}.v{FORMAT}"
        self.repository = self._home / "repository"
        self._packets = self._home / "packets"
        self._check(self._packets)

    def reply(self, device: str) -> Path:
        """The fleet's receipts and decisions for one device."""
        return self._home / "letters" / f"{device}.letter"

    def packets(self, device: str | None = None) -> list[Path]:
        """Each device's in the order of writing."""
        matches = ((path, _PACKET.fullmatch(path.name)) for path in self._packets.glob("*.packet"))
        return sorted(path for path, match in matches if match and device in (None, match[1]))

    def add_packet(self, device: str, number: int, packet: bytes) -> None:
        self.write(self._packets / f"{device}-{number:012}-{secrets.token_hex(4)}.packet", packet)

    def read(self, path: Path, max_bytes: int) -> bytes | None:
        """None unless it is an ordinary file within the limit."""
        self._check(path.parent)
        if path.is_symlink() or not path.is_file() or path.stat().st_size > max_bytes:
            return None
        return path.read_bytes()

    def write(self, path: Path, data: bytes) -> None:
        self._check(path.parent)
        for folder in reversed(path.relative_to(self._mount).parents):
            if not (self._mount / folder).is_dir():
                (self._mount / folder).mkdir()
                sync_folder((self._mount / folder).parent)
        write_atomically(path, data)

    def tidy(self) -> None:
        """Removes what was being written when the stick was last pulled out."""
        for leftover in self._home.rglob(".*.part"):
            if not leftover.is_dir() or leftover.is_symlink():
                leftover.unlink()

    def _check(self, folder: Path) -> None:
        """A link could lead a write or a deletion off the stick."""
        for path in (folder, *folder.parents):
            if path == self._mount:
                return
            if path.is_symlink() or (path.exists() and not path.is_dir()):
                raise InputError(f"{path}: this should be a folder; remove it, or use another stick")
