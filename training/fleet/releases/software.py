"""Which software each device should run."""

from collections.abc import Sequence
from typing import Any

import msgspec
from nacl.exceptions import CryptoError
from nacl.secret import Aead
from packaging.version import Version
from sqlalchemy import Connection, Row, select
from tuf.api.metadata import TargetFile

from models.errors import InputError
from models.protocol.software import Software, SoftwareList
from training.fleet.db.database import now_text
from training.fleet.db.schema import devices, software_releases

_PURPOSE = b"software"  # so that what is sealed for a model cannot pass for software


def all_software(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(select(software_releases).order_by(software_releases.c.number)).all()


def software_for(history: Sequence[Row[Any]], group: str | None) -> Row[Any] | None:
    """The highest version that stands, for this group or for everyone. Of equals, the one published last."""
    standing = [row for row in history if not row.withdrawn and row.group_name in (None, group)]
    return max(standing, key=lambda row: (Version(row.version), row.number), default=None)


def require_not_older(connection: Connection, software: Software, group: str | None) -> None:
    newest = software_for(all_software(connection), group)
    if newest and software.version < Version(newest.version):
        raise InputError(
            f"the kit has version {software.version}, which is older than the published {newest.version}; "
            f"to go back, run `fleet withdraw` on {newest.version} first",
            "older",
        )


def add_software(connection: Connection, cipher: Aead, software: Software, group: str | None) -> int:
    insert = software_releases.insert().values(
        version=str(software.version),
        group_name=group,
        published=now_text(),
        sealed=bytes(cipher.encrypt(msgspec.json.encode(software), _PURPOSE)),
    )
    return int(connection.execute(insert.returning(software_releases.c.number)).scalar_one())


def list_software(connection: Connection, cipher: Aead) -> tuple[SoftwareList, dict[str, TargetFile]] | None:
    """What to sign, and the wheels that it names. None if no software was ever published."""
    history = all_software(connection)
    opened = {row.number: _open(row, cipher) for row in history}
    members = connection.execute(select(*devices.c["id", "group_name"]).where(devices.c.revoked.is_(None)))
    due = {device: row.number for device, group in members if (row := software_for(history, group))}
    standing = {opened[row.number].id for row in history if not row.withdrawn}
    listed = SoftwareList(
        releases=tuple(opened[number] for number in sorted(set(due.values()))),
        devices=due,
        withdrawn=tuple(sorted({software.id for software in opened.values()} - standing)),
    )
    wheels = (wheel for software in listed.releases for wheel in software.wheels)
    files = {item.target: TargetFile(item.size, {"sha256": item.sha256}, item.target) for item in wheels}
    return (listed, files) if history else None


def _open(row: Row[Any], cipher: Aead) -> Software:
    """Someone who can write to the database, but lacks the passphrase, cannot slip a wheel in to be signed."""
    try:
        software = msgspec.json.decode(cipher.decrypt(row.sealed, _PURPOSE), type=Software)
    except CryptoError:
        raise InputError(f"software {row.version} was not published with this fleet's keys") from None
    return Software(software.wheels, row.number)
