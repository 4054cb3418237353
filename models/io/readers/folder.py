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
_NO_SUBJECT = (
    r"(?i)(day|week|visit|session|batch|plate|run|site|spot|rep\w*|fold)[ _-]?\d+|\d{4}([-_.]\d\d){2}"
    r"|train(ing)?([ _-]?(set|data))?"
)


def list_folder(folder: Path, options: ReadOptions) -> tuple[list[tuple[Path, dict[str, str]]], list[str]]:
    """(each file in order, with the columns that its path gives it; notes)."""
    files = list(_walk(folder, options))
    if not files:
        raise InputError("the folder holds no files", "empty")
    if options.layout:
        pattern, names = _compile(options.layout)
        matches = {file: found for file in files if (found := pattern.fullmatch("/".join(file)))}
        if not matches:
            raise InputError(f"no file matches --layout {options.layout!r}; one is {'/'.join(files[0])!r}")
        given = {file: found.groups() for file, found in matches.items()}
        other = next(("/".join(file) for file in files if file not in matches), None)
        notes = (
            [f"Files outside --layout were left out: {len(files) - len(given)}, such as {other}."]
            if other
            else []
        )
    else:
        doubt = _doubt(files)
        names = [] if doubt or options.labels else ["label", "subject"]
        given = {file: file[:-1] for file in files}
        usual = "/".join(("CLASS", "SUBJECT")[: max(map(len, files)) - 1])
        notes = (
            [f"The folders were read as {usual}/FILE; if they are not, give --layout."]
            if names and usual
            else []
        )
        notes += [doubt] if doubt and not options.labels else []
    names = options.rename(names)
    columns = (
        {name: part for name, part in zip(names, parts, strict=False) if name} for parts in given.values()
    )
    return [(folder.joinpath(*file), own) for file, own in zip(given, columns, strict=True)], notes


def _walk(folder: Path, options: ReadOptions) -> Iterator[tuple[str, ...]]:
    """The parts of each file's path below the folder."""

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


def _doubt(files: list[tuple[str, ...]]) -> str | None:
    """Why these folders cannot be taken for classes and subjects."""
    for *folders, name in files:
        odd = [part for part in folders[1:] if re.fullmatch(_NO_SUBJECT, part)]
        odd += [
            part for part in folders[:1] if re.fullmatch(_NO_SUBJECT, part) and part[:5].lower() == "train"
        ]
        if len(folders) > 2 or odd:
            why = (
                f"{odd[0]!r} looks like no class or subject"
                if odd
                else "there is more than CLASS/SUBJECT/FILE"
            )
            return (
                f"{UNCLEAR_FOLDERS}: in {'/'.join([*folders, name])}, {why}. "
                "Say what each level is, as in --layout '{label}/{day}/{subject}/*.txt'."
            )
    return None


def _compile(layout: str) -> tuple[re.Pattern[str], list[str]]:
    """(the pattern, the column that each group gives). A name that comes again must match the same text."""
    pattern, names = "", list[str]()
    for piece in re.split(r"(\{[^{}/]+\}|\*+)", layout.replace("\\", "/").removeprefix("./")):
        if piece[:1] + piece[-1:] != "{}":
            pattern += "[^/]*" if piece[:1] == "*" else re.escape(piece)
        elif (name := piece[1:-1].strip().lower()) in names:
            pattern += f"(?:\\{names.index(name) + 1})"
        else:
            pattern += "([^/]+?)"
            names.append(name)
    return re.compile(pattern, re.IGNORECASE), names
