"""Raw samples in the database."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection, select

from models.errors import InputError
from models.records.raw_sample import decode_sample
from models.records.samples import Sample
from training.fleet.db.schema import samples


def new_samples(connection: Connection, attachments: Sequence[bytes]) -> dict[str, bytes]:
    """By digest, in one order, so that two transactions cannot wait for each other."""
    by_digest = {hashlib.sha256(data).hexdigest(): data for data in attachments}
    known = connection.scalars(select(samples.c.digest).where(samples.c.digest.in_(by_digest)))
    return {digest: by_digest[digest] for digest in sorted(by_digest.keys() - set(known))}


def load_sample(connection: Connection, digest: str | None) -> Sample | None:
    """None if it never arrived, or is unreadable."""
    data = connection.scalar(select(samples.c.data).where(samples.c.digest == digest))
    with suppress(InputError):
        return decode_sample(data or b"")
    return None
