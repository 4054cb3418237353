"""Particle positions from CFD: Fluent's particle samples (.dpm), and tables of x, y and perhaps z."""

import io
import re
from pathlib import Path

import numpy as np

from models.errors import InputError, naming
from models.io.files import read_bytes
from models.io.readers.limits import MAX_BINARY_BYTES
from models.io.readers.numbers import BREAK, Numbers, is_missing, is_number, plain
from models.io.readers.table import Row, read_text
from models.records.samples import Floats

_AXIS_NAME = re.compile(
    r"(?i)[#\s]*(?:particle[ _-])?([xyz])(?:[ _-]?(?:pos|coord)\w*|_[mcuµ]?m)?\s*(?:[(\[].*)?"
)
_MAX_THICKNESS = 0.05  # of the particles' plane, against its width


def read_particles(path: Path, decimal: str | None = None) -> Floats:
    """(2 or 3, particles), in the file's units. Raises InputError, naming the file."""
    data = read_bytes(path, MAX_BINARY_BYTES)
    with naming(path):
        if data.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"("):
            if not data.rstrip().endswith(b")"):
                raise InputError("it is cut short", "damaged")
            data = data.translate(bytes.maketrans(b"()", b"  "))
        table = read_text(io.BytesIO(data))
        header, columns = _find_columns(table.head)
        numbers, parts = Numbers(decimal, table.likely_decimal), []
        kept = (
            [row for row in chunk if row.number > header and not _is_comment(row)] for chunk in table.chunks
        )
        for rows in filter(None, kept):
            lines = [_select(row, columns) for row in rows]
            values, unread = numbers.parse(lines, [row.number for row in rows])
            if unread:
                raise InputError(f"row {rows[unread[0].row].number}: {unread[0].reason}", "damaged")
            if not (sound := np.isfinite(values).all(axis=1)).all():
                raise InputError(f"row {rows[sound.argmin()].number}: a coordinate is missing", "damaged")
            parts.append(values)
        if not parts:
            raise InputError("it holds no particles", "empty")
    return np.concatenate(parts).T


def plane_axes(points: Floats) -> Floats:
    """(2, 2 or 3): the directions that are right and up in the picture. Raises InputError.

    A plane across z is drawn as x, y; across y as x, z; across x as y, z. A tilted one, as the nearest of those.
    """
    if len(points) == 2:
        return np.eye(2)
    variances, directions = np.linalg.eigh(np.cov(points, bias=True))
    if variances[0] > _MAX_THICKNESS**2 * variances[2]:
        raise InputError("the particles do not lie in one plane; sample them at the outlet")
    axes = np.delete(np.eye(3), np.ptp(points, axis=1).argmin(), axis=0)
    if np.ptp(points, axis=1).all():
        normal = directions[:, 0]
        axes = np.delete(np.eye(3), np.abs(normal).argmax(), axis=0)
        left, _, right = np.linalg.svd(axes - np.outer(axes @ normal, normal), full_matrices=False)
        axes = left @ right
    return axes


def without_strays(points: Floats) -> Floats:
    """Leaves out the few that are far from all the rest, such as those that left by another outlet."""
    distances = np.hypot(*(points - np.median(points, axis=1, keepdims=True)))
    return points[:, distances <= 3 * np.quantile(distances, 0.99)]


def _find_columns(head: list[Row]) -> tuple[int, list[int]]:
    """The header's row number, or 0 if there is none, and the columns of the coordinates."""
    for row in head:
        cells = [cell for cell in row.cells if cell != "#"]
        axes = [match[1].lower() if (match := _AXIS_NAME.fullmatch(plain(cell))) else "" for cell in cells]
        if len(set(axes) - {""}) >= 2:
            if any(axes.count(axis) > 1 for axis in "xyz"):
                raise InputError(f"row {row.number} names a coordinate twice", "ambiguous")
            return row.number, [axes.index(axis) for axis in "xyz" if axis in axes]
    first = next((row.cells for row in head if not _is_comment(row)), [])
    if len(first) == 2 and all(map(is_number, first)):
        return 0, [0, 1]
    raise InputError(
        "it is not a Fluent particle sample, a table with columns x and y, or two columns of numbers",
        "wrong_kind",
    )


def _is_comment(row: Row) -> bool:
    return row.text.startswith("#") and not is_missing(row.cells[0])  # as a spreadsheet's #N/A is


def _select(row: Row, columns: list[int]) -> str:
    cells = row.cells
    if len(cells) <= max(columns):
        raise InputError(f"row {row.number} has too few cells", "damaged")
    return BREAK.join(cells[column] for column in columns)
