"""What a user can say about their files that the files do not say themselves."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import click

COHORT_FILE = "cohort.csv"  # a folder that has one stands for it
SHIFT, NM, PIXEL = "cm-1", "nm", "pixel"
LASER_RANGE_NM = (150.0, 2000.0)

Command = Callable[..., Any]


@dataclass(frozen=True)
class ReadOptions:
    x_unit: str | None = None
    laser_nm: float | None = None
    pixel_to_shift: tuple[float, ...] = ()  # polynomial coefficients, constant first
    pixel_to_nm: tuple[float, ...] = ()
    y_column: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    rows_are_subjects: bool = False


def _coefficients(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[float, ...]:
    if text is None:
        return ()
    try:
        values = tuple(map(float, text.split(",")))
    except ValueError:
        values = ()
    if len(values) < 2 or not all(map(math.isfinite, values)):
        raise click.BadParameter("give two or more numbers, the constant first, such as 200,1.9,-0.0002")
    return values


_FILE_OPTIONS = [
    click.option(
        "--x-unit", type=click.Choice([SHIFT, NM, PIXEL]), help="The axis's unit, whatever the file says."
    ),
    click.option(
        "--laser-nm", type=click.FloatRange(*LASER_RANGE_NM), help="Laser wavelength, for an axis in nm."
    ),
    click.option(
        "--pixel-to-shift", callback=_coefficients, metavar="C0,C1,...", help="Polynomial from pixel to cm-1."
    ),
    click.option(
        "--pixel-to-nm", callback=_coefficients, metavar="C0,C1,...", help="Polynomial from pixel to nm."
    ),
    click.option("--y-column", metavar="NAME|NUMBER", help="The intensity column of an instrument's table."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where it is unclear."),
    click.option("--sheet", metavar="NAME", help="The sheet to read, in a workbook that has several."),
]
_ROWS_ARE_SUBJECTS = click.option(
    "--rows-are-subjects",
    is_flag=True,
    help="There is no subject column, and each row is a different subject.",
)


def file_options(command: Command) -> Command:
    """Adds the options for reading samples, and passes them to the command as `reading`."""

    @functools.wraps(command)
    def gather(*args: Any, **given: Any) -> Any:
        chosen = {field.name: given.pop(field.name) for field in fields(ReadOptions) if field.name in given}
        reading = ReadOptions(**chosen)
        if reading.pixel_to_shift and reading.pixel_to_nm:
            raise click.UsageError("give --pixel-to-shift or --pixel-to-nm, not both")
        return command(*args, reading=reading, **given)

    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_FILE_OPTIONS), gather)


def read_options(command: Command) -> Command:
    """`file_options`, and what a command that reads a labelled cohort needs besides."""
    return file_options(_ROWS_ARE_SUBJECTS(command))
