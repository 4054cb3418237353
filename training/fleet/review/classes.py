"""Which diagnoses are classes to train on. A placeholder is not, and nor is a slip of the keyboard."""

from collections.abc import Iterable
from difflib import get_close_matches

from sqlalchemy import Connection, func, select

from models.records.identity import fold
from training.data.cohort import is_blank
from training.fleet.db.results import load_results
from training.fleet.db.schema import results
from training.fleet.register import all_releases

# Any other word for "not yet" is caught as a new class.
_PLACEHOLDERS = (
    "pending",
    "awaited",
    "awaiting",
    "unknown",
    "not known",
    "not done",
    "inconclusive",
    "tbd",
    "tbc",
)
_ALIKE = 0.85  # difflib's ratio: one wrong letter in seven


def is_placeholder(text: str) -> bool:
    key = fold(text).strip(".()[]")
    is_sign = key == "+" or any(letter.isalnum() for letter in key)
    return is_blank(key) or not is_sign or key in map(fold, _PLACEHOLDERS)


def known_classes(connection: Connection, assay: str) -> dict[str, str]:
    """The spellings in use, by their folded form: those of the assay's models, and of its diagnoses."""
    own = results.c.assay == assay
    names = [
        name for release in all_releases(connection) if release.assay == assay for name in release.classes
    ]
    judged = select(func.max(results.c.number)).where(own, results.c.outcome.in_(["result", "refer"]))
    for result in load_results(connection, results.c.number.in_(judged.group_by(results.c.model))):
        names += result.record.probabilities or ()
    confirmed = select(results.c.diagnosis).where(own, results.c.diagnosis.is_not(None)).distinct()
    names += [name for name in connection.scalars(confirmed) if not is_placeholder(name)]
    return {fold(name): name for name in sorted(names, key=fold)}


def lookalike(name: str, others: Iterable[str]) -> str | None:
    by_key = {fold(other): other for other in others if fold(other) != fold(name)}
    return next((by_key[key] for key in get_close_matches(fold(name), by_key, 1, _ALIKE)), None)
