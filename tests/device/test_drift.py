"""The alarm's state on a device. Every test opens the store anew, as a restart would."""

import csv
import io
from itertools import count

import pytest

from device.config import Config, ControlSettings
from device.quality.drift import drift_alarm, watch_for_drift
from device.quality.locks import override
from device.quality.runs import start_run
from device.requests import OverrideLock
from device.store import Store
from device.sync.outbox import describe_device
from models.analysis.drift import Chart
from models.records.details import DaemonStarted
from models.records.quality import Calibration
from models.records.stored import StoredRecord, apply_amendments
from tests.device.stored import record_details

CHARTS = {"distant": Chart(cutoff=1, allowance=0.5, limit=2)}  # four unusual tests in a row fire it
CONFIG = Config(emulate=True, controls=ControlSettings(required=False))
MODEL = record_details()["model"]
INVALID = {"outcome": "invalid", "code": "weak", "label": None, "finding": None}


class Device:
    def __init__(self, state):
        self.state, self._numbers = state, count()

    def test(self, subject=None, unusual=("distant",), sound=False, **changes):
        details = record_details(subject or f"S{next(self._numbers)}", unusual=unusual, finding="positive")
        with Store(self.state) as store:
            record = watch_for_drift(store, CHARTS, StoredRecord.from_json(details | changes), lambda: sound)
            return apply_amendments(store.append(record))

    def fire(self, **changes):
        assert [self.test(**changes).code for _ in range(4)] == [None, None, None, "drift"]

    def alarm(self):
        with Store(self.state) as store:
            return drift_alarm(store, CONFIG, "spectrum", MODEL)


@pytest.fixture
def device(state):
    return Device(state)


def test_the_alarm_withholds_results_and_names_those_in_doubt(device, breathprint):
    device.test(), device.test(unusual=())
    doubtful = [device.test("A"), device.test("a", unusual=()), device.test()]
    device.test(**INVALID)
    assert not device.alarm()
    for record in (device.test(), device.test(unusual=())):
        assert (record.outcome, record.code, record.finding, record.label) == ("refer", "drift", None, None)
    assert [device.test(sound=sound, **INVALID).code for sound in (False, True)] == ["weak", "drift"]
    assert device.alarm().in_doubt == [record.id for record in doubtful]
    rows = csv.DictReader(io.StringIO(breathprint("results", "--state", device.state.path, "--csv").stdout))
    assert [(row["id"], row["finding"]) for row in rows if row["in_doubt"]] == [
        (r.id, "positive") for r in doubtful
    ]
    with Store(device.state) as store:
        store.append(DaemonStarted(version="1", emulated=True, models={"spectrum": MODEL}))
        assert describe_device(store).assays["spectrum"].drift == device.alarm().message


def test_retakes_and_faults_are_no_evidence(device):
    for _ in range(6):
        device.test("P 1", **INVALID)
        device.test(**INVALID | {"outcome": "fault", "code": "lid_open"})
    assert device.test("p1").outcome == "result"


def test_a_new_lot_is_answered_and_watched_while_the_old_one_stays_withheld(device):
    device.fire()
    assert device.test(lot="L2", unusual=()).outcome == "result"
    assert not device.alarm()
    assert device.test(lot="l1", unusual=()).code == "drift"
    device.fire(lot="L2")
    assert device.test(lot="L1", unusual=()).code == "drift"


def test_a_new_model_a_calibration_or_an_override_starts_the_watch_again(device):
    device.fire()
    device.fire(model="another")
    assert device.test().code == "drift"
    with Store(device.state) as store:
        store.append(Calibration(**start_run(CONFIG, "spectrum", "") | {"passed": False}))
        store.append(Calibration(**start_run(CONFIG, "filter", "")))
        assert device.alarm()
        store.append(Calibration(**start_run(CONFIG, "spectrum", "")))
        device.fire()
        override(store, CONFIG, OverrideLock("spectrum", "N1", "the site has changed", "N2"), MODEL)
        device.fire()
