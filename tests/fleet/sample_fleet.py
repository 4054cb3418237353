"""A fleet with something on every page: simulated samples, judged by the demo models."""

from types import SimpleNamespace

from device.store import Store
from models.analysis.model import load_model
from models.demo import demo_bundle, demo_samples
from models.io.readers import read_entries
from tests.device.stored import log_json
from tests.fleet.programme import COLLECTED, FAULT, INVALID, REFERRED, spectra

MARKUP = "<script>alert(1)</script>\"'&"


def furnish(programme):
    north, south = programme.enrol("North clinic", "--group", "pilot"), programme.enrol(f"South {MARKUP}")
    programme.enrol("Spare")
    programme.publish("one")
    programme.visit()
    known = [(columns["subject"], sample, columns["label"]) for sample, columns in spectra()]
    known += [(f"F-{path.stem}", read_entries(path)[0].load(), path.stem) for path in demo_samples("filter")]
    # The last advanced spectrum and the last photo are left unconfirmed, and referred.
    advanced = [case for case in known if case[2] == "advanced"][-1]
    referred = {"spectrum": advanced, "filter": known[-1]}
    known = [case for case in known if case[0] not in (advanced[0], known[-1][0])]
    for subject, sample, _ in known:
        north.test(subject, sample, assay=sample.assay, **COLLECTED)
    records = {}
    for assay, (_, sample, _) in referred.items():
        (record,) = load_model(demo_bundle(assay)).analyze([sample])
        records[assay] = north.test("K7M-29Q", sample, **record.to_json() | REFERRED | {"lot": "L2"})
    for changes in ({}, {}, {}, INVALID, FAULT):
        north.test("K7M-29Q", lot="L2", operator="OP2", **changes)
    records["markup"] = south.test(MARKUP, operator=MARKUP, lot=MARKUP, **REFERRED | {"message": MARKUP})
    run = {"assay": "spectrum", "simulated": True, "title": "Control", "boot": None, "uptime_s": 0}
    with Store(north.state) as store:
        log_json(store, "control", run | {"passed": True, "message": "Bands are within 0.4 cm⁻¹."})
    with Store(south.state) as store:
        log_json(store, "control", run | {"passed": False, "message": MARKUP})
        log_json(
            store,
            "model_refused",
            {"code": "self_test", "message": "its self-test crashed (Illegal instruction)"},
        )
    for device in (north, south):
        programme.gather(device)
    programme.publish("two", "--group", "pilot")
    sheet = programme.folder / "biopsies.csv"
    sheet.write_text("subject,diagnosis\n" + "".join(f"{subject},{label}\n" for subject, _, label in known))
    programme.do("diagnoses", sheet)
    programme.do("user", "rev")
    return SimpleNamespace(north=north, south=south, **records)


def every_page(records):
    results = [f"/results/{record}" for record in (records.spectrum, records.filter, records.markup)]
    return [
        *(
            "/",
            "/releases",
            "/subject?code=k7m-29q",
            "/trail?name=North+clinic",
            "/trail?name=North+clinic&show=events",
        ),
        *(f"/rates?by={by}" for by in ("device", "lot", "operator")),
        *(f"/review?show={show}" for show in ("referred", "collected", "decided")),
        *results,
        f"{results[0]}/diagnosis",
    ]
