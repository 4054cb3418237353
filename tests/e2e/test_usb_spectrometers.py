"""A running daemon with each USB spectrometer, chosen by its one setting. The hardware is emulated."""

import pytest

from device.errors import DeviceError
from tests.device.running import SPECTRUM_ONLY, RunningDaemon, in_background, json_lines, wait_for

pytestmark = pytest.mark.parametrize("model", ["wasatch", "ocean"])


def settings(model, more=""):
    return f'{SPECTRUM_ONLY}[spectrometer]\nmodel = "{model}"\n{more}'


@pytest.fixture(scope="module")
def sera(real_data, tmp_path_factory, lab, breathprint):
    """A model, a spectrum from each of ten subjects that it never saw, and what `analyze` says of them."""
    folder = tmp_path_factory.mktemp("sera")
    header, *rows = (real_data / "cohorts/serum_covid.csv").read_text().splitlines(keepends=True)
    by_subject = {row.partition(",")[0]: row for row in rows}
    unseen = sorted(by_subject)[:: len(by_subject) // 10][:10]
    (folder / "unseen.csv").write_text(header + "".join(by_subject[subject] for subject in unseen))
    (folder / "seen.csv").write_text(header + "".join(r for r in rows if r.partition(",")[0] not in unseen))
    bundle = folder / "serum.bundle"
    lab("train", folder / "seen.csv", "--out", bundle)
    analyzed = json_lines(breathprint("analyze", "--model", bundle, "--json", folder / "unseen.csv"))
    return bundle, folder / "unseen.csv", analyzed


def test_real_spectra_reach_the_display_with_the_findings_of_analyze(sera, tmp_path, model):
    bundle, unseen, analyzed = sera
    assert {"positive", "negative"} <= {direct["finding"] for direct in analyzed}
    options = ("--model", bundle, "--sample", unseen)
    with RunningDaemon(tmp_path / "state", *options, config=settings(model)) as daemon:
        for number, direct in enumerate(analyzed):
            record = daemon.test("spectrum", subject=f"T{number}")
            for field in ("outcome", "finding", "label", "code"):
                assert record[field] == direct[field]
            assert record["probabilities"] == pytest.approx(direct["probabilities"], abs=0.01)
            assert record["capture"]["instrument"]["model"].startswith(model)
            shown = " ".join(daemon.ask("screen")["text"]).lower()
            assert f"t{number}" in shown
            assert (record["finding"] or record["code"]) in shown


def test_unplugging_and_hanging_end_with_the_laser_off_and_no_label(tmp_path, model):
    unplugged = {"wasatch": "laser_missing", "ocean": "spectrometer_missing"}[model]
    with RunningDaemon(tmp_path / "state", config=settings(model, "integration_ms = 150")) as daemon:
        for fault, code in [
            ("unplug", unplugged),
            ("silent", "spectrometer_timeout"),
            ("lid_opens", "lid_open"),
        ]:
            wait_for(lambda: daemon.ask("status")["ready"], "the parts to work")
            before = len(daemon.laser())
            daemon.ask("inject", fault=fault)
            record = daemon.test("spectrum")
            assert (record["code"], record["finding"], record["label"]) == (code, None, None)
            light = [is_on for _, is_on in daemon.laser()[before:]]
            assert (any(light), light[-1]) == (True, False)
        test = in_background(daemon.test, "spectrum")
        wait_for(lambda: daemon.laser()[-1][1], "the laser")
        for child in daemon.processes()[1:]:
            child.suspend()  # as a driver that hangs in C
        assert (test.result()["code"], daemon.laser()[-1][1]) == ("spectrometer_timeout", False)
        assert daemon.test("spectrum")["probabilities"]


def test_after_a_kill_in_an_exposure_the_stop_hook_turns_the_laser_off(tmp_path, breathprint, model):
    with RunningDaemon(tmp_path / "state", config=settings(model, "integration_ms = 700")) as daemon:
        test = in_background(daemon.test, "spectrum")
        wait_for(lambda: daemon.laser()[-1][1], "the laser")
        daemon.kill()
        with pytest.raises(DeviceError):
            test.result()
    before = len(daemon.laser())
    breathprint("laser-off", "--emulate", "--state", daemon.state.path, "--config", tmp_path / "state.toml")
    assert [is_on for _, is_on in daemon.laser()[before : before + 2]] == [True, False]
    assert daemon.records() == []
