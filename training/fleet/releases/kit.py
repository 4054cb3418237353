"""Reading the folder that deploy/make-kit.sh writes."""

import re
import zipfile
import zlib
from collections import Counter
from pathlib import Path

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from models.errors import InputError
from models.io.files import read_bytes
from models.protocol.software import MAX_WHEEL_BYTES, PROJECT, WHEEL_NAME, Software

_UPDATER = "device/updates/software/updater.py"
_REMAKE = "make the kit again with deploy/make-kit.sh"


def read_kit(folder: Path) -> Software:
    """Raises InputError for a kit that no device could install."""
    paths = sorted(folder.glob("wheels/[!.]*.whl"))
    if not (paths and (folder / "requirements.txt").is_file()):
        raise InputError(f"{folder}: it is not a kit; deploy/make-kit.sh writes one", "wrong_kind")
    found = Counter(map(_checked_project, paths))
    pinned = re.findall(
        r"^([\w.-]+)==", read_bytes(folder / "requirements.txt", 1 << 20).decode("latin-1"), re.M
    )
    for project in (PROJECT, *map(canonicalize_name, pinned), *found):
        if found[project] != 1:
            raise InputError(f"{folder}: it has {found[project]} wheels of {project}, not one; {_REMAKE}")
    return Software.read(paths)


def _checked_project(path: Path) -> str:
    if path.stat().st_size > MAX_WHEEL_BYTES:
        raise InputError(f"{path}: the file is over the limit of {MAX_WHEEL_BYTES >> 20} MB", "too_large")
    try:
        project = parse_wheel_filename(path.name)[0]
        with zipfile.ZipFile(path) as wheel:
            is_whole, can_update = wheel.testzip() is None, _UPDATER in wheel.namelist()
    except (InvalidWheelFilename, zipfile.BadZipFile, zlib.error):
        is_whole = False
    if not (is_whole and re.fullmatch(WHEEL_NAME, path.name)):
        raise InputError(f"{path}: it is not a whole wheel under its own name; {_REMAKE}", "damaged")
    if project == PROJECT and not can_update:
        raise InputError(f"{path}: this version is from before software updates, so it cannot be published")
    return project
