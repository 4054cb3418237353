"""The drift alarm: whether tests have stopped resembling those that the model was validated on. It needs no labels.

A test is unusual if a measure of it is past a cutoff, or if it is invalid. For each measure, a cumulative sum (CUSUM)
gains 1 for an unusual test and loses a fixed allowance for every test. `training.fit.drift` sets the numbers.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from models.records.record import Record
from models.records.samples import Floats

UNSURE = "unsure"  # the leading class is only a little ahead
DISTANT = "distant"  # far from the training samples


@dataclass(frozen=True, kw_only=True)
class Chart:
    cutoff: float
    allowance: float  # the sum climbs only while more than this share of tests is unusual
    limit: float


Charts = Mapping[str, Chart]  # by sign; empty if the model has no alarm


def closeness(scores: Floats) -> Floats:
    """The measure of UNSURE: the runner-up's score less the leader's. Raw scores, since calibration varies by fold."""
    ranked = np.sort(scores, axis=1)
    return np.asarray(ranked[:, -2] - ranked[:, -1])


def unusual_signs(charts: Charts, measures: Mapping[str, float]) -> tuple[str, ...]:
    return tuple(sign for sign, chart in charts.items() if measures[sign] > chart.cutoff)


@dataclass(frozen=True, kw_only=True)
class DriftState:
    """The sums, for one model's series of tests."""

    sums: dict[str, float] = field(default_factory=dict)
    runs: dict[str, int] = field(default_factory=dict)  # tests since each sum last stood at zero
    in_doubt: int = 0  # 0 until the alarm fires; then how many tests led up to it, the last included

    def after(self, charts: Charts, record: Record) -> "DriftState":
        """Give it a subject's first attempt only, never a retake. Once fired, it stays as it is."""
        if self.in_doubt or record.outcome == "fault":
            return self
        sums, runs = {}, {}
        for sign, chart in charts.items():
            is_unusual = record.outcome == "invalid" or sign in record.unusual
            sums[sign] = max(self.sums.get(sign, 0) + is_unusual - chart.allowance, 0)
            runs[sign] = self.runs.get(sign, 0) + 1 if sums[sign] else 0
        in_doubt = max((runs[sign] for sign, chart in charts.items() if sums[sign] >= chart.limit), default=0)
        return DriftState(sums=sums, runs=runs, in_doubt=in_doubt)


def first_alarm(charts: Charts, records: Iterable[Record]) -> int | None:
    """How many of these tests, one for each subject, a device would take before it stopped."""
    state = DriftState()
    for count, record in enumerate(records, 1):
        state = state.after(charts, record)
        if state.in_doubt:
            return count
    return None
