"""How the models do in the field: their findings against confirmed diagnoses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, case, false, func, or_, select, true

from training.fleet.db.schema import IS_CONFIRMED, IS_DOUBTFUL, UNREADABLE, results
from training.fleet.register import all_releases
from training.fleet.releases.promise import Promise
from training.metrics.confidence import wilson_bound

# Most tests are judged, and NOT IN keeps SQLite from reading them all through the index of outcomes.
_JUDGED = (
    ~results.c.void
    & results.c.model.is_not(None)
    & results.c.outcome.not_in(["invalid", "fault", UNREADABLE])
)


class Share(NamedTuple):
    """Each subject counts once, with the mean of their tests."""

    value: float
    low: float  # the 95% interval
    high: float
    subjects: int
    referred: float  # the share of them that got no answer, which flatters `value`
    promised: float | None

    @property
    def is_missed(self) -> bool:
        return self.promised is not None and self.high < self.promised


class Figures(NamedTuple):
    counts: Row[Any]  # see `count_judged`
    sensitivity: Share | None
    specificity: Share | None
    accuracy: Share | None


def count_judged(key: ColumnElement[Any], visible: ColumnElement[bool]) -> "Select[*tuple[Any, ...]]":
    """For each model and key, the tests that it judged and how many were confirmed. Simulated ones are kept apart."""
    kinds = {
        "tests": true(),
        "positive": results.c.finding == "positive",
        "negative": results.c.finding == "negative",
        "referred": results.c.outcome == "refer",
    }
    counts = [
        count
        for name, kind in kinds.items()
        for count in (
            func.count().filter(kind).label(name),
            func.count().filter(kind & IS_CONFIRMED).label(f"{name}_confirmed"),
        )
    ]
    counts.append(func.count().filter(IS_DOUBTFUL).label("doubtful"))
    group = (results.c.model, key.label("key"), results.c.simulated)
    names = (func.min(results.c[name]).label(name) for name in ("assay", "lot"))
    query = select(*group, *names, *counts).where(_JUDGED, visible).group_by(*group)
    return query.order_by(func.max(results.c.number).desc())


def with_figures(
    connection: Connection, rows: Sequence[Row[Any]], key: ColumnElement[Any], visible: ColumnElement[bool]
) -> list[Figures]:
    """`rows` come from `count_judged`."""
    releases = {
        item.model: item for item in all_releases(connection) if item.model in {row.model for row in rows}
    }
    promises = {model: Promise.from_json(release.promise or {}) for model, release in releases.items()}

    def diagnosed(is_negative: bool) -> ColumnElement[bool]:
        """A diagnosis that is none of the model's classes is neither."""
        return or_(
            false(),
            *(
                (results.c.model == model)
                & results.c.diagnosis.in_(
                    [name for name in releases[model].classes if (name in promise.negative) == is_negative]
                )
                for model, promise in promises.items()
                if promise.negative
            ),
        )

    measures = {  # name: (the tests that count, those of them that are wrong)
        "sensitivity": (diagnosed(False), results.c.finding == "negative"),
        "specificity": (diagnosed(True), results.c.finding == "positive"),
        "accuracy": (results.c.label.is_not(None), results.c.label != results.c.diagnosis),
    }
    group = (results.c.model, key.label("key"), results.c.simulated)
    means = (
        func.avg(case((wrong, 0.0), else_=1.0)).filter(of).label(name)
        for name, (of, wrong) in measures.items()
    )
    referred = func.avg(case((results.c.outcome == "refer", 1.0), else_=0.0))
    people = (
        select(*group, *means, referred.label("referred"))
        .where(_JUDGED, visible, IS_CONFIRMED, key.in_({row.key for row in rows}))
        .group_by(*group, results.c.person)
        .subquery()
    )
    outer = people.c["model", "key", "simulated"]
    sums = [func.avg(people.c[name]).label(f"{name}_mean") for name in measures]
    sums += [func.count(people.c[name]).label(f"{name}_subjects") for name in measures]
    sums += [
        func.avg(people.c.referred).filter(people.c[name].is_not(None)).label(f"{name}_referred")
        for name in measures
    ]
    found = {
        tuple(row[:3]): row._mapping for row in connection.execute(select(*outer, *sums).group_by(*outer))
    }

    def share(row: Row[Any], name: str) -> Share | None:
        totals = found.get((row.model, row.key, row.simulated))
        if not (totals and (subjects := totals[f"{name}_subjects"])):
            return None
        value = float(totals[f"{name}_mean"])
        low, high = (float(wilson_bound(value, subjects, quantile)) for quantile in (0.025, 0.975))
        return Share(
            value,
            max(low, 0),
            min(high, 1),
            subjects,
            float(totals[f"{name}_referred"]),
            getattr(promises.get(row.model), name, None),
        )

    return [Figures(row, *(share(row, name) for name in measures)) for row in rows]
