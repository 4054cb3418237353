"""Results as a FHIR R4 transaction of Observations and DiagnosticReports, which creates or updates each one."""

import json
import uuid
from collections.abc import Iterable, Mapping
from typing import TextIO
from urllib.parse import quote

from models.assays.table import ASSAYS
from training.fleet.db.results import Result
from training.fleet.db.schema import UNREADABLE
from training.fleet.sites import Subject

Resource = dict[str, object]
# No LOINC code fits either assay, so the codes are local.
LOCAL = "urn:breathprint"
_HL7 = "http://terminology.hl7.org/CodeSystem"
_INTERPRETATION = f"{_HL7}/v3-ObservationInterpretation"
_FINDINGS = {"positive": ("POS", "Positive"), "negative": ("NEG", "Negative")}
_RESEARCH_ONLY = "For research use only; not clinically validated."
# outcome: (status, reason that there is no value)
_WITHOUT_VALUE = {
    "refer": ("preliminary", None),
    "collected": ("registered", "not-performed"),
    "invalid": ("final", "error"),
    "fault": ("cancelled", "not-performed"),
    UNREADABLE: ("unknown", "unsupported"),
}


def write_transaction(
    stream: TextIO, found: Iterable[Result], fleet: str, people: Mapping[str, Subject]
) -> None:
    entries = (entry for result in found for entry in _entries(result, fleet, people[result.person]))
    stream.write('{"resourceType": "Bundle", "type": "transaction"')
    count = 0
    for count, entry in enumerate(entries, 1):
        stream.write((', "entry": [\n' if count == 1 else ",\n") + json.dumps(entry))
    stream.write("\n]}\n" if count else "}\n")  # FHIR allows no empty list


def _entries(result: Result, fleet: str, subject: Subject) -> list[Resource]:
    record = result.record
    outcome = "collected" if record.code == "collected" else record.outcome
    status, absence = _WITHOUT_VALUE.get(outcome, ("final", None))
    if status == "final" and result.amended:
        status = "amended"
    common = _common(result, fleet, subject) | {"status": "entered-in-error" if record.void else status}
    observation = _entry("Observation", result, common | _observed(result, fleet, outcome, absence))
    reviewed = f" Reviewer's decision: {record.decision}." if record.decision else ""
    marks = " Simulated." if record.simulated else ""
    report: Resource = {
        "result": [{"reference": observation["fullUrl"]}],
        "conclusion": record.message + reviewed + marks,
    }
    if result.decided_by:
        report["resultsInterpreter"] = [_by_code(fleet, "reviewer", result.decided_by)]
    return [observation, _entry("DiagnosticReport", result, common | report)]


def _entry(kind: str, result: Result, content: Resource) -> Resource:
    # The query holds only the record's UUID, and nothing that anyone typed.
    system, identity = f"{LOCAL}:record", uuid.UUID(result.record.id)
    return {
        "fullUrl": uuid.uuid5(identity, kind).urn,
        "resource": {"resourceType": kind, "identifier": [{"system": system, "value": str(identity)}]}
        | content,
        "request": {"method": "PUT", "url": f"{kind}?identifier={quote(f'{system}|{identity}')}"},
    }


def _common(result: Result, fleet: str, subject: Subject) -> Resource:
    record = result.record
    assay = ASSAYS.get(record.assay)
    common: Resource = {
        "code": _concept(f"{LOCAL}:assay", record.assay, assay.description if assay else None),
        "subject": _by_code(fleet, f"subject:{quote(subject.site, safe='')}", subject.code)
        | {"type": "Patient"},
        "performer": [_by_code(fleet, "operator", record.operator)],
        "issued": result.received,
    }
    if record.clock_trusted:
        common["effectiveDateTime"] = record.time
    if record.simulated:
        common["meta"] = {"security": [_coding(f"{_HL7}/v3-ActReason", "HTEST", "test health data")]}
    return common


def _observed(result: Result, fleet: str, outcome: str, absence: str | None) -> Resource:
    record = result.record
    notes = [record.message, _RESEARCH_ONLY, f"Lot: {record.lot}"]
    if result.in_doubt:
        notes.append("The device's drift alarm fired soon after this test, so its result may be wrong.")
    if not record.clock_trusted:
        notes.append(f"The device's clock, which was not trusted, read {record.time}.")
    content: Resource = {
        "category": [_concept(f"{_HL7}/observation-category", "laboratory", "Laboratory")],
        "device": _by_code(fleet, "device", result.device),
        "note": [{"text": text} for text in notes],
    }
    if record.model:
        content["method"] = _concept(f"{LOCAL}:model", record.model)
    if outcome == "result":
        content["valueCodeableConcept"] = _concept(
            f"{LOCAL}:class:{record.assay}", str(record.label or record.finding)
        )
        if record.finding:
            content["interpretation"] = [_concept(_INTERPRETATION, *_FINDINGS[record.finding])]
    elif absence:
        reasons = [_coding(f"{_HL7}/data-absent-reason", absence), _coding(f"{LOCAL}:code", str(record.code))]
        content["dataAbsentReason"] = {"coding": reasons, "text": absence}
    else:
        content["interpretation"] = [_concept(_INTERPRETATION, "IND", "Indeterminate")]
    if record.probabilities:
        content["component"] = [
            {
                "code": _concept(f"{LOCAL}:probability:{record.assay}", name)
                | {"text": f"Probability of {name}"},
                "valueQuantity": {
                    "value": round(value, 4),
                    "system": "http://unitsofmeasure.org",
                    "code": "1",
                },
            }
            for name, value in record.probabilities.items()
        ]
    return content


def _concept(system: str, code: str, display: str | None = None) -> Resource:
    return {"coding": [_coding(system, code, display)], "text": display or code}


def _coding(system: str, code: str, display: str | None = None) -> dict[str, str]:
    return {"system": system, "code": " ".join(code.split())} | ({"display": display} if display else {})


def _by_code(fleet: str, kind: str, code: str) -> Resource:
    """Codes mean something only within their fleet."""
    return {"identifier": {"system": f"{LOCAL}:{fleet}:{kind}", "value": code}}
