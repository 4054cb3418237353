"""How a new model would change the answers that the fleet's recent samples got."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import Connection, select

from models.analysis.bundle import Bundle
from models.analysis.model import Model
from models.records.record import Record
from models.records.samples import Assay
from training.fleet.db.results import load_results
from training.fleet.db.samples import load_sample
from training.fleet.db.schema import IS_COLLECTED, devices, results

RECENT: dict[Assay, int] = {"spectrum": 500, "filter": 50}  # a few seconds of analysis
_WITHOUT_RESULT = {"refer": "referred", "invalid": "invalid"}


@dataclass(frozen=True)
class Change:
    before: str
    after: str
    samples: int


@dataclass(frozen=True)
class Impact:
    samples: int
    changed: int
    changes: list[Change]  # the commonest first

    def describe(self) -> str:
        if not self.samples:
            return "No earlier model has judged a sample from those devices, so there is nothing to compare."
        changes = ", ".join(f"{item.samples} from {item.before} to {item.after}" for item in self.changes)
        count = f"{self.changed} of the {self.samples} most recent samples would change finding"
        return f"With this model, {count}{': ' if changes else ''}{changes}."


def estimate_impact(connection: Connection, model: Model, group: str | None) -> Impact:
    """On tests that a model judged, of the devices that will get this one. No stored result is changed."""
    bundle = model.bundle
    recent = (
        select(results.c.number)
        .join(devices)
        .where(results.c.assay == bundle.assay, results.c.outcome.in_(["result", *_WITHOUT_RESULT]))
        .where(results.c.model.is_not(None), results.c.sample.is_not(None), ~IS_COLLECTED, ~results.c.void)
        .order_by(results.c.time.desc(), results.c.number.desc())
        .limit(RECENT[bundle.assay])
    )
    if bundle.simulated:
        recent = recent.where(results.c.simulated)
    if group is not None:
        recent = recent.where(devices.c.group_name == group)
    answers: Counter[tuple[str, str]] = Counter()
    for result in load_results(connection, results.c.number.in_(connection.scalars(recent).all())):
        sample = load_sample(connection, result.record.sample)
        if sample is not None and sample.assay == bundle.assay:
            (after,) = model.analyze([sample])
            answers[_answer(result.record, bundle), _answer(after, bundle)] += 1
    changes = [Change(*pair, count) for pair, count in answers.most_common() if pair[0] != pair[1]]
    return Impact(answers.total(), sum(item.samples for item in changes), changes)


def _answer(record: Record, new: Bundle) -> str:
    """An older model gave only a label. That counts as the finding which the new model takes it for."""
    if new.negative and not record.finding and record.label in new.classes:
        return "negative" if record.label in new.negative else "positive"
    named = (record.finding or record.label) if new.negative else (record.label or record.finding)
    return named or _WITHOUT_RESULT[record.outcome]
