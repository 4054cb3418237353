"""Whether a model is fit to deploy: the verdict in its bundle, and the evaluations that it is known to have failed."""

from collections.abc import Container, Iterable, Sequence
from pathlib import Path

import msgspec

from models.analysis.bundle import Bundle
from models.analysis.manifest import Objection
from models.errors import BundleError, InputError
from models.io.files import read_bytes, write_atomically

FORMAT = 1
MAX_FILE_BYTES = 1 << 20
SUFFIX = ".evaluations"


class Failure(msgspec.Struct):
    model: str
    samples: str  # a digest of the cohort's samples, without their labels
    cohort: str
    date: str
    reason: str


class _Failures(msgspec.Struct):
    format: int
    failures: list[Failure] = []


def failures_path(bundle: Path) -> Path:
    return Path(f"{bundle}{SUFFIX}")


def find_objections(bundle: Bundle, path: Path, retried: str = "") -> list[Objection]:
    """`path` is the bundle's file. Failures are looked for in its whole folder, so that renaming hides none.

    A failure on the `retried` samples is left out.
    """
    found = list(bundle.evaluation.objections or _from_figures(bundle))
    for file in _failure_files(path):
        try:
            failures = [item for item in _read(file) if item.model == bundle.id and item.samples != retried]
            reasons = [
                f"It failed an evaluation on {item.cohort} ({item.date}). {item.reason}" for item in failures
            ]
        except InputError as error:
            reasons = [f"It may have failed an evaluation: {error}."] * (
                file.name == failures_path(path).name
            )
        found += [Objection("failed_evaluation", reason) for reason in reasons]
    return found


def require_allowed(objections: Sequence[Objection], allowed: Container[str], verb: str) -> list[str]:
    """Returns what was overridden, for the log. Raises BundleError with the objections that were not."""
    if standing := [item for item in objections if item.code not in allowed]:
        options = " ".join(dict.fromkeys(f"--allow-{item.code.replace('_', '-')}" for item in standing))
        reasons = "".join(f"\n  {item.message}" for item in standing)
        raise BundleError(f"it is not fit to {verb}.{reasons}\nTo {verb} it anyway, give {options}", "unfit")
    return [f"{item.code}: {item.message}" for item in objections]


def note_evaluation(path: Path, model: str, samples: str, failure: Failure | None) -> None:
    """Replaces what was noted of this model on these samples, since their labels may have been corrected."""
    own = failures_path(path).absolute()
    for file in {*_failure_files(path), own}:
        try:
            before = _read(file) if file.exists() else []
        except InputError:
            continue  # the bundle's own file then blocks it, until a person has looked
        after = [item for item in before if (item.model, item.samples) != (model, samples)]
        if failure and file == own:
            after.append(failure)
        if after != before:
            write_atomically(file, msgspec.json.format(msgspec.json.encode(_Failures(FORMAT, after))))


def _failure_files(bundle: Path) -> list[Path]:
    return sorted(
        {file for path in (bundle.absolute(), bundle.resolve()) for file in path.parent.glob(f"*{SUFFIX}")}
    )


def _read(file: Path) -> list[Failure]:
    try:
        content = msgspec.json.decode(read_bytes(file, MAX_FILE_BYTES), type=_Failures)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is damaged") from error
    if content.format > FORMAT:
        raise InputError(f"{file} has a newer format")
    return content.failures


def _from_figures(bundle: Bundle) -> Iterable[Objection]:
    """Release 0.2.0 stored figures, but no verdict."""
    figures = bundle.evaluation
    interval = figures.accepted_accuracy_interval
    if not figures.beats_chance:
        yield Objection("chance", "It is no better than chance.")
    elif not (figures.answered_classes or bundle.negative):
        yield Objection("no_results", "It gives no results: it refers every valid sample.")
    elif interval and interval[1] < figures.target_accuracy and not bundle.negative:
        yield Objection("missed_target", "In validation, its results were right less often than its target.")
