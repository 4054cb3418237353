"""The range of each training setting, for the command line and for Python alike."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from decimal import Decimal
from typing import TYPE_CHECKING

import click

from models.errors import InputError

if TYPE_CHECKING:
    from models.analysis.manifest import TrainOptions


class _Share(click.FloatRange):
    """Between `low` and 1, written as 0.95 or 95%."""

    name = "share"

    def __init__(self, low: float, example: float) -> None:
        super().__init__(low, 1, min_open=True, max_open=True)
        self._low, self._example = low, example

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        with suppress(ArithmeticError):  # Decimal, so that 0.7% is the same number as 0.007
            share = float(Decimal(text.removesuffix("%")) / (100 if "%" in text else 1))
            if self._low < share < 1:
                return share
        examples = f"{self._example} or {self._example:.0%}"
        raise click.BadParameter(f"give a share between {self._low:g} and 1, such as {examples}", ctx, param)


_SHARE = _Share(0.5, 0.95)
RANGES: dict[str, click.IntRange | click.FloatRange] = {
    "target_accuracy": _SHARE,
    "sensitivity": _SHARE,
    "specificity": _SHARE,
    "prevalence": _Share(0, 0.02),
    "acquisitions": click.IntRange(1, 100),
    "seed": click.IntRange(0, 2**31 - 1),
    "site_dim": click.IntRange(2, 16),
    "theta": click.FloatRange(0, 4, min_open=True),
    "bond_dim": click.IntRange(1, 64),
}


def checked_settings(settings: Mapping[str, object]) -> "TrainOptions":
    """Raises InputError. Classes may be given as numbers, and one negative class need not be in a list."""
    import msgspec
    import numpy as np

    from models.analysis.manifest import TrainOptions

    given = asdict(TrainOptions())
    for name, value in settings.items():
        if name not in given:
            raise InputError(f"there is no setting {name!r}; there are {', '.join(given)}")
        given[name] = value = value.item() if isinstance(value, np.generic) else value
        try:
            if name in RANGES and value is not None and np.isnan(RANGES[name](value) or 0):
                raise click.BadParameter("it is not a number")
        except click.BadParameter as error:
            raise InputError(f"{name}: {error.message}") from error
    given["negative"] = [
        str(label) for label in np.atleast_1d(given["negative"] if given["negative"] is not None else [])
    ]
    given["healthy"] = None if given["healthy"] is None else str(given["healthy"])
    try:
        return msgspec.convert(given, TrainOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"a setting is of the wrong type: {error}") from error
