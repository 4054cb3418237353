"""A cohort laid out as folders: CLASS/FILE, or CLASS/SUBJECT/FILE."""

import os
import re
from pathlib import Path

from models.errors import InputError
from models.io.readers.limits import MAX_ROWS, check_limit

_CLUTTER = r"(?i)\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini|(readme|licen[sc]e)(\.\w+)?"


def list_folder(folder: Path) -> list[tuple[Path, dict[str, str]]]:
    """Each file in order, with the label and subject that its folders give it."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}", "unreadable")

    files, seen = [], set()
    for parent, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            raise InputError(f"{parent} is a link to a folder that was already read", "ambiguous")
        seen.add(real)
        subfolders[:] = _in_order(subfolders)
        columns = dict(zip(("label", "subject"), Path(parent).relative_to(folder).parts, strict=False))
        files += [(Path(parent, name), columns) for name in _in_order(names)]
        check_limit(len(files), MAX_ROWS, "files")
    if not files:
        raise InputError("the folder holds no files", "empty")
    return files


def _in_order(names: list[str]) -> list[str]:
    return sorted(name for name in names if not re.fullmatch(_CLUTTER, name))
