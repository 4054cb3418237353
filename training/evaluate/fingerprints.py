"""Salted digests of a model's training subjects and samples. They stay on the host, beside the bundle."""

import hashlib
import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.errors import InputError
from models.io.files import read_bytes, write_atomically
from models.records.identity import fold
from models.records.samples import Bools
from training.data.cohort import Cohort

FORMAT = 1
MAX_FILE_BYTES = 64 << 20
_SALT_BYTES = 16


@dataclass(frozen=True, eq=False)
class Overlap:
    """By test, what a cohort shares with a model's training."""

    subject: Bools
    sample: Bools
    seen: Bools  # either of those, for this test or another of its subject's
    unchecked: str | None = None  # why nothing could be compared

    @classmethod
    def none(cls, tests: int, unchecked: str | None = None) -> "Overlap":
        nothing = np.zeros(tests, bool)
        return cls(nothing, nothing, nothing, unchecked)


def fingerprint_path(bundle: Path) -> Path:
    return Path(f"{bundle}.fingerprints")


def write_fingerprints(bundle: Path, model_id: str, cohort: Cohort) -> None:
    salt = secrets.token_bytes(_SALT_BYTES)
    content = {
        "format": FORMAT,
        "model": model_id,
        "salt": salt.hex(),
        "subjects": sorted(set(_subject_digests(cohort, salt)) - {""}),
        "samples": sorted({_digest(part, salt) for parts in cohort.parts for part in parts}),
    }
    # Subject codes are short enough to guess, so the file is its owner's alone.
    write_atomically(fingerprint_path(bundle), json.dumps(content).encode(), 0o600)


def find_overlap(bundle: Path, model_id: str, cohort: Cohort) -> Overlap:
    try:
        salt, subjects, samples = _read(fingerprint_path(bundle), model_id)
    except InputError as error:
        return Overlap.none(len(cohort.entries), str(error))
    subject = np.array([digest in subjects for digest in _subject_digests(cohort, salt)])
    sample = np.array([any(_digest(part, salt) in samples for part in parts) for parts in cohort.parts])
    return Overlap(subject, sample, np.isin(cohort.groups, cohort.groups[subject | sample]))


def _read(path: Path, model_id: str) -> tuple[bytes, set[str], set[str]]:
    try:
        content = json.loads(read_bytes(path, MAX_FILE_BYTES))
        if content["format"] > FORMAT:
            reason = "has a newer format; upgrade Breathprint"
        elif content["model"] != model_id:
            reason = "belongs to another model"
        elif len(salt := bytes.fromhex(content["salt"])) != _SALT_BYTES:
            reason = "is damaged"
        else:
            return salt, set(content["subjects"]), set(content["samples"])
    except InputError as error:
        missing = isinstance(error.__cause__, FileNotFoundError)
        reason = (
            "is not beside the bundle" if missing else f"is unreadable ({str(error).rpartition(': ')[2]})"
        )
    except (KeyError, TypeError, ValueError, RecursionError):
        reason = "is damaged"
    raise InputError(f"{path.name} {reason}")


def _subject_digests(cohort: Cohort, salt: bytes) -> list[str]:
    """Empty where the row stands in for a subject: row 2 of another table is somebody else."""
    if has_no_subjects(cohort):
        return [""] * len(cohort.subjects)
    # A spreadsheet turns the code 007 into 7, and a data frame turns that into 7.0.
    codes = (re.sub(r"^0*(\d+)(\.0+)?$", r"\1", fold(subject)) for subject in cohort.subjects)
    return [_digest(code.encode(errors="backslashreplace"), salt) for code in codes]


def has_no_subjects(cohort: Cohort) -> bool:
    """Whether --rows-are-subjects made the subject codes up, from the names of rows or files."""
    name = cohort.path.name
    return all(
        name in (code := entry.columns["subject"]) and entry.source.startswith(code)
        for entry in cohort.entries
    )


def _digest(content: bytes, salt: bytes) -> str:
    return hashlib.blake2b(content, digest_size=10, salt=salt).hexdigest()
