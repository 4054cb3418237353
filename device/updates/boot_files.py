"""Taking a configuration or an enrolment that someone has dropped on the card's boot partition. It runs as root."""

import os
import pwd
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from device.state_folder import PRIVATE_FOLDER, StateFolder
from device.updates.notices import NoticeCode, clear_notice, post_notice
from device.updates.software.installation import Installation
from models.errors import InputError
from models.io.files import sync_folder, write_atomically
from models.protocol.enrolment import KIND, read_enrolment

_NOT_OURS = {"custom.toml"}  # Raspberry Pi Imager's
_SPENT = ".breathprint.spent"
_HEAD_BYTES = 64  # an enrolment begins with its kind


def take_config(boot: Path, config: Path) -> None:
    """The file stays, and is taken again only when it changes, so that it undoes no later edit of `config`."""

    def take(path: Path) -> None:
        taken = config.with_suffix(".dropped")
        if (
            taken.exists()
            and taken.stat().st_size == path.stat().st_size
            and taken.read_bytes() == path.read_bytes()
        ):
            return
        from device.config import load_config

        load_config(path)
        for copy in (config, taken):
            write_atomically(copy, path.read_bytes(), 0o644)

    _take_one(boot, _is_config, "config_refused", take)


def take_enrolment(boot: Path, state: StateFolder, installation: Installation, user: str) -> None:
    def take(path: Path) -> None:
        enrolment = read_enrolment(path)
        _enrol_as(pwd.getpwnam(user), state, path)
        installation.trust(enrolment, may_go_back=False)
        path.rename(boot / _SPENT)  # first, so that it is never found half erased
        sync_folder(boot)

    _take_one(boot, _is_enrolment, "enrolment_refused", take)
    if (boot / _SPENT).exists():  # also one that a power cut left
        _erase(boot / _SPENT)


def _is_config(path: Path) -> bool:
    return _has_suffix(path, ".toml") and path.name not in _NOT_OURS


def _is_enrolment(path: Path) -> bool:
    """`fleet enrol` writes it under any name. One that has the usual name is ours even if it is damaged."""
    with suppress(OSError), path.open("rb") as stream:
        if f'"{KIND}"'.encode() in stream.read(_HEAD_BYTES):
            return True
    return _has_suffix(path, ".enrolment")


def _has_suffix(path: Path, suffix: str) -> bool:
    """Windows may add ".txt" to a name unseen."""
    return path.name.lower().removesuffix(".txt").endswith(suffix)


def _erase(path: Path) -> None:
    """FAT leaves a deleted file's content on the card."""
    with path.open("r+b") as stream:
        stream.write(bytes(path.stat().st_size))
        stream.flush()
        os.fsync(stream.fileno())
    path.unlink()
    sync_folder(path.parent)


def _take_one(
    boot: Path, is_wanted: Callable[[Path], bool], code: NoticeCode, take: Callable[[Path], None]
) -> None:
    """macOS leaves a hidden file beside each one that it copies."""
    found = sorted(filter(is_wanted, boot.glob("[!.]*")))
    clear_notice(code)
    try:
        if len(found) > 1:
            raise InputError(f"Keep only one of {', '.join(path.name for path in found)}")
        if found:
            take(found[0])
    except InputError as error:
        post_notice(code, str(error).replace(f"{boot}/", ""))
    except OSError as error:
        post_notice(code, f"{found[0].name}: {error.strerror}")


def _enrol_as(user: pwd.struct_passwd, state: StateFolder, path: Path) -> None:
    """Root never writes inside the state folder, where the daemon's user could have laid links."""
    if not state.path.exists():
        state.path.mkdir(PRIVATE_FOLDER)
    os.chown(state.path, user.pw_uid, user.pw_gid)
    with tempfile.NamedTemporaryFile(buffering=0) as copy:
        copy.write(path.read_bytes())
        os.fchown(copy.fileno(), user.pw_uid, user.pw_gid)
        command = [sys.executable, "-P", "-m", "device", "enrol", "--state", str(state.path), copy.name]
        groups: list[int] | None = [] if os.geteuid() == 0 else None
        done = subprocess.run(
            command, user=user.pw_uid, group=user.pw_gid, extra_groups=groups, capture_output=True, text=True
        )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].removeprefix("Error: ").partition(";")[0]
        raise InputError(f"{path.name}: {cause.replace(str(state.path), 'this device')}")
