"""Files dropped on the boot partition. tests/system takes them in a real start."""

import getpass

import pytest

from device.state_folder import StateFolder
from device.updates import notices
from device.updates.boot_files import take_config, take_enrolment
from device.updates.software.installation import Installation
from models.protocol.enrolment import read_enrolment
from tests.fleet.programme import Programme
from training.fleet import keys


@pytest.fixture
def boot(tmp_path, monkeypatch):
    monkeypatch.setattr(notices, "FOLDER", tmp_path / "notices")
    (tmp_path / "boot").mkdir()
    (tmp_path / "boot/config.txt").write_text("dtparam=spi=on")
    return tmp_path / "boot"


def told():
    return " ".join(notice.message for notice in notices.read_notices())


@pytest.mark.parametrize("name", ["breathprint.toml", "CONFIG.TOML", "clinic.toml.txt"])
def test_a_configuration_is_taken_when_it_is_new_or_changed(boot, tmp_path, name):
    config = tmp_path / "config.toml"
    (boot / f"._{name}").write_bytes(b"\0\5\x16\7")
    (boot / name).write_bytes(b"\xef\xbb\xbfmin_free_mb = 1\r\n")
    take_config(boot, config)
    assert config.read_bytes() == (boot / name).read_bytes()
    config.write_text("# edited over a shell")
    take_config(boot, config)
    assert config.read_text() == "# edited over a shell"
    (boot / name).write_text("min_free_mb = 2")
    take_config(boot, config)
    assert (config.read_text(), told()) == ("min_free_mb = 2", "")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.toml": "[laser]\npowr_mw = 1"}, "a.toml: there is no setting 'laser.powr_mw'"),
        ({"a.toml": ""}, "a.toml: the file is empty"),
        ({"a.toml": "format = 1", "b.toml": "format = 1"}, "Keep only one of a.toml, b.toml"),
    ],
)
def test_a_bad_configuration_is_explained_and_the_old_one_stays(boot, tmp_path, files, cause):
    config = tmp_path / "config.toml"
    config.write_text("# the old one")
    for name, text in files.items():
        (boot / name).write_text(text)
    take_config(boot, config)
    assert told().startswith(cause) and config.read_text() == "# the old one"


def test_an_enrolment_is_taken_and_removed_but_never_replaces_another(boot, tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "_COST", {"opslimit": 1, "memlimit": 8192})
    programme, state, installed = Programme(tmp_path), StateFolder(tmp_path / "state"), Installation(tmp_path)
    for name, file in (("first", "any name.json"), ("second", "second.enrolment")):
        (boot / ".breathprint.spent").write_text("left by a power cut")
        programme.do("enrol", name, "--out", boot / file)
        take_enrolment(boot, state, installed, getpass.getuser())
    own = read_enrolment(state.enrolment)
    assert (own.name, installed.read_state().trust.device) == ("first", own.device)
    assert own.join_key not in (tmp_path / "updater.json").read_text()
    assert sorted(path.name for path in boot.iterdir()) == ["config.txt", "second.enrolment"]
    assert told() == "second.enrolment: this device is already enrolled as first"
