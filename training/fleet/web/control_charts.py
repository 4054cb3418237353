"""A device's controls over time, for each assay."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, select

from models.records.details import KINDS
from models.records.quality import Calibration, Control, Measurement
from training.fleet.db.schema import events

_MAX_RUNS = 400  # the newest
_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 350, 10, 120  # of the plot, in the template's units


class Run(NamedTuple):
    time: str
    passed: bool
    signal: float | None  # as a share of its calibration's; None if it ended before that was measured


class Chart(NamedTuple):
    assay: str
    points: list[tuple[float, float, Run]]
    ticks: list[tuple[float, str]]


def control_charts(connection: Connection, own: ColumnElement[bool]) -> list[Chart]:
    """`own` chooses the device's events."""
    references: dict[str | None, float | None] = {}
    runs: dict[str, list[Run]] = defaultdict(list)
    newest = select(events).where(own).order_by(events.c.number.desc()).limit(_MAX_RUNS)
    for row in connection.execute(newest.where(events.c.kind == KINDS[Calibration])):
        with suppress(ValueError):  # it is still listed among the events
            references[row.id] = _signal(Calibration.from_text(row.details))
    for row in connection.execute(newest.where(events.c.kind == KINDS[Control])):
        with suppress(ValueError):
            control = Control.from_text(row.details)
            signal, reference = _signal(control), references.get(control.calibration)
            share = signal / reference if signal and reference else None
            runs[control.assay].append(Run(row.time, control.passed, share))
    return [_chart(assay, sorted(found, key=lambda run: run.time)) for assay, found in sorted(runs.items())]


def _signal(run: Measurement) -> float | None:
    return run.height or run.paper or None


def _chart(assay: str, runs: list[Run]) -> Chart:
    seconds = [datetime.fromisoformat(run.time).timestamp() for run in runs]
    top = 1.5 if max(run.signal or 0 for run in runs) <= 1.5 else 3.0

    def up(share: float) -> float:
        return round(float(np.interp(share, (0, top), (_BOTTOM, _TOP))), 1)

    across = np.interp(seconds, (seconds[0] - 1, seconds[-1] + 1), (_LEFT + 6, _RIGHT - 6)).round(1)
    points = [(x, up(run.signal or 0), run) for x, run in zip(across.tolist(), runs, strict=True)]
    return Chart(assay, points, [(up(top * step / 3), f"{top * step / 3:.0%}") for step in range(4)])
