"""Making a release's folder from its wheels. Installing a wheel runs none of its code."""

import os
import shutil
import stat
import subprocess
import tempfile
import venv
from pathlib import Path
from typing import BinaryIO

from device.updates.software.installation import Installation
from device.updates.software.staging import Staging
from models.errors import InputError
from models.protocol.software import PROJECT, Software, Wheel

_PIP = ("-I", "-m", "pip", "--isolated", "--quiet", "--disable-pip-version-check", "--no-cache-dir")
_INSTALL = ("install", "--no-index", "--no-deps", "--only-binary", ":all:", "--force-reinstall", "--compile")


def build_release(installation: Installation, software: Software, staging: Staging) -> Path:
    """Raises InputError or OSError, and may leave a folder to which no link points."""
    release = Path(tempfile.mkdtemp(prefix="release.", dir=installation.home))
    release.chmod(0o755)
    (release / "wheels").mkdir()
    at_hand = installation.wheels_at_hand()
    for wheel in software.wheels:
        if wheel.sha256 in at_hand:
            (release / "wheels" / wheel.name).hardlink_to(at_hand[wheel.sha256])
        else:
            _copy_checked(wheel, staging.wheel(wheel), release / "wheels" / wheel.name)
    venv.create(release, system_site_packages=True, symlinks=True)
    # What has not changed is shared with the running release. pip deletes a file before it writes a new one.
    shutil.copytree(installation.current / "lib", release / "lib", copy_function=os.link, dirs_exist_ok=True)
    running = installation.software(installation.current).wheels
    if dropped := {wheel.project for wheel in running} - {wheel.project for wheel in software.wheels}:
        _pip(release, "uninstall", "--yes", *dropped)
    # Breathprint's own command names the folder that it is in, so it is always installed afresh.
    changed = [wheel for wheel in software.wheels if wheel not in running or wheel.project == PROJECT]
    _pip(release, *_INSTALL, *(release / "wheels" / wheel.name for wheel in changed))
    os.sync()  # on the card before anything points at it
    return release


def open_staged(path: Path) -> BinaryIO:
    """The daemon's user could have put a link, a pipe or a device there. Raises OSError."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise FileNotFoundError(path)
    return os.fdopen(descriptor, "rb")


def _copy_checked(wheel: Wheel, staged: Path, copy: Path) -> None:
    """It is the copy that is checked, since the staged file can still change. Until then only root may read it."""
    try:
        with open_staged(staged) as stream:
            data = stream.read(wheel.size)
    except OSError:
        raise InputError(f"{wheel.name} was not staged", "incomplete") from None
    copy.touch(0o600)
    copy.write_bytes(data)
    if Wheel.read(copy) != wheel:
        raise InputError(f"{wheel.name} is not what the fleet signed", "changed")
    copy.chmod(0o644)


def _pip(release: Path, *words: str | Path) -> None:
    command = [release / "bin/python", *_PIP, *words, "--root-user-action", "ignore"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ")
        raise InputError(f"its wheels could not be installed ({cause})", "not_installable")
