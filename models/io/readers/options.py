"""What a user can say about their files that the files do not say themselves."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from models.records.identity import fold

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
    axis: Path | None = None
    subject_column: str | None = None
    label_column: str | None = None
    layout: str | None = None
    labels: Path | None = None
    rows_are_subjects: bool = False
    subjects_by_class: bool = False

    def rename(self, names: list[str], *, numbered: bool | None = None) -> list[str]:
        """With the chosen columns as `subject` and `label`. A column that had such a name loses it.

        A column's number means the sheet of labels if there is one, and otherwise the table of samples.
        """
        numbered = not self.labels if numbered is None else numbered
        for role, choice in (("subject", self.subject_column), ("label", self.label_column)):
            if choice:
                is_number = choice.isdecimal()
                keys = [str(at) * numbered if is_number else fold(name) for at, name in enumerate(names, 1)]
                # The sheet and the samples are matched by subject, and only one of them may call it otherwise.
                if fold(choice) in keys or not (self.labels and role == "subject"):
                    pairs = zip(keys, names, strict=True)
                    names = [role if key == fold(choice) else name * (name != role) for key, name in pairs]
        return names

    def files_beside(self, folder: Path) -> set[Path]:
        """The files that these options may name, and that are therefore no samples of this folder."""
        named = [*filter(None, [self.labels, self.axis]), *([folder / self.axis] if self.axis else [])]
        return {path.resolve() for path in named}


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
        "--laser-nm", type=click.FloatRange(*LASER_RANGE_NM), help="For an axis in nm: the laser line."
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
    click.option("--axis", metavar="FILE", type=Path, help="The axis of tables that have none."),
]
_COHORT_OPTIONS = [
    click.option("--subject-column", metavar="NAME|NUMBER", help="The column that says whose sample it is."),
    click.option("--label-column", metavar="NAME|NUMBER", help="The column that gives the class."),
    click.option("--layout", metavar="PATTERN", help="Such as '{label}/{day}/{subject}/*.txt'."),
    click.option("--labels", metavar="SHEET", type=Path, help="A table of labels, by file or subject."),
    click.option("--rows-are-subjects", is_flag=True, help="Each row or file is another subject."),
    click.option("--subjects-by-class", is_flag=True, help="One code in two classes means two subjects."),
]


def file_options(command: Command) -> Command:
    """Adds the options for reading samples, and passes them to the command as `reading`."""

    @functools.wraps(command)
    def gather(*args: Any, **given: Any) -> Any:
        chosen = {field.name: given.pop(field.name) for field in fields(ReadOptions) if field.name in given}
        reading = ReadOptions(**chosen)
        if reading.pixel_to_shift and reading.pixel_to_nm:
            raise click.UsageError("give --pixel-to-shift or --pixel-to-nm, not both")
        return command(*args, reading=reading, **given)

    return _add(_FILE_OPTIONS, gather)


def read_options(command: Command) -> Command:
    """`file_options`, and what a command that reads a labelled cohort needs besides."""
    return file_options(_add(_COHORT_OPTIONS, command))


def _add(options: Sequence[Callable[[Command], Command]], command: Command) -> Command:
    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(options), command)
