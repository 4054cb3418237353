"""Errors that are the user's to fix. Commands print them as one line and exit with status 2."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class InputError(Exception):
    """A file, option or request that cannot be used. The message names it and the cause."""

    def __init__(self, message: str, code: str = "bad_input") -> None:
        super().__init__(message)
        self.code = code


class BundleError(InputError):
    """A model bundle that is damaged, too large, too new, or fails its known-answer check."""


@contextmanager
def naming(source: PathLike[str] | str) -> Iterator[None]:
    """Puts the source in front of any InputError's message."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}", error.code) from error
