"""Whom a release is for, and which of them cannot take it yet, going by what they said at their last sync."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from packaging.version import InvalidVersion, Version
from sqlalchemy import Connection, Row, select

from models.errors import InputError
from models.protocol.messages import DeviceStatus
from training.fleet.db.schema import devices
from training.fleet.register import known_group


def require_group(connection: Connection, group: str | None) -> str | None:
    """The spelling that is in use. Raises InputError."""
    name = None if group is None else known_group(connection, group)
    if group is not None and name is None:
        raise InputError(f"no device is in a group named {group}; `fleet group` puts one there")
    return name


def members(
    connection: Connection, group: str | None = None
) -> Iterator[tuple[Row[Any], DeviceStatus | None]]:
    """Of this group, or of the whole fleet."""
    for device in connection.execute(select(devices).where(devices.c.revoked.is_(None)).order_by("name_key")):
        if group in (None, device.group_name):
            yield device, device.status and DeviceStatus.from_json(device.status)


def can_read(status: DeviceStatus | None, bundle_format: int) -> bool:
    if status is None:
        return True
    unreported = 1 if status.software.startswith("0.1.") else 2
    return bundle_format <= (status.bundle_format or unreported)


def must_wait(connection: Connection, bundle_format: int, group: str | None) -> list[str]:
    return [
        device.name for device, status in members(connection, group) if not can_read(status, bundle_format)
    ]


def need_the_installer(connection: Connection, group: str | None) -> list[str]:
    """Those whose software cannot update itself."""
    return [
        device.name for device, status in members(connection, group) if status and not status.takes_software
    ]


def run_newer_software(connection: Connection, version: Version, group: str | None) -> list[str]:
    names = []
    for device, status in members(connection, group):
        with suppress(InvalidVersion):  # a device may report any text
            if status and Version(status.software) > version:
                names.append(device.name)
    return names
