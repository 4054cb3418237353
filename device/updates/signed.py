"""The fleet's TUF repository, as far as its signatures and the release counter vouch for it.

python-tuf's own cache is not synced to disk, and forgets the newest version if a power cut truncates it. So each
update starts from an empty cache, and what must last is kept in the enrolment.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar

from tuf.api import exceptions
from tuf.ngclient import FetcherInterface, Updater

from device.errors import DeviceError
from models.errors import InputError
from models.protocol.enrolment import Trust

# A file of the repository from an offset on, in pieces. Raises FileNotFoundError.
ReadFile = Callable[[str, int], Iterator[bytes]]
T = TypeVar("T", bound=Trust)

_MAX_ROOT_BYTES = 512_000


class Stale(Exception):
    """The repository is from before the device's release counter."""


@dataclass(frozen=True)
class SignedRepository(Generic[T]):
    trust: T  # with the newest root
    serial: int
    expires: datetime
    _updater: Updater
    _fetcher: "_Fetcher"

    def has(self, name: str) -> bool:
        return self._updater.get_targetinfo(name) is not None

    def proof(self, name: str, *, since: int) -> dict[str, bytes]:
        """The files with which another program, whose root has the version `since`, can check a target."""
        with _translated():
            for version in range(since, self.trust.root_version + 1):
                self._fetcher.download_bytes(f"metadata/{version}.root.json", _MAX_ROOT_BYTES)
        files = dict(self._fetcher.metadata)
        if target := self._updater.get_targetinfo(name):
            files[f"targets/{target.hashes['sha256']}.{name}"] = self.read(name)
        return files

    def read(self, name: str) -> bytes:
        """Raises InputError unless the file is whole and as it was signed."""
        with _translated():
            target = self._updater.get_targetinfo(name)
            if target is None:
                raise exceptions.RepositoryError(f"{name} is not listed")
            return Path(self._updater.download_target(target)).read_bytes()


@contextmanager
def open_repository(
    trust: T, read_file: ReadFile, now: datetime, remember: Callable[[T], None]
) -> Iterator[SignedRepository[T]]:
    """Raises Stale or InputError. New signing keys go to `remember` even then, so the old ones stay shut out."""
    with tempfile.TemporaryDirectory() as cache:
        with _translated():
            fetcher = _Fetcher(read_file)
            if not fetcher.has(f"metadata/{trust.root_version}.root.json"):
                raise Stale
            updater = Updater(cache, "metadata/", cache, "targets/", fetcher, bootstrap=trust.root.encode())
            trusted = updater._trusted_set  # python-tuf has no public way to be told the time
            trusted.reference_time = now
            try:
                updater.refresh()
            finally:
                if (version := trusted.root.version) > trust.root_version:
                    root = Path(cache, "root.json").read_bytes()
                    # A thief of the old keys may have run the serial up, so it starts again with the new ones.
                    trust = replace(trust, root=root.decode(), root_version=version, serial=0)
                    remember(trust)
        if trusted.targets.version < trust.serial:
            raise Stale
        yield SignedRepository(trust, trusted.targets.version, trusted.timestamp.expires, updater, fetcher)


class _Fetcher(FetcherInterface):
    def __init__(self, read_file: ReadFile) -> None:
        self._read_file = read_file
        self.metadata: dict[str, bytes] = {}  # as it was read and checked

    def download_bytes(self, url: str, max_length: int) -> bytes:
        self.metadata[url] = super().download_bytes(url, max_length)
        return self.metadata[url]

    def has(self, name: str) -> bool:
        try:
            return bool(next(self._fetch(name), None))
        except exceptions.DownloadHTTPError:
            return False

    def _fetch(self, url: str) -> Iterator[bytes]:
        try:
            yield from self._read_file(url, 0)
        except FileNotFoundError as error:
            raise exceptions.DownloadHTTPError(f"{url} is missing", 404) from error
        except (OSError, DeviceError) as error:
            raise exceptions.DownloadError("it could not be read to its end") from error


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except exceptions.ExpiredMetadataError as error:
        raise InputError(
            "its signatures have expired; check the clocks, and run `fleet renew` on the host", "expired"
        ) from error
    except exceptions.UnsignedMetadataError as error:
        raise InputError("it is not signed by this fleet's keys", "not_signed") from error
    except exceptions.RepositoryError as error:
        raise InputError(f"it is not what the fleet signed ({error})", "changed") from error
    except exceptions.DownloadError as error:
        raise InputError(f"it did not arrive as it was signed ({error})", "incomplete") from error
