"""One thing that a reviewer should know."""

from collections.abc import Iterator
from typing import NamedTuple


class ModelWarning(NamedTuple):
    code: str
    message: str  # may be stored in the bundle, so it names no subject
    objection: str | None = None  # if it makes the model unfit to deploy: see models.analysis.allow_options


Warnings = Iterator[ModelWarning]
