"""The changes that need the passphrase. Each ends by signing what every device should now run."""

import hashlib
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from nacl.exceptions import CryptoError
from nacl.public import PrivateKey
from nacl.secret import Aead
from sqlalchemy import Connection, Row, select
from tuf.api.metadata import TargetFile

from models.analysis.format import stored_format
from models.errors import InputError
from models.protocol.assignment import TARGET, AssignedModel, Assignment, seal_assignments
from models.protocol.enrolment import Enrolment
from models.protocol.software import TARGET as SOFTWARE
from models.protocol.software import Software
from models.records.identity import fold
from training.fleet.db.database import now_text
from training.fleet.db.schema import devices, releases, settings, software_releases
from training.fleet.folder import Fleet, new_fleet
from training.fleet.keys import Secrets
from training.fleet.register import all_releases, checked_name, find_device, known_group, releases_for
from training.fleet.releases import repository
from training.fleet.releases.promise import Promise
from training.fleet.releases.readiness import can_read, members, require_group
from training.fleet.releases.software import add_software, list_software, require_not_older

if TYPE_CHECKING:
    from models.analysis.bundle import Bundle


class _OpenedRelease(NamedTuple):
    assigned: AssignedModel
    file: TargetFile
    bundle_format: int


def create_fleet(path: Path, passphrase: str, database_url: str | None = None, url: str = "") -> None:
    with new_fleet(path, database_url, url) as fleet:
        _replace_keys(fleet, passphrase, {}, secrets.token_bytes(Aead.KEY_SIZE))
        Signer(fleet, passphrase).renew()


def rotate_keys(fleet: Fleet, passphrase: str, new_passphrase: str) -> None:
    """Replaces every signing key and the exchange key. Repeating it mends a rotation that was cut short."""
    roots, signing = (_unlock_either(fleet, name, passphrase, new_passphrase) for name in ("root", "signing"))
    trusted = {
        name: seed for name, seed in roots.items() if repository.is_trusted(fleet.repository, "root", seed)
    }
    if not trusted:
        raise InputError(f"{fleet.keys.folder}: its root key has been replaced; bring the newest root.json")
    _replace_keys(fleet, new_passphrase, trusted, signing["releases"])
    Signer(fleet, new_passphrase).renew()


