"""Records and stores made without a daemon."""

import json

from device.store.samples import keep_sample
from models.records.event import RECORD
from models.records.quality import Calibration
from models.records.record import Record
from models.records.stored import CurrentRecord


def record_details(subject="S1", **changes):
    record = Record(
        assay="spectrum",
        outcome="result",
        label="early",
        probabilities={"healthy": 0.03, "benign": 0.02, "early": 0.91, "advanced": 0.04},
        certainty=0.92,
        message="Result: early. For research use only.",
        model="0123456789abcdef",
        simulated=True,
        explanation={"summary": "Bands (cm⁻¹): 990 high, 898 high"},
    )
    entered = {"subject": subject, "operator": "OP", "lot": "L1", "expiry": None, "flow_l_min": None}
    return record.to_json() | entered | {"sample": None, "capture": None} | changes


def log_json(store, kind, details):
    return store.append_text(kind, json.dumps(details))


def add_records(store, count):
    return [
        log_json(
            store, RECORD, record_details(f"S{number}", sample=keep_sample(store.state, b"raw %d" % number))
        )
        for number in range(count)
    ]


def stored_record(subject="S1", **changes):
    stamp = {"id": "1", "sequence": 1, "time": "2030-06-15T09:30:00+00:00", "clock_trusted": False}
    return CurrentRecord.from_json(stamp | record_details(subject) | changes)


def quality_run(cause):
    figures = dict.fromkeys(["error_cm1", "residual_cm1", "moved_cm1", "bands", "hours"], 4)
    figures |= {"ratio": 0.52, "evenness": 0.8, "substance": "polystyrene", "other": "paracetamol"}
    run = {"assay": "spectrum", "simulated": True, "boot": None, "uptime_s": 0, "message": ""}
    return Calibration(passed=False, title="Not calibrated", cause=cause, figures=figures, **run)
