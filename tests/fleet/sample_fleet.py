"""A fleet with something on every page: simulated samples, judged by the demo models."""

from datetime import timedelta
from types import SimpleNamespace

from device.store import Store
from models.analysis.model import load_model
from models.demo import demo_bundle, demo_samples
from models.io.readers import read_entries
from tests.device.stored import log_json
from tests.fleet.programme import COLLECTED, FAULT, INVALID, REFERRED, spectra

MARKUP = "<script>alert(1)</script>\"'&"


def add_controls(store, signals, message="Bands are within 0.4 cm⁻¹."):
    run = {
        "assay": "spectrum",
        "simulated": True,
        "title": "Control",
        "boot": None,
        "uptime_s": 0,
        "message": message,
    }
    calibration = log_json(
        store, "calibration", run | {"kind": "calibration", "passed": True, "height": 2000}
    )
    for signal in signals:
        store.remember_time(store.clock.now().utc + timedelta(seconds=2))
        measured = {"passed": signal > 0.5, "height": 2000 * signal, "calibration": calibration.id}
        log_json(store, "control", run | {"kind": "control"} | measured)


def furnish(programme):
    north, south = (
        programme.enrol("North clinic", "--group", "pilot", "--site", "Lakeside"),
        programme.enrol(f"South {MARKUP}"),
    )
    programme.enrol("Spare")
    model = programme.publish("one")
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
    findings = [{"finding": "positive"}, {"finding": "negative", "label": None}, {}]
    for changes in (*findings, INVALID, FAULT):
        north.test("K7M-29Q", lot="L2", operator="OP2", **{"model": model} | changes)
    confirmed = north.test("FOLLOWED-UP", lot="L3", model=model, finding="positive")
    north.amend(confirmed, "--subject", "LONG-" + "0" * 50)
    records["markup"] = south.test(MARKUP, operator=MARKUP, lot=MARKUP, **REFERRED | {"message": MARKUP})
    with Store(north.state) as store:
        add_controls(store, [1.0, 0.97, 1.02, 0.93, 0.88, 0.4, 0.9])
    with Store(south.state) as store:
        add_controls(store, [0.3], MARKUP)
        log_json(
            store,
            "model_refused",
            {"code": "self_test", "message": "its self-test crashed (Illegal instruction)"},
        )
    for device in (north, south):
        programme.gather(device)
    programme.publish("two", "--group", "pilot")
    sheet = programme.folder / "biopsies.csv"
    sheet.write_text(
        f"subject,diagnosis\nLONG-{0:050},early\n"
        + "".join(f"{subject},{label}\n" for subject, _, label in known)
    )
    programme.do("diagnoses", sheet, "--unique-codes")
    programme.do("user", "rev")
    return SimpleNamespace(north=north, south=south, **records)


def every_page(records):
    results = [f"/results/{record}" for record in (records.spectrum, records.filter, records.markup)]
    return [
        *(
            "/",
            "/devices",
            "/releases",
            "/subject?code=k7m-29q",
            "/trail?name=North+clinic",
            "/trail?name=North+clinic&show=events",
        ),
        *(f"/rates?by={by}" for by in ("site", "device", "lot", "operator")),
        *(f"/performance?by={by}" for by in ("model", "site", "lot")),
        *(f"/review?show={show}" for show in ("referred", "collected", "decided", "positive")),
        *results,
        f"{results[0]}/diagnosis",
    ]
