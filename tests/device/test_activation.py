import os
from dataclasses import replace
from itertools import count

import pytest

from device.config import Config, load_config
from device.daemon.active_models import ActiveModels
from device.store import Store
from device.updates.activation import activate, slots
from models.analysis.bundle import decode_bundle, encode_bundle, read_bundle
from models.analysis.manifest import CaptureSettings
from models.demo import demo_bundle
from models.errors import BundleError
from models.records import archive
from models.records.details import DaemonStarted, ModelRefused
from tests.device.fault_injection import killed_at_write, running_first
from tests.device.running import SPECTRUM_ONLY


def variant(name, **changes):
    """The demo model under another id."""
    return encode_bundle(replace(read_bundle(demo_bundle("spectrum")), card={"name": name}, **changes))


def with_other_answers():
    """As if the host's libraries computed something else."""
    known = dict(read_bundle(demo_bundle("spectrum")).known_answers)
    arrays = archive.unpack_arrays(archive.unpack(known["expected.npz"], 1 << 30))
    known["expected.npz"] = archive.pack(
        archive.pack_arrays(arrays | {"features": arrays["features"] * 1.01})
    )
    return variant("drifted", known_answers=known)


def put(state, active, previous=None):
    state.create()
    for path, data in zip(slots(state, "spectrum"), (active, previous), strict=True):
        if data:
            path.write_bytes(data)


def installed(state):
    return [path.read_bytes() if path.exists() else None for path in slots(state, "spectrum")]


def test_an_installed_model_replaces_the_demo_and_the_one_before_is_the_fallback(state, start_daemon):
    first, second = variant("first"), variant("second")
    daemon = start_daemon(config=SPECTRUM_ONLY)
    for data in (first, second, second):
        activate(state, data, source="test")
    assert installed(state) == [second, first]
    assert daemon.test("spectrum")["model"] == decode_bundle(second).id
    daemon.stop()

    put(state, second[:-100])
    daemon = start_daemon(config=SPECTRUM_ONLY)
    assert "Code: model_failed" in daemon.ask("screen")["text"]
    assert (
        daemon.test("spectrum")["model"]
        == daemon.events("model_failed")[0]["using"]
        == decode_bundle(first).id
    )
    assert "cut short" in daemon.ask("status")["problems"][0]
    activate(state, second, source="test")
    assert installed(state) == [second, first]
    assert daemon.ask("status")["problems"] == []


def test_a_fallback_that_is_withdrawn_stops_running_at_once(state, start_daemon):
    put(state, with_other_answers(), variant("withdrawn"))
    daemon = start_daemon(config=SPECTRUM_ONLY)
    assert daemon.test("spectrum")["model"] == decode_bundle(variant("withdrawn")).id
    slots(state, "spectrum")[1].unlink()  # as a sync does
    assert daemon.test("spectrum")["code"] == "collected"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_other_answers, "known-answer"),
        (lambda: variant("x")[:-9], "cut short"),
        (lambda: b"text", "not a model"),
    ],
)
def test_a_bad_bundle_is_named_and_changes_nothing(state, tmp_path, breathprint, content, cause):
    put(state, variant("old"))
    (tmp_path / "new.bundle").write_bytes(content())
    (line,) = breathprint(
        "model", "install", "--state", state.path, tmp_path / "new.bundle", status=2
    ).stderr.splitlines()
    assert "new.bundle" in line and cause in line
    assert installed(state) == [variant("old"), None]
    with Store(state) as store:
        assert cause in store.newest(ModelRefused).details.message


def test_a_self_test_that_dies_of_an_illegal_instruction_fails(state, tmp_path, monkeypatch):
    die = "import os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.kill(os.getpid(), 4)"
    for name, value in running_first(tmp_path, die).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(BundleError, match="Illegal instruction"):
        activate(state, variant("new"), source="test")
    assert installed(state) == [None, None]


def test_a_kill_at_each_write_leaves_a_whole_model_active(state, tmp_path, breathprint):
    old, new = variant("old"), variant("new")
    (tmp_path / "new.bundle").write_bytes(new)
    put(state, old)
    Store(state).close()
    # The self-tests are not what is on trial here, and would take most of the time.
    passing = (
        "import device.updates.activation as a; "
        "a.self_test = lambda *_: a.CheckedModel(assay='spectrum', model='', simulated=True)"
    )
    seen = []
    for write in count(1):
        env = os.environ | killed_at_write(tmp_path, write, armed=tmp_path, then=passing)
        done = breathprint(
            "model", "install", "--state", state.path, tmp_path / "new.bundle", status=None, env=env
        )
        seen.append(installed(state))
        if done.returncode == 0:
            break
        put(state, old)
    assert {tuple(files) for files in seen} == {(old, None), (old, old), (new, old)}
    assert len(list(state.models.iterdir())) == 2


def test_a_simulated_model_never_runs_on_a_real_sensor(state):
    real = variant("real", simulated=False)
    for previous, expected in ((None, None), (real, decode_bundle(real).id)):
        put(state, variant("simulated"), previous)
        active = ActiveModels(state, Config(), given={}, defaults={})
        (failure,) = active.refresh()
        model = active.in_use["spectrum"]
        assert (failure.code, model and model.bundle.id) == ("simulated", expected)
    with Store(state) as store:
        store.append(DaemonStarted(version="0.2.0", emulated=False, models={}))
    with pytest.raises(BundleError, match="never runs on a real sensor"):
        activate(state, variant("another"), source="test")


def test_a_model_whose_settings_the_device_does_not_allow_is_refused(state, tmp_path):
    good, too_bright = variant("good"), variant("bright", capture=CaptureSettings(laser_mw=90))
    (site := tmp_path / "site.toml").write_text("[laser]\nmax_power_mw = 50")
    put(state, good)
    with Store(state) as store:
        store.append(DaemonStarted(version="1", emulated=True, models={}, config=str(site)))
    with pytest.raises(BundleError, match=r"needs 90 mW, and laser\.max_power_mw allows 50"):
        activate(state, too_bright, source="test")
    put(state, too_bright, good)  # as if the limit had been lowered since
    active = ActiveModels(state, load_config(site, emulate=True), given={}, defaults={})
    assert [(failure.code, failure.using) for failure in active.refresh()] == [
        ("model_settings", decode_bundle(good).id)
    ]


def test_an_enrolled_device_takes_no_unsigned_model(state, breathprint):
    state.fleet.mkdir(parents=True)
    state.enrolment.touch()
    assert (
        "enrolled"
        in breathprint("model", "install", "--state", state.path, demo_bundle("filter"), status=2).stderr
    )
    assert not state.models.exists()
