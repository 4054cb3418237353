"""A cohort laid out as folders: CLASS/FILE, CLASS/SUBJECT/FILE, or as `--layout` says."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from models.errors import InputError
from models.io.readers.limits import MAX_ROWS, check_limit
from models.io.readers.options import ReadOptions

UNCLEAR_FOLDERS = "The folders are unclear"
_CLUTTER = r"(?i)\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini|(readme|licen[sc]e)(\.\w+)?"
_SPLIT = r"(?i)train(ing)?([ _-]?(set|data))?"
_NO_SUBJECT = (
    _SPLIT + r"|(day|week|visit|session|batch|plate|run|site|spot|rep\w*)[ _-]?\d+|\d{4}([-_.]\d\d){2}"
)

Parts = tuple[str, ...]  # of a file's path below the cohort's folder


def list_folder(folder: Path, options: ReadOptions) -> tuple[list[tuple[Path, dict[str, str]]], list[str]]:
    """(each file in order, with the columns that its path gives it; notes)."""
    files = list(_walk(folder, options))
    if not files:
        raise InputError("the folder holds no files", "empty")
    names, given, notes = _by_layout(files, options.layout) if options.layout else _by_level(files, options)
    names = options.rename(names, numbered=False)
    named = (
        {name: part for name, part in zip(names, parts, strict=False) if name} for parts in given.values()
    )
    return [(folder.joinpath(*file), own) for file, own in zip(given, named, strict=True)], notes


def _by_layout(files: list[Parts], layout: str) -> tuple[list[str], dict[Parts, Parts], list[str]]:
    """(the columns' names, each file's values, notes). A name that comes again must match the same text."""
    pattern, names = "(?i)", list[str]()
    for piece in re.split(r"(\{[^{}/]+\}|\*+)", layout.replace("\\", "/").removeprefix("./")):
        if piece[:1] + piece[-1:] != "{}":
            pattern += "[^/]*" if piece[:1] == "*" else re.escape(piece)
        elif (name := piece[1:-1].strip().lower()) in names:
            pattern += f"(?:\\{names.index(name) + 1})"
        else:
            pattern += "([^/]+?)"
            names.append(name)
    given = {file: found.groups() for file in files if (found := re.fullmatch(pattern, "/".join(file)))}
    others = ["/".join(file) for file in files if file not in given]
    if not given:
        raise InputError(
            f"no file matches --layout {layout!r}; it must cover a whole path, such as {others[0]!r}"
        )
    note = f"Files outside --layout were left out: {len(others)}, such as "
    return names, given, [f"{note}{other}." for other in others[:1]]


def _by_level(files: list[Parts], options: ReadOptions) -> tuple[list[str], dict[Parts, Parts], list[str]]:
    given, depth = {file: file[:-1] for file in files}, max(map(len, files)) - 1
    if options.labels or not depth:
        return [], given, []
    for file, folders in given.items():
        odd = [part for at, part in enumerate(folders) if re.fullmatch(_NO_SUBJECT if at else _SPLIT, part)]
        if odd or len(folders) > 2:
            why = f"{odd[0]!r} looks like no class or subject" if odd else "there are more than two levels"
            fix = "Say what each level is, as in --layout '{label}/{day}/{subject}/*.txt'."
            return [], given, [f"{UNCLEAR_FOLDERS}: in {'/'.join(file)}, {why}. {fix}"]
    note = f"The folders were read as CLASS/{'SUBJECT/' * (depth > 1)}FILE; if they are not, give --layout."
    return ["label", "subject"], given, [note]


def _walk(folder: Path, options: ReadOptions) -> Iterator[Parts]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}", "unreadable")

    count, seen = 0, set()
    for parent, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            raise InputError(f"{parent} is a link to a folder that was already read", "ambiguous")
        seen.add(real)
        subfolders[:] = _in_order(subfolders)
        check_limit(count := count + len(names), MAX_ROWS, "files")
        parts, aside = Path(parent).relative_to(folder).parts, options.files_beside(Path(real))
        yield from ((*parts, name) for name in _in_order(names) if Path(real, name) not in aside)


def _in_order(names: list[str]) -> list[str]:
    return sorted(name for name in names if not re.fullmatch(_CLUTTER, name))
