import json

import pytest
from msgspec.structs import replace

from models.protocol.messages import SyncRequest
from models.records.event import Event
from models.records.identity import code_key
from models.records.stored import AppliedAmendment, StoredRecord, apply_amendments

RECORD = {
    **{"assay": "spectrum", "outcome": "result", "finding": "positive", "label": "early", "code": None},
    **{
        "probabilities": {"early": 0.9, "unknown": 0.1},
        "certainty": 1.1,
        "message": "Résultat",
        "model": "m",
    },
    **{"simulated": True, "subject": "P1", "operator": "N1", "lot": "L1", "expiry": "2030-06-30"},
    **{"flow_l_min": None, "sample": None, "capture": None},
    **{"chance_of_disease": None, "prevalence": None, "unusual": []},
    "explanation": {"summary": "", "bands": [{"shift_cm1": 990, "intensity": "high", "share": 0.5}]},
}


def event(sequence, kind, details):
    stamp = {"id": f"id-{sequence}", "time": "2030-01-01T00:00:00+00:00", "clock_trusted": True}
    return Event(sequence=sequence, kind=kind, text=json.dumps(details), **stamp)


def amendment(sequence, **changes):
    details = {"record": "id-1", "changes": changes, "was": {}, "by": "N1", "reason": "typo"}
    return AppliedAmendment.from_event(event(sequence, "amendment", details))


def holds(written, given):
    """Whether all that was given is in what was written, which may also have the defaults of other fields."""
    if isinstance(given, dict):
        return all(name in written and holds(written[name], value) for name, value in given.items())
    if isinstance(given, list):
        return len(written) == len(given) and all(map(holds, written, given))
    return written == given


def test_fields_of_a_later_release_are_kept_at_every_depth():
    later = json.loads(json.dumps(RECORD)) | {"humidity": {"unknown": 40}}
    later["explanation"]["colour"] = "red"
    later["explanation"]["bands"][0]["width_cm1"] = 8
    record = StoredRecord.from_json(later)
    assert holds(json.loads(replace(record, lot="L2").to_text()), later | {"lot": "L2"})
    assert holds(apply_amendments(event(1, "record", later)).to_json(), later)


def test_a_sync_request_keeps_later_fields_too():
    assays = {"filter": {"model": None, "control_passed": None, "control_time": None, "lamp_hours": 3}}
    status = {"software": "9.0", "emulated": True, "clock_trusted": True, "free_mb": 1, "assays": assays}
    events = [event(1, "record", RECORD).to_json() | {"signed": "x"}]
    later = {
        "kind": "report",
        "number": 1,
        "again": False,
        "unsent_from": 1,
        "status": status,
        "events": events,
    }
    assert holds(SyncRequest.from_json(later).to_json(), later)


def test_a_finding_with_no_label_is_stored_with_one_and_read_without():
    record = StoredRecord.from_json(RECORD | {"label": None})
    assert record.to_text().isascii()
    assert json.loads(record.to_text())["label"] == "positive"
    assert StoredRecord.from_text(record.to_text()) == record
    assert holds(record.to_json(), RECORD | {"label": None})


@pytest.mark.parametrize(
    "wrong",
    [
        {"outcome": "refer", "code": "uncertain", "label": None},
        {"finding": None, "label": None},
        {"certainty": float("nan")},
        {"subject": "P\x001"},
        {"subject": "P1\n"},
        {"subject": "\ud800"},
        {"lot": ""},
        {"simulated": 0},
    ],
)
def test_a_record_that_breaks_the_contract_is_refused(wrong):
    with pytest.raises(ValueError):
        StoredRecord.from_text(json.dumps(RECORD | wrong))


def test_amendments_apply_in_order_and_never_change_the_models_output():
    amendments = [
        amendment(2, subject="P2", void=True, decision="early"),
        amendment(3, subject="P3", label="healthy", decision=" "),
    ]
    record = apply_amendments(event(1, "record", RECORD), amendments)
    assert (record.subject, record.void, record.decision, record.label) == ("P3", True, None, "early")
    assert record.to_json()["amendments"][1]["changes"]["label"] == "healthy"


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("P2", "p2", True),
        ("P 12", " p12", True),
        ("Ｐ１\u200b２", "P12", True),
        ("P1  12", "p1\xa012", True),
        ("P1 12", "P11 2", False),
        ("001", "1", False),
    ],
)
def test_when_two_codes_are_the_same(one, other, same):
    assert (code_key(one) == code_key(other)) is same
