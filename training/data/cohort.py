"""A labelled cohort, checked and ready to train on or evaluate."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from models.errors import InputError
from models.io.readers.entries import Finder
from models.io.readers.folder import UNCLEAR_FOLDERS
from models.io.readers.options import COHORT_FILE, ReadOptions
from models.records.identity import code_key, fold, respell
from models.records.samples import Assay, Entry, Ints
from training.data.duplicates import Survey, group_subjects, survey
from training.data.subjects import assign_subjects

MIN_SUBJECTS_A_CLASS = 3  # one to validate on, one to tune on and one to fit
_NOT_METADATA = ("subject", "label", "file", "test", "simulated", "saturated")
# "None" and "-" may be real classes.
_BLANKS = ("", "na", "n/a", "nan", "null", "?", "#n/a", "#ref!", "#value!", "#name?")


@dataclass(frozen=True, eq=False)
class Cohort:
    """Every sequence has one item for each test."""

    path: Path
    assay: Assay
    entries: Sequence[Entry]
    subjects: Sequence[str]
    classes: tuple[str, ...]  # sorted
    labels: Ints  # indices into `classes`
    groups: Ints  # subjects, numbered; those who share a duplicate sample share a number
    fingerprints: Sequence[str]  # of each test's measured values, whatever file or row holds them
    metadata: Mapping[str, Sequence[str]]  # the other columns
    simulated: bool  # any test is
    notes: Sequence[str] = ()  # what the user should be told: merged label spellings, duplicates, assumptions
    parts: Sequence[Sequence[bytes]] = ()  # a digest of each of a test's acquisitions that is not blank
    files: Collection[Path] = ()  # every file that was read, in no order
    merged: bool = False  # from several cohorts, which a column then names; see training.data.merge


def read_cohort(path: Path, reading: ReadOptions, *, for_training: bool = True) -> Cohort:
    """Raises one InputError that lists everything wrong. Only training needs classes of some size."""
    finder = Finder(reading)
    entries = finder.entries(path)
    _require_columns(path, entries, reading, finder.notes)
    entries, notes = assign_subjects(entries, reading)
    return check_cohort(path, entries, [*finder.notes, *notes], finder.files, for_training=for_training)


def check_cohort(
    path: Path, entries: Sequence[Entry], notes: Sequence[str], files: Collection[Path], *, for_training: bool
) -> Cohort:
    """Raises one InputError that lists everything wrong."""
    surveys = survey(entries)
    subjects = [entry.columns.get("subject", "") for entry in entries]
    classes, labels, label_notes = _classify([entry.columns.get("label", "") for entry in entries])
    groups, duplicate_notes = group_subjects(entries, surveys, labels)

    problems = [problem for pair in zip(entries, surveys, strict=True) for problem in _row_problems(*pair)]
    if for_training:
        problems += _class_problems(entries, classes, labels, groups)
        if len(problems) >= len(classes) > 1 and len(set(groups)) == len(classes) and path.is_dir():
            problems.append(
                "if each folder is a subject, say where the class is, as in --layout '{label}_*/*'"
            )
    problems += _mixture_problems(entries, surveys)
    if problems:
        raise InputError(_list_problems(path, problems), "bad_cohort")

    sound = [item for item in surveys if isinstance(item, Survey)]
    return Cohort(
        path,
        entries[0].assay,
        entries,
        respell(subjects, code_key),
        classes,
        labels,
        groups,
        [item.fingerprint for item in sound],
        metadata_of(entries),
        any(item.simulated for item in sound),
        [*notes, *label_notes, *duplicate_notes, *_range_notes(sound)],
        [item.parts for item in sound],
        files,
    )


def _require_columns(
    path: Path, entries: Sequence[Entry], reading: ReadOptions, notes: Iterable[str]
) -> None:
    names = dict.fromkeys(name for entry in entries for name in entry.columns)
    has = f" (it has {', '.join(list(names)[:12])})" if names else ""
    is_folder = path.is_dir() and (reading.layout or not (path / COHORT_FILE).is_file())

    def advice(role: str) -> str:
        if not is_folder:
            return f"Name the column with --{role}-column"
        # No pattern is offered for these very files: one that merely matches may make each repeat a subject.
        return (
            f"Say which part of a path such as {Path(entries[0].origin).relative_to(path).as_posix()!r} is the "
            f"{{{role}}} with --layout (for 'cancer/p01_spot3.txt' that is '{{label}}/{{subject}}_*.txt')"
        ) + f", or name a column with --{role}-column" * bool(metadata_of(entries))

    if missing := missing_choice(entries, reading):
        raise InputError(f"{path}: {missing}{has}", "no_column")
    if "label" not in names:
        for doubt in (note for note in notes if note.startswith(UNCLEAR_FOLDERS)):
            raise InputError(f"{path}: {doubt}", "ambiguous")
        entries[0].load()  # a fault of the file's own says more
        lack = "folder for each class" if is_folder else "`label` column"
        raise InputError(
            f"{path}: it has no {lack}{has}, so it is not a labelled cohort. {advice('label')}, "
            "or list the labels in --labels SHEET",
            "no_label",
        )
    if "subject" not in names and not reading.rows_are_subjects:
        lack, unit = ("subject folders", "file") if is_folder else ("`subject` column", "row")
        raise InputError(
            f"{path}: it has no {lack}{has}. Validation must keep each subject's samples together: a split by {unit} "
            f"inflates accuracy, by up to 30 points on public cohorts. {advice('subject')}, or give "
            f"--rows-are-subjects if each {unit} really is a different subject",
            "no_subject",
        )


def missing_choice(entries: Sequence[Entry], reading: ReadOptions) -> str | None:
    for role, choice in (("label", reading.label_column), ("subject", reading.subject_column)):
        if choice and not any(role in entry.columns for entry in entries):
            return f"it has no column {choice!r} for --{role}-column"
    return None


def metadata_of(entries: Sequence[Entry]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for entry in entries for name in entry.columns if name not in _NOT_METADATA)
    return {name: [entry.columns.get(name, "") for entry in entries] for name in names}


@lru_cache(maxsize=1024)
def is_blank(name: str) -> bool:
    return fold(name) in _BLANKS


def _classify(written: Sequence[str]) -> tuple[tuple[str, ...], Ints, list[str]]:
    """(classes, each test's index into them or -1, notes)."""
    labels = respell(written)
    classes = tuple(sorted(label for label in set(labels) if not is_blank(label)))
    index = {label: at for at, label in enumerate(classes)}
    respelt = dict.fromkeys(pair for pair in zip(written, labels, strict=True) if pair[0] != pair[1])
    notes = [f"The label {old!r} was read as {new!r}." for old, new in respelt]
    return classes, np.array([index.get(label, -1) for label in labels]), notes


def _row_problems(entry: Entry, item: Survey | InputError) -> Iterator[str]:
    if isinstance(item, InputError):
        yield str(item)
    for name in ("label", "subject"):
        if is_blank(text := entry.columns.get(name, "")):
            yield f"{entry.source}: it has no {name}"
        elif "??" in text:  # what Excel's plain CSV makes of other scripts
            yield f"{entry.source}: the {name} {text!r} has lost its letters; save the original as CSV UTF-8 or xlsx"


def _class_problems(
    entries: Sequence[Entry], classes: Sequence[str], labels: Ints, groups: Ints
) -> Iterator[str]:
    if len(classes) < 2:
        yield f"training needs two or more classes, and there is {f'only {classes[0]!r}' if classes else 'none'}"
    for label, name in enumerate(classes):
        members = np.flatnonzero(labels == label)
        if (count := len(np.unique(groups[members]))) < MIN_SUBJECTS_A_CLASS:
            where = ", ".join(entries[at].source for at in members[:3])
            yield (
                f"class {name!r} is too small to validate: it needs {MIN_SUBJECTS_A_CLASS} subjects with samples "
                f"of their own, and has {count} ({where}{', ...' if len(members) > 3 else ''})"
            )


def _mixture_problems(entries: Sequence[Entry], surveys: Sequence[Survey | InputError]) -> Iterator[str]:
    sound = [
        (item, entry.source) for entry, item in zip(entries, surveys, strict=True) if isinstance(item, Survey)
    ]
    kinds = {item.kind: source for item, source in reversed(sound)}
    if len(kinds) > 1:
        examples = " and ".join(f"{source} is a {kind}" for kind, source in kinds.items())
        yield f"a cohort holds one kind of sample, but {examples}"
    elif ranges := [(*item.range_cm1, source) for item, source in sound if item.range_cm1]:
        latest, earliest = max(ranges), min(ranges, key=lambda item: item[1])
        if latest[0] >= earliest[1]:
            yield (
                f"the spectra have no range in common: {earliest[2]} ends at {earliest[1]:.0f} cm-1, "
                f"and {latest[2]} starts at {latest[0]:.0f}"
            )


def _range_notes(surveys: Sequence[Survey]) -> Iterator[str]:
    if len(ranges := {item.range_cm1 for item in surveys if item.range_cm1}) > 1:
        lows, highs = zip(*ranges, strict=True)
        yield f"The spectra are on different axes; they have {max(lows):.0f} to {min(highs):.0f} cm-1 in common."


def _list_problems(path: Path, problems: list[str]) -> str:
    if len(problems) == 1:
        return problems[0] if problems[0].startswith(str(path)) else f"{path}: {problems[0]}"
    lines = [f"  {problem.replace(f'{path} row', 'row')}" for problem in problems]
    return "\n".join([f"{path}: {len(problems)} problems:", *lines])
