"""Release 0.2.0's own code at one end of a sync, and today's at the other."""

import json
import sqlite3
from contextlib import closing, nullcontext
from pathlib import Path

import pytest

from device.state_folder import StateFolder
from device.store import Store
from models.demo import demo_bundle
from models.records.stored import StoredRecord
from tests.releases.released import Today
from tests.releases.stored import PRINTED

today = Today()
ROUTES = ["network", "stick"]
FROM_THE_FUTURE = {"humidity": {"percent": 40}}


def exchange(device, host, route):
    """North and the host bring each other up to date. Returns the results in the fleet that are north's."""
    with host.serving("fleet") if route == "network" else nullcontext("stick") as place:
        if route == "stick":
            device.run("breathprint sync --state north stick")
            host.run("breathprint-lab fleet stick fleet stick")
        (summary,) = device.json(f"breathprint sync --state north {place}")
    assert summary["unsent"] == 0
    results = host.json("breathprint-lab fleet export fleet")
    return [result for result in results if result["device"] == "North clinic"], summary


def assert_nothing_is_hidden(results, records):
    assert [result["record"] for result in results] == [record["id"] for record in records]
    for result, record in zip(results, records, strict=True):
        for name in ("subject", "operator", "lot", "outcome", "code", "probabilities", "decision"):
            assert result[name] == record.get(name)
        assert result["label"] == (record["label"] or record.get("finding"))
        assert result["void"] == bool(record.get("void"))
    assert "early" in [record.get("decision") for record in records]  # it was waiting at the host


@pytest.mark.parametrize("route", ROUTES)
def test_a_released_device_with_todays_host(stored, released, route):
    bundle = released.folder / "models/demo/filter.bundle"
    (release,) = today.json(f"breathprint-lab fleet publish fleet {bundle} --allow-simulated")
    results, summary = exchange(released, today, route)
    assert_nothing_is_hidden(results, released.json("breathprint results --state north"))
    assert (len(results), summary["activated"]) == (17, {"filter": release["model"]})


@pytest.mark.parametrize("route", ROUTES)
def test_todays_device_with_a_released_host(stored, released, route):
    bundle = released.folder / "models/demo/filter.bundle"
    (release,) = released.json(f"breathprint-lab fleet publish fleet {bundle} --allow-simulated")
    trail = map(json.loads, PRINTED["breathprint audit --json --state north"].splitlines())
    result = next(event["details"] for event in trail if event["details"].get("outcome") == "result")
    with Store(StateFolder(Path("north"))) as store:
        store.append(StoredRecord.from_json(result | {"label": None, "finding": "positive"}))
        store.append(StoredRecord.from_json(result | {"finding": "negative"} | FROM_THE_FUTURE))
        store.append_text("weather", json.dumps(FROM_THE_FUTURE))

    results, summary = exchange(today, released, route)
    assert_nothing_is_hidden(results, today.json("breathprint results --state north"))
    assert (len(results), summary["activated"]) == (19, {"filter": release["model"]})

    # Once the host is upgraded too, it shows what it could not read before.
    upgraded = {result["record"]: result for result in today.json("breathprint-lab fleet export fleet")}
    newest = [upgraded[result["record"]] for result in results[-2:]]
    assert [(item["finding"], item["label"]) for item in newest] == [
        ("positive", None),
        ("negative", "early"),
    ]
    with closing(sqlite3.connect("fleet/fleet.db")) as database:
        kept = database.execute("SELECT kind FROM events WHERE details LIKE '%humidity%'").fetchall()
    assert kept == [("record",), ("weather",)]


def test_a_released_device_is_named_when_it_cannot_take_a_model_or_is_left_without_one(stored):
    (new,) = today.json(f"breathprint-lab fleet publish fleet {demo_bundle('spectrum')} --allow-simulated")
    assert new["waiting"] == ["Clinique du Sud", "North clinic"]
    today.run("breathprint sync --state south stick")  # South has been upgraded
    today.run("breathprint-lab fleet stick fleet stick")
    (status,) = today.json("breathprint-lab fleet status fleet")
    running = next(item["model"] for item in status["releases"] if item["group"] == "pilot")
    assert today.json(f"breathprint-lab fleet withdraw fleet {running}")[0]["without_model"] == [
        "North clinic"
    ]
    (last,) = today.json(f"breathprint-lab fleet withdraw fleet {new['model']}")
    assert last["without_model"] == ["Clinique du Sud", "North clinic", "Spare"]
