"""Telling a badge, a subject's code and a pack apart: by the code itself, the site's patterns and the past."""

import re
from dataclasses import dataclass, replace
from datetime import date
from enum import Enum

from device.config import Config
from device.gs1 import read_gs1
from device.identifiers import checked_code, is_own_subject_code, read_expiry
from device.store import Store
from device.store.lots import Lot, find_lot
from device.store.records import recent_records, subject_records
from models.errors import InputError
from models.records.details import SignedIn
from models.records.identity import code_key

_SYMBOLOGY = re.compile(r"^\][A-Za-z]\d")  # some scanners say first which kind of barcode it was
_RECENT_RECORDS = 50
_RECENT_SIGN_INS = 200


class CodeKind(Enum):
    """Each value is the record's field that holds such a code."""

    BADGE = "operator"
    SUBJECT = "subject"
    PACK = "lot"


@dataclass(frozen=True)
class Code:
    text: str  # as it would be stored; of a GS1 barcode, the lot
    expiry: date | None = None
    allowed: frozenset[CodeKind] = frozenset()  # what it may be. As anything else it is refused
    known: frozenset[CodeKind] = frozenset()  # what it evidently is. As anything else it is questioned
    problem: str = "wrong_code"  # the key in ALL_CODES that says why it is refused


def identify(store: Store, config: Config, raw: str) -> Code:
    """Never raises for bad text."""
    try:
        code = _read(config, raw)
    except InputError as error:
        return Code("", problem=error.code)
    key = code_key(code.text)
    seen = {
        CodeKind.BADGE: key in map(code_key, recent_operators(store, _RECENT_SIGN_INS)),
        CodeKind.SUBJECT: any(not record.void for record in subject_records(store, code.text)),
        CodeKind.PACK: any(find_lot(store, assay, code.text) for assay in config.assays),
    }
    return replace(code, known=code.known or frozenset(kind for kind in code.allowed if seen[kind]))


def require_code(config: Config, kind: CodeKind, raw: str) -> Code:
    """For a code whose kind was stated, as on the command line. Raises InputError."""
    code = _read(config, raw, kind.value)
    if kind not in code.allowed:
        checked_code(kind.value, code.text)
        name = kind.name.lower()
        if code.known:
            why = "is that of a " + " or a ".join(sorted(other.name.lower() for other in code.known))
        else:
            why = f"does not fit this site's pattern (codes.{name})"
        raise InputError(f"the {kind.value} code {code.text!r} {why}", code.problem)
    return code


def require_lot(config: Config, raw: str, expiry: str | None) -> Lot:
    """A lot's code or its GS1 barcode, with an expiry as typed. Raises InputError."""
    code, typed = require_code(config, CodeKind.PACK, raw), read_expiry(expiry) if expiry else None
    if typed and code.expiry and typed != code.expiry:
        raise InputError(f"the barcode says that the lot expires on {code.expiry}, not on {typed}")
    return Lot(code.text, typed or code.expiry)


def sign_in(store: Store, operator: str) -> None:
    store.append(SignedIn(operator=operator))


def recent_operators(store: Store, limit: int) -> list[str]:
    """The latest first. A sign-in counts too, though its operator may have stored nothing."""
    uses = [
        (record.sequence, record.operator)
        for record in recent_records(store, _RECENT_RECORDS)
        if not record.void
    ]
    for event in store.select("WHERE kind = 'signed_in' ORDER BY sequence DESC LIMIT ?", _RECENT_SIGN_INS):
        uses.append((event.sequence, SignedIn.from_text(event.text).operator))
    operators: dict[str, str] = {}
    for _, operator in sorted(uses, reverse=True):
        operators.setdefault(code_key(operator), operator)
    return list(operators.values())[:limit]


def _read(config: Config, raw: str, role: str = "scanned") -> Code:
    """What the code alone shows. Raises InputError."""
    patterns = {
        CodeKind.BADGE: config.codes.badge,
        CodeKind.SUBJECT: config.codes.subject,
        CodeKind.PACK: config.codes.pack,
    }
    # A clock that says 1970 must not move an expiry back by a century.
    barcode = read_gs1(raw.strip(" \r\n"), max(date.today().year, 2025))
    lot, expiry = barcode or (_SYMBOLOGY.sub("", raw), None)
    text = checked_code(role, lot)
    fitting = {kind for kind, pattern in patterns.items() if pattern and re.fullmatch(pattern, text, re.I)}
    unrestricted = {kind for kind, pattern in patterns.items() if not pattern}
    if barcode:
        known = allowed = (fitting | unrestricted) & {CodeKind.PACK}
    elif code_key(text) in map(code_key, config.codes.supervisors):
        known = allowed = {CodeKind.BADGE}
    elif is_own_subject_code(text):
        known = fitting or {CodeKind.SUBJECT}
        allowed = (fitting or unrestricted) | {CodeKind.SUBJECT}
    else:
        known, allowed = fitting, fitting or unrestricted
    try:
        checked_code("subject", text)
    except InputError as error:
        return Code(
            text,
            expiry,
            frozenset(allowed - {CodeKind.SUBJECT}),
            frozenset(known - {CodeKind.SUBJECT}),
            error.code,
        )
    return Code(text, expiry, frozenset(allowed), frozenset(known))
