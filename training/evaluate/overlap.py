"""Salted digests of a model's training subjects and samples. They stay on the host, beside the bundle."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from models.errors import InputError
from models.io.files import read_bytes, write_atomically
from models.records.identity import fold
from models.records.samples import Bools, Entry
from training.data.cohort import Cohort

FORMAT = 1
MAX_FILE_BYTES = 64 << 20
_SALT_BYTES = 16


class _Version(msgspec.Struct):
    format: int


class _Fingerprints(_Version):
    model: str
    salt: Annotated[str, msgspec.Meta(pattern=f"^[0-9a-f]{{{2 * _SALT_BYTES}}}$")]
    subjects: list[str]
    samples: list[str]


@dataclass(frozen=True, eq=False)
class Overlap:
    """By test, what a cohort shares with a model's training."""

    subject: Bools
    sample: Bools
    seen: Bools  # either of those, for this test or another of its subject's
    unchecked: str | None = None  # why nothing could be compared
    has_codes: bool = True  # both sides name their subjects; otherwise only identical samples show

    @classmethod
    def none(cls, tests: int, unchecked: str | None = None) -> "Overlap":
        nothing = np.zeros(tests, bool)
        return cls(nothing, nothing, nothing, unchecked)

    def __or__(self, other: "Overlap") -> "Overlap":
        """With the training of either of two models."""
        masks = self.subject | other.subject, self.sample | other.sample, self.seen | other.seen
        return Overlap(*masks, self.unchecked or other.unchecked, self.has_codes and other.has_codes)


def fingerprint_path(bundle: Path) -> Path:
    return Path(f"{bundle}.fingerprints")


def write_fingerprints(bundle: Path, model_id: str, cohort: Cohort) -> None:
    salt = secrets.token_bytes(_SALT_BYTES)
    subjects = sorted(set(_subject_digests(cohort, salt)) - {""})
    samples = sorted({_digest(part, salt) for parts in cohort.parts for part in parts})
    content = _Fingerprints(FORMAT, model_id, salt.hex(), subjects, samples)
    # Subject codes are short enough to guess, so the file is its owner's alone.
    write_atomically(fingerprint_path(bundle), msgspec.json.encode(content), 0o600)


def find_overlap(bundle: Path, model_id: str, cohort: Cohort) -> Overlap:
    try:
        salt, subjects, samples = _read(fingerprint_path(bundle), model_id)
    except InputError as error:
        return Overlap.none(len(cohort.entries), str(error))
    subject = np.array([digest in subjects for digest in _subject_digests(cohort, salt)])
    sample = np.array([any(_digest(part, salt) in samples for part in parts) for parts in cohort.parts])
    seen = np.isin(cohort.groups, cohort.groups[subject | sample])
    return Overlap(subject, sample, seen, has_codes=bool(subjects) and not has_no_subjects(cohort))


def _read(path: Path, model_id: str) -> tuple[bytes, set[str], set[str]]:
    if not path.exists():
        raise InputError(f"{path.name} is not beside the bundle")
    try:
        content = read_bytes(path, MAX_FILE_BYTES)
        if msgspec.json.decode(content, type=_Version).format > FORMAT:
            raise InputError("it has a newer format; upgrade Breathprint")
        stored = msgspec.json.decode(content, type=_Fingerprints)
    except InputError as error:
        raise InputError(f"{path.name} is unreadable ({str(error).rpartition(': ')[2]})") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is damaged") from error
    if stored.model != model_id:
        raise InputError(f"{path.name} belongs to another model")
    return bytes.fromhex(stored.salt), set(stored.subjects), set(stored.samples)


def _subject_digests(cohort: Cohort, salt: bytes) -> list[str]:
    """Empty where the row stands in for a subject: row 2 of another table is somebody else."""
    # A spreadsheet turns the code 007 into 7, and a data frame turns that into 7.0.
    codes = (re.sub(r"^0*(\d+)(\.0+)?$", r"\1", fold(subject)) for subject in cohort.subjects)
    return [
        "" if _is_made_up(entry) else _digest(code.encode(errors="backslashreplace"), salt)
        for entry, code in zip(cohort.entries, codes, strict=True)
    ]


def has_no_subjects(cohort: Cohort) -> bool:
    """Whether --rows-are-subjects made subject codes up, from the names of rows or files."""
    return any(map(_is_made_up, cohort.entries))


def _is_made_up(entry: Entry) -> bool:
    return entry.columns["subject"] == entry.origin


def _digest(content: bytes, salt: bytes) -> str:
    return hashlib.blake2b(content, digest_size=10, salt=salt).hexdigest()
