"""Devices, their groups, and which release each should run."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from models.errors import InputError
from models.records.identity import fold
from training.fleet.db.database import now_text
from training.fleet.db.schema import devices, releases

MAX_NAME_LENGTH = 64


def checked_name(role: str, text: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """The text as it is stored. Raises InputError."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (0 < len(name) <= max_length and name.isprintable()):
        raise InputError(f"the {role} must have 1 to {max_length} printable characters")
    return name


def find_device(connection: Connection, name: str) -> Row[Any]:
    key = fold(checked_name("device", name))
    device = connection.execute(select(devices).where(devices.c.name_key == key)).first()
    if device is None:
        raise InputError(f"there is no device named {name}; `fleet status` lists them")
    return device


def known_group(connection: Connection, name: str) -> str | None:
    """The spelling that is in use."""
    used = connection.scalars(select(devices.c.group_name).union(select(releases.c.group_name)))
    return next((group for group in used if group and fold(group) == fold(name)), None)


def revoke(connection: Connection, name: str) -> None:
    """Needs no signature: the server and `fleet stick` refuse the device at once, and later releases omit it."""
    device = find_device(connection, name)
    connection.execute(
        devices.update().where(devices.c.number == device.number).values(revoked=device.revoked or now_text())
    )


def all_releases(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(select(releases).order_by(releases.c.number)).all()


def releases_for(history: Sequence[Row[Any]], group: str | None) -> dict[str, Row[Any]]:
    """By assay, the newest release that stands, for this group or for everyone."""
    return {
        release.assay: release
        for release in history
        if not release.withdrawn and release.group_name in (None, group)
    }
