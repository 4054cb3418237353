"""Results as a FHIR R4 transaction of Observations and DiagnosticReports, which is safe to post twice."""

import json
import uuid
from collections.abc import Iterable
from typing import Any, TextIO
from urllib.parse import quote

from training.fleet.exports.results import Result

Resource = dict[str, Any]
# No LOINC code fits either assay, so the codes are local.
LOCAL = "urn:breathprint"
_HL7 = "http://terminology.hl7.org/CodeSystem"
_ASSAYS = {"filter": "Exhaled aerosol pattern on a filter", "spectrum": "Raman spectrum of breath"}
_RESEARCH_ONLY = "For research use only; not clinically validated."
# outcome: (status, reason that there is no value)
_WITHOUT_VALUE = {
    "refer": ("preliminary", None),
    "collected": ("registered", "not-performed"),
    "invalid": ("final", "error"),
    "fault": ("cancelled", "not-performed"),
}


def write_transaction(stream: TextIO, found: Iterable[Result], fleet: str) -> None:
    stream.write('{"resourceType": "Bundle", "type": "transaction"')
    count = 0
    for count, entry in enumerate((entry for result in found for entry in _entries(result, fleet)), 1):
        stream.write((', "entry": [\n' if count == 1 else ",\n") + json.dumps(entry))
    stream.write("\n]}\n" if count else "}\n")  # FHIR allows no empty list


def _entries(result: Result, fleet: str) -> list[Resource]:
    outcome = "collected" if result["code"] == "collected" else result["outcome"]
    status, absence = _WITHOUT_VALUE.get(outcome, ("final", None))
    if status == "final" and result["amended"]:
        status = "amended"
    common = _common(result, fleet) | {"status": "entered-in-error" if result["void"] else status}
    observation = _entry("Observation", result, common | _findings(result, fleet, outcome, absence))
    reviewed = f" Reviewer's decision: {result['decision']}." if result["decision"] else ""
    marks = " Simulated." if result["simulated"] else ""
    report = {
        "result": [{"reference": observation["fullUrl"]}],
        "conclusion": result["message"] + reviewed + marks,
    }
    return [observation, _entry("DiagnosticReport", result, common | report)]


def _entry(kind: str, result: Result, content: Resource) -> Resource:
    # The query holds only the record's UUID, and nothing that anyone typed.
    system, identity = f"{LOCAL}:record", uuid.UUID(result["record"])
    return {
        "fullUrl": uuid.uuid5(identity, kind).urn,
        "resource": {"resourceType": kind, "identifier": [{"system": system, "value": str(identity)}]}
        | content,
        "request": {
            "method": "POST",
            "url": kind,
            "ifNoneExist": f"identifier={quote(f'{system}|{identity}')}",
        },
    }


def _common(result: Result, fleet: str) -> Resource:
    common = {
        "code": _concept(f"{LOCAL}:assay", result["assay"], _ASSAYS[result["assay"]]),
        "subject": _by_code(fleet, "subject", result["subject"]) | {"type": "Patient"},
        "performer": [_by_code(fleet, "operator", result["operator"])],
        "issued": result["received"],
    }
    if result["clock_trusted"]:
        common["effectiveDateTime"] = result["time"]
    if result["simulated"]:
        common["meta"] = {"security": _concept(f"{_HL7}/v3-ActReason", "HTEST", "test health data")["coding"]}
    return common


def _findings(result: Result, fleet: str, outcome: str, absence: str | None) -> Resource:
    notes = [result["message"], _RESEARCH_ONLY, f"Lot: {result['lot']}"]
    if not result["clock_trusted"]:
        notes.append(f"The device's clock, which was not trusted, read {result['time']}.")
    findings: Resource = {
        "category": [_concept(f"{_HL7}/observation-category", "laboratory", "Laboratory")],
        "device": _by_code(fleet, "device", result["device"]),
        "note": [{"text": text} for text in notes],
    }
    if result["model"]:
        findings["method"] = _concept(f"{LOCAL}:model", result["model"])
    if outcome == "result":
        findings["valueCodeableConcept"] = _concept(f"{LOCAL}:class:{result['assay']}", result["label"])
    elif absence:
        findings["dataAbsentReason"] = _concept(f"{_HL7}/data-absent-reason", absence)
        findings["dataAbsentReason"]["coding"] += _concept(f"{LOCAL}:code", result["code"])["coding"]
    else:
        findings["interpretation"] = [
            _concept(f"{_HL7}/v3-ObservationInterpretation", "IND", "Indeterminate")
        ]
    if result["probabilities"]:
        findings["component"] = [
            {
                "code": _concept(f"{LOCAL}:probability:{result['assay']}", name)
                | {"text": f"Probability of {name}"},
                "valueQuantity": {
                    "value": round(value, 4),
                    "system": "http://unitsofmeasure.org",
                    "code": "1",
                },
            }
            for name, value in result["probabilities"].items()
        ]
    return findings


def _concept(system: str, code: str, display: str | None = None) -> Resource:
    coding = {"system": system, "code": " ".join(code.split())} | ({"display": display} if display else {})
    return {"coding": [coding], "text": display or code}


def _by_code(fleet: str, kind: str, code: str) -> Resource:
    """Codes mean something only within their fleet."""
    return {"identifier": {"system": f"{LOCAL}:{fleet}:{kind}", "value": code}}