class Signer:
    def __init__(self, fleet: Fleet, passphrase: str) -> None:
        self._fleet, self._secrets = fleet, fleet.keys.unlock("signing", passphrase)
        if not repository.is_trusted(fleet.repository, "targets", self._secrets["targets"]):
            raise InputError(f"{fleet.keys.folder}: devices do not trust these keys; run `fleet rotate`")
        self._release_cipher = Aead(self._secrets["releases"])

    def renew(self, url: str | None = None) -> None:
        with self._change() as connection:
            if url is not None:
                connection.execute(settings.update().values(url=url))

    def enrol(
        self, name: str, group: str | None = None, *, site: str | None = None, replace: bool = False
    ) -> Enrolment:
        """`replace` lets a known device join afresh, which also ends its revocation."""
        name, key = checked_name("device", name), PrivateKey.generate()
        key_number, fleet_key = self._fleet.keys.newest_exchange_key()
        with self._change() as connection:
            values: dict[str, object] = {
                "join_key": bytes(key.public_key),
                "public_key": None,
                "key_number": key_number,
                "enrolled": now_text(),
                "revoked": None,
                "heard": 0,  # a new card numbers its packets from the start
            }
            if group is not None:
                values["group_name"] = known_group(connection, group) or checked_name("group", group)
            if site is not None:
                values["site"] = site
            if replace:
                device = find_device(connection, name)
                identity, name = device.id, device.name
                connection.execute(devices.update().where(devices.c.id == identity).values(values))
            elif connection.scalar(select(devices.c.id).where(devices.c.name_key == fold(name))):
                raise InputError(f"there is already a device named {name}; --replace gives it a new key")
            else:
                identity = secrets.token_hex(16)
                connection.execute(
                    devices.insert().values(id=identity, name=name, name_key=fold(name), **values)
                )
            serial, url = connection.execute(select(*settings.c["serial", "url"])).one()
        root_version, root = repository.newest_root(self._fleet.repository)
        return Enrolment(
            fleet=self._fleet.id,
            device=identity,
            name=name,
            join_key=bytes(key).hex(),
            fleet_key=fleet_key.hex(),
            fleet_key_number=key_number,
            url=url,
            root=root,
            root_version=root_version,
            serial=serial,
        )

    def move(self, names: list[str], group: str | None) -> None:
        with self._change() as connection:
            if group is not None:
                group = known_group(connection, group) or checked_name("group", group)
            numbers = [find_device(connection, name).number for name in names]
            connection.execute(devices.update().where(devices.c.number.in_(numbers)).values(group_name=group))

    def publish(
        self, bundle: "Bundle", data: bytes, group: str | None = None, overrides: Sequence[str] = ()
    ) -> int:
        """Returns the release's number. Each has a key of its own, which no revoked device is given."""
        key = secrets.token_bytes(Aead.KEY_SIZE)
        with self._change() as connection:
            group_name = require_group(connection, group)
            name = f"{secrets.token_hex(4)}.model"
            target = repository.store_target(self._fleet.repository, name, Aead(key).encrypt(data))
            assigned = AssignedModel(bundle.id, name, key.hex(), hashlib.sha256(data).hexdigest())
            secret = msgspec.json.encode(
                {"delivery": assigned, "target": target.to_dict(), "format": stored_format(data)}
            )
            insert = releases.insert().values(
                assay=bundle.assay,
                model=bundle.id,
                classes=bundle.classes,
                promise=Promise.of(bundle).to_json(),
                overrides=list(overrides),
                simulated=bundle.simulated,
                group_name=group_name,
                published=now_text(),
                sealed=self._release_cipher.encrypt(secret, bundle.id.encode()),
            )
            return int(connection.execute(insert.returning(releases.c.number)).scalar_one())

    def publish_software(self, software: Software, wheels: Path, group: str | None = None) -> int:
        """`wheels` is the folder that holds them. Returns the release's number."""
        with self._change() as connection:
            group = require_group(connection, group)
            require_not_older(connection, software, group)
            for wheel in software.wheels:
                data = (wheels / wheel.name).read_bytes()
                stored = repository.store_target(self._fleet.repository, wheel.target, data)
                if stored.hashes["sha256"] != wheel.sha256:
                    raise InputError(f"{wheels / wheel.name}: it changed while it was being published")
            return add_software(connection, self._release_cipher, software, group)

    def withdraw_software(self, version: str) -> None:
        with self._change() as connection:
            live = (software_releases.c.version == version) & software_releases.c.withdrawn.is_(None)
            connection.execute(software_releases.update().where(live).values(withdrawn=now_text()))

    def withdraw(self, model: str, assay: str) -> list[str]:
        """Its devices go back to the release before, signed afresh so that it counts as newer.

        Returns the names of those that have none, or whose software cannot read it.
        """
        with self._change() as connection:
            before = all_releases(connection)
            live = (releases.c.model == model) & releases.c.withdrawn.is_(None)
            connection.execute(releases.update().where(live).values(withdrawn=now_text()))
            after, without = all_releases(connection), []
            for device, status in members(connection):
                was, due = (
                    releases_for(history, device.group_name).get(assay) for history in (before, after)
                )
                runs = status and assay in status.assays and status.assays[assay].model
                is_affected = model in (runs, was and was.model)
                if is_affected and not (due and can_read(status, self._open(due).bundle_format)):
                    without.append(device.name)
            return without

    @contextmanager
    def _change(self) -> Iterator[Connection]:
        """Commits first, so that no device is given what the database has not got."""
        with self._fleet.database.writing() as connection:
            before = connection.scalars(select(settings.c.serial).with_for_update()).one()
            # Following the clock keeps a fleet that was restored from a backup ahead of its devices.
            connection.execute(settings.update().values(serial=max(before + 1, int(time.time()))))
            yield connection
        with self._fleet.database.writing() as connection:
            self._sign(connection)

    def _sign(self, connection: Connection) -> None:
        serial, url = connection.execute(select(*settings.c["serial", "url"]).with_for_update()).one()
        folder = self._fleet.repository
        if (folder / repository.TIMESTAMP).exists() and repository.current(folder).serial == serial:
            return  # another command has just signed this change along with its own
        history = all_releases(connection)
        opened = {release.number: self._open(release) for release in history}
        key_number, fleet_key = self._fleet.keys.newest_exchange_key()
        files: dict[str, TargetFile] = {}
        assignments = {}
        for device in connection.execute(select(devices).where(devices.c.revoked.is_(None))):
            due = releases_for(history, device.group_name)
            retired = {
                opened[release.number].assigned.sha256
                for release in history
                if release.assay not in due
                or (release.withdrawn and release.model != due[release.assay].model)
            }
            files |= {
                opened[release.number].file.path: opened[release.number].file for release in due.values()
            }
            assignment = Assignment(
                models={assay: opened[release.number].assigned for assay, release in due.items()},
                retired=sorted(retired),
                fleet_key=fleet_key.hex(),
                fleet_key_number=key_number,
                url=url,
            )
            assignments[device.id] = (device.public_key or device.join_key, assignment)
        files[TARGET] = repository.store_target(folder, TARGET, seal_assignments(assignments))
        if software := list_software(connection, self._release_cipher):
            listed, wheels = software
            files |= wheels
            files[SOFTWARE] = repository.store_target(folder, SOFTWARE, msgspec.json.encode(listed))
        repository.write_version(folder, serial, files, self._secrets)

    def _open(self, release: Row[Any]) -> _OpenedRelease:
        """Someone who can write to the database, but lacks the passphrase, cannot slip a model in to be signed."""
        try:
            secret = msgspec.json.decode(self._release_cipher.decrypt(release.sealed, release.model.encode()))
        except CryptoError:
            raise InputError(f"release {release.number} was not published with this fleet's keys") from None
        assigned = msgspec.convert(secret["delivery"], AssignedModel)
        file = TargetFile.from_dict(secret["target"], assigned.target)
        return _OpenedRelease(assigned, file, secret.get("format", 2))  # 0.2.0 published none newer


def _replace_keys(fleet: Fleet, passphrase: str, former_roots: Secrets, releases_key: bytes) -> None:
    seeds = {role: secrets.token_bytes(32) for role in ("root", *repository.ROLES)}
    new_root = {secrets.token_hex(4): seeds["root"]}
    # The former root key is kept until the new one is trusted, so that a power cut cannot lose both.
    fleet.keys.lock("root", former_roots | new_root, passphrase)
    signing = {role: seeds[role] for role in repository.ROLES} | {"releases": releases_key}
    fleet.keys.lock("signing", signing, passphrase)
    fleet.keys.add_exchange_key()
    repository.write_root(fleet.repository, seeds, former_roots)
    if former_roots:
        fleet.keys.lock("root", new_root, passphrase)


def _unlock_either(fleet: Fleet, name: str, passphrase: str, new_passphrase: str) -> Secrets:
    try:
        return fleet.keys.unlock(name, passphrase)
    except InputError:
        if new_passphrase == passphrase:
            raise
        return fleet.keys.unlock(name, new_passphrase)
