"""Finding confirmed cases that look like a sample. No model takes part, so they are a second opinion."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, select

from models.assays.recipe import Features, Recipe
from models.assays.table import ASSAYS
from models.errors import InputError
from models.records.raw_sample import decode_sample
from models.records.samples import Floats, Sample
from training.fleet.db.rows import ListedResult
from training.fleet.db.schema import IS_CONFIRMED, results, samples

MAX_CANDIDATES = 5000  # the newest confirmed cases
SHOWN = 5
_AXIS_CM1 = np.arange(200.0, 3400.0, 8.0)  # shared by every instrument; NaN where one does not reach
_MIN_SHARED = 12


class Match(NamedTuple):
    id: str
    subject: str
    site: str
    diagnosis: str
    sample: str
    correlation: float


def outlines(raw_samples: Sequence[bytes]) -> list[bytes | None]:
    """For each, the preprocessed spectrum or the tile dimensions; None if it is unreadable or fails its checks."""
    found: list[bytes | None] = [None] * len(raw_samples)
    by_recipe: dict[Recipe, dict[int, Sample]] = {}
    for at, data in enumerate(raw_samples):
        with suppress(InputError, ArithmeticError, IndexError, ValueError):
            sample = decode_sample(data)
            by_recipe.setdefault(ASSAYS[sample.assay].recipe_type().for_collection(sample), {})[at] = sample
    for recipe, members in by_recipe.items():
        with suppress(Exception):  # whatever a sample does to the analysis, it must still be stored
            for at, item in zip(members, recipe.extract(list(members.values())), strict=True):
                if isinstance(item, Features):
                    found[at] = _on_shared_axis(recipe, item.rows.mean(axis=0)).astype("<f2").tobytes()
    return found


def similar_cases(connection: Connection, result: ListedResult, visible: ColumnElement[bool]) -> list[Match]:
    """The closest first, one for each other subject. Simulated and real samples are never compared."""
    own = connection.scalar(select(samples.c.outline).where(samples.c.digest == result.sample))
    if not own:
        return []
    # With a join, PostgreSQL reads every sample in the fleet.
    outline = select(samples.c.outline).where(samples.c.digest == results.c.sample).scalar_subquery()
    newest = (
        select(*results.c["id", "subject", "site", "person", "diagnosis", "sample"], outline.label("outline"))
        .where(IS_CONFIRMED, ~results.c.void, results.c.person != result.person)
        .where(results.c.assay == result.assay, results.c.simulated == result.simulated, visible)
        .order_by(results.c.number.desc())
        .limit(MAX_CANDIDATES)
    )
    candidates = [case for case in connection.execute(newest).all() if len(case.outline or b"") == len(own)]
    row = np.frombuffer(own, "<f2")
    others = np.frombuffer(b"".join(case.outline for case in candidates), "<f2").reshape(-1, len(row))
    reached = np.isfinite(row)
    correlations = _correlate(row[reached].astype(np.float32), others[:, reached].astype(np.float32))
    matches: dict[str, Match] = {}
    for at in np.argsort(-correlations).tolist():
        if len(matches) == SHOWN or np.isnan(correlations[at]):
            break
        case = candidates[at]
        matches.setdefault(
            case.person,
            Match(case.id, case.subject, case.site, case.diagnosis, case.sample, float(correlations[at])),
        )
    return list(matches.values())


def _on_shared_axis(recipe: Recipe, row: Floats) -> Floats:
    centres_cm1 = getattr(recipe, "centres_cm1", None)
    return row if centres_cm1 is None else np.interp(_AXIS_CM1, centres_cm1, row, np.nan, np.nan)


def _correlate(row: Floats, others: Floats) -> Floats:
    """Pearson's r over the points that each pair shares."""
    shared = np.isfinite(row) & np.isfinite(others)
    count = shared.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        a, b = (np.where(shared, side, 0) for side in (row, others))
        a, b = (np.where(shared, side - side.sum(axis=1, keepdims=True) / count, 0) for side in (a, b))
        r = (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    return np.where(count[:, 0] >= _MIN_SHARED, r, np.nan)
