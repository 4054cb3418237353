"""Who may see the pages, and who is logged in."""

import hashlib
import secrets
import unicodedata
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, select
from werkzeug.security import check_password_hash, generate_password_hash

from models.errors import InputError
from training.fleet.db.database import Database, now_text
from training.fleet.db.schema import sessions, users
from training.fleet.register import checked_name

MIN_PASSWORD_LENGTH = 10
SESSION_LIFE = timedelta(hours=12)


class User(NamedTuple):
    name: str
    sites: list[str] | None  # those that they may see; None for all


def user_key(name: str) -> str:
    return checked_name("user name", name).casefold()


def set_password(connection: Connection, name: str, password: str) -> None:
    """Adds the user, or changes the password and ends that user's sessions."""
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InputError(f"the password must have at least {MIN_PASSWORD_LENGTH} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in password):
        raise InputError(
            "the password has a character that no browser could send; check the terminal's encoding"
        )
    known = find_user(connection, name)
    remove_user(connection, name)
    row = {"name": user_key(name), "password_hash": generate_password_hash(_nfc(password))}
    connection.execute(users.insert().values(**row, sites=known.sites if known else None))


def find_user(connection: Connection, name: str) -> User | None:
    row = connection.execute(select(users).where(users.c.name == user_key(name))).first()
    return User(row.name, row.sites) if row else None


def set_sites(connection: Connection, name: str, sites: list[str] | None) -> None:
    connection.execute(users.update().where(users.c.name == user_key(name)).values(sites=sites))


def limited_to(connection: Connection, sites: list[str]) -> list[str]:
    """The users who have any of these among their sites."""
    return [row.name for row in connection.execute(select(users)) if set(row.sites or ()) & set(sites)]


def remove_user(connection: Connection, name: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.name == user_key(name)))
    connection.execute(users.delete().where(users.c.name == user_key(name)))


def log_in(database: Database, key: str, password: str) -> str | None:
    """The new session's token. An unknown name takes as long as a wrong password."""
    with database.reading() as connection:
        stored = connection.scalar(select(users.c.password_hash).where(users.c.name == key))
    if not (check_password_hash(stored or _decoy(), _nfc(password)) and stored):
        return None
    token = new_token()
    with database.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires < now_text()))
        session = {"token_hash": _hashed(token), "name": key, "expires": now_text(SESSION_LIFE)}
        connection.execute(sessions.insert(), session)
    return token


def log_out(database: Database, token: str) -> None:
    with database.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.token_hash == _hashed(token)))


def session_user(database: Database, token: str) -> User | None:
    live = (sessions.c.token_hash == _hashed(token)) & (sessions.c.expires > now_text())
    with database.reading() as connection:
        name = connection.scalar(select(sessions.c.name).where(live))
        return find_user(connection, name) if name else None


def new_token() -> str:
    return secrets.token_urlsafe(32)


def _hashed(token: str) -> str:
    """A copy of the database logs nobody in."""
    return hashlib.sha256(token.encode()).hexdigest()


def _nfc(password: str) -> str:
    return unicodedata.normalize("NFC", password)


@cache
def _decoy() -> str:
    return generate_password_hash(new_token())
