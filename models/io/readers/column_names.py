"""Matching the names above a block of numbers to its columns."""

from models.errors import InputError
from models.io.readers import vocabulary
from models.io.readers.blocks import Block
from models.io.readers.vocabulary import Role

_NAME_ROWS = 3  # names, units and comments


def find_labels(block: Block, used: list[int], must_match: bool) -> list[list[str]]:
    """Each column's names, the nearest to the numbers first. `used` are the columns that hold numbers."""
    labels: list[list[str]] = [[] for _ in range(block.width)]
    for row in reversed(block.above[-_NAME_ROWS:]):
        cells = [cell.strip() for cell in row.cells]
        filled = [cell for cell in cells if cell not in ("", "#")]
        if _is_setting(filled):
            continue
        # A row of headings above the names may stop at its last heading.
        reaches = len(cells) > used[-1] or (len(cells) > 2 and any(labels))
        if len(filled) == len(used):  # Renishaw doubles the tabs between names
            _add(labels, dict(zip(used, filled, strict=True)))
        elif len(filled) > 1 and reaches and not any(cells[block.cells :]):
            _add(labels, dict(enumerate([*cells, *[""] * block.width][: block.width])))
        elif not any(labels) and vocabulary.unit_of(line := " ".join(filled)):
            if len(used) == 2:  # names with spaces in them, between spaces
                _add(
                    labels, {used[0]: line, used[1]: "absorbance" if vocabulary.other_technique(line) else ""}
                )
            elif must_match:
                raise InputError(
                    f"row {row.number} has {len(filled)} names for {len(used)} columns of numbers; "
                    "check the separator, or give --y-column",
                    "ambiguous",
                )
    return labels


def _is_setting(cells: list[str]) -> bool:
    if not cells or "=" in cells[0] or ": " in cells[0] or cells[0].endswith(":"):
        return True
    return len(cells) == 2 and cells[1][0].isdigit() and not vocabulary.is_axis_name(cells[0])


def _add(labels: list[list[str]], names: dict[int, str]) -> None:
    heading = ""  # above the samples' names, "Processed" or "Dark" heads every column up to the next heading
    for at, name in names.items():
        if name:
            labels[at].append(name)
            heading = "" if vocabulary.role_of(name) == Role.UNKNOWN else name
        elif heading and labels[at]:
            labels[at].append(heading)
