"""The host's turn with a USB stick: results off; receipts, decisions and updates on."""

from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select

from models.protocol.packets import MAX_PACKET_BYTES, TO_FLEET, PacketError
from models.protocol.stick import Stick
from training.fleet.db.schema import devices
from training.fleet.folder import Fleet
from training.fleet.releases import repository
from training.fleet.sync.intake import identify, receive
from training.fleet.sync.replies import sealed_reply


@dataclass
class Visit:
    results: int = 0  # that the fleet did not have
    devices: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # each file that was left on the stick, and why
    problem: str | None = None  # why the stick could not be brought up to date


def visit_stick(fleet: Fleet, mount: Path) -> Visit:
    stick, visit = Stick(mount, fleet.id), Visit()
    taken = [path for path in stick.packets() if _take(fleet, stick, path, visit)]
    updates = repository.current_files(fleet.repository)
    try:
        stick.tidy()
        for path in taken:
            path.unlink()
        _put_replies(fleet, stick)
        _put_updates(stick, updates)
    except OSError as error:
        visit.problem = (
            f"{mount}: not everything could be written ({error.strerror}); the results read are stored"
        )
    return visit


def _take(fleet: Fleet, stick: Stick, path: Path, visit: Visit) -> bool:
    try:
        packet = stick.read(path, MAX_PACKET_BYTES)
        if packet is None:
            raise PacketError(f"it is not a file of at most {MAX_PACKET_BYTES >> 20} MB", "too_large")
        caller = identify(fleet, packet)
        visit.results += receive(fleet, caller, caller.channel.open(TO_FLEET, packet), "stick").new_results
    except (OSError, PacketError) as error:
        visit.refused.append(f"{path.name}: {error}")
        return False
    if caller.device.name not in visit.devices:
        visit.devices.append(caller.device.name)
    return True


def _put_replies(fleet: Fleet, stick: Stick) -> None:
    keys = fleet.keys.exchange_keys()
    with fleet.database.reading() as connection:
        members = connection.execute(select(devices).where(devices.c.revoked.is_(None))).all()
    for device in members:
        stick.write(stick.reply(device.id), sealed_reply(fleet, device, keys))


def _put_updates(stick: Stick, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        if stick.read(stick.repository / name, len(data)) != data:
            stick.write(stick.repository / name, data)
    for path in [*stick.repository.glob("metadata/*"), *stick.repository.glob("targets/*")]:
        name = path.relative_to(stick.repository).as_posix()
        if name not in files and repository.FILE_NAME.fullmatch(name) and path.is_file():
            path.unlink()
