"""Software releases, from `fleet publish` to the switch. tests/system runs the same under systemd."""

import itertools
import json
import os
import shutil
import subprocess
import venv
import zipfile

import pytest

from device.cli import main as device_main
from device.updates import notices
from device.updates.software import build, installation
from device.updates.software.installation import Installation
from device.updates.software.staging import Staging
from device.updates.software.updater import Updater
from models.protocol.enrolment import read_enrolment
from models.protocol.packets import CHUNK_BYTES
from tests.fleet.programme import Programme, run

REAL_PIP = build._pip


def write_wheel(folder, project, version, members):
    about = f"{project}-{version}.dist-info"
    members = members | {
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
        f"{about}/RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{project}-{version}-py3-none-any.whl", "w") as wheel:
        for name, content in members.items():
            wheel.writestr(zipfile.ZipInfo(name), content)


class StandInServices:
    """systemd's part. Versions in `fail_trial` and `fail_start` do so."""

    def __init__(self, installed):
        self.installed, self.running, self.stops = installed, True, 0
        self.fail_trial, self.fail_start = set(), set()
        self.while_waiting = lambda: None

    def stop_between_tests(self, give_up):
        self.while_waiting()
        if give_up():
            return False
        self.stop()
        return True

    def stop(self):
        self.running, self.stops = False, self.stops + 1

    def start(self):
        self.running = self._version(self.installed.current) not in self.fail_start
        return self.running

    def try_next(self):
        assert not self.running
        return "it does not start" if self._version(self.installed.next) in self.fail_trial else None

    def _version(self, link):
        return str(self.installed.software(link).version)


class Site:
    """A device that the installer has set up with version 1.0, in a fleet."""

    def __init__(self, programme, home):
        self.programme, self.device, self.installed = programme, programme.enrol(), Installation(home)
        self.services = StandInServices(self.installed)
        shutil.copytree(self.kit("1.0") / "wheels", home / "release.first/wheels")
        (home / "release.first/lib").mkdir()
        self.installed.current.symlink_to("release.first")
        run(device_main, "software", "trust", self.device.file)

    def kit(self, version, library="1.0", size=10):
        kit = self.programme.folder / f"kit-{version}"
        if not kit.exists():
            (kit / "wheels").mkdir(parents=True)
            (kit / "requirements.txt").write_text(f"library=={library}\n" if library else "\n")
            own = {"device/updates/software/updater.py": "", "standin.py": f"print('{version}')"}
            write_wheel(kit / "wheels", "breathprint", version, own)
            if library:
                write_wheel(kit / "wheels", "library", library, {"library.py": "#" * size})
        return kit

    def publish(self, version, *options, **kit):
        return self.programme.json("publish", self.kit(version, **kit), *options)

    def fetch(self, **options):
        self.programme.visit()
        return self.device.sync(self.programme.stick, **options)

    def update(self):
        failure = Updater(self.installed, self.device.state, self.services).run()
        assert not (self.installed.unfinished.exists() or Staging(self.device.state).ready.exists())
        return failure

    def take(self):
        self.fetch()
        return self.update()

    @property
    def version(self):
        return str(self.installed.software(self.installed.current).version)


@pytest.fixture
def site(programme, tmp_path, monkeypatch):
    monkeypatch.setattr(installation, "HOME", tmp_path / "opt")
    monkeypatch.setattr(notices, "FOLDER", tmp_path / "notices")
    monkeypatch.setattr(build, "_pip", lambda *_: None)
    monkeypatch.setattr(os, "sync", lambda: None)
    return Site(programme, tmp_path / "opt")


def counting(sizes, fail_after=None):
    """Middleware that notes the size of each answer, and breaks the connection once."""

    def wrap(app):
        def serve(environ, start):
            if sum(size > CHUNK_BYTES for size in sizes) == fail_after and 0 not in sizes:
                sizes.append(0)
                start("503 Service Unavailable", [])
                return []
            body = b"".join(app(environ, start))
            sizes.append(len(body))
            return [body]

        return serve

    return wrap


def test_wheels_are_installed_and_removed_and_the_release_before_is_untouched(site, monkeypatch):
    monkeypatch.setattr(build, "_pip", REAL_PIP)
    first = site.installed.current.resolve()
    venv.create(first, system_site_packages=True, symlinks=True)
    REAL_PIP(first, "install", "--no-index", *first.glob("wheels/*"))
    site.publish("1.1", library=None)
    assert site.fetch()["software"] == "1.1"
    assert site.update() is None

    def imports(link):
        code = "import standin, importlib.util; print(bool(importlib.util.find_spec('library')))"
        return subprocess.check_output([link / "bin/python", "-Ic", code], text=True).split()

    assert imports(site.installed.current) == ["1.1", "False"]
    assert imports(site.installed.previous) == ["1.0", "True"]
    assert site.services.running


def test_only_changed_wheels_travel_and_a_broken_download_resumes(site, programme):
    site.publish("1.1", library="2.0", size=3 * CHUNK_BYTES)
    sizes = []
    with programme.serving(counting(sizes, fail_after=2)) as url:
        assert "did not arrive whole" in site.device.sync(url, status=1)["problems"][0]
        assert site.device.sync(url)["software"] == "1.1"
        assert sum(sizes) < 3.1 * CHUNK_BYTES
        site.update()
        site.publish("1.2", library="2.0", size=3 * CHUNK_BYTES)
        sizes[:] = [0]
        assert site.device.sync(url)["software"] == "1.2"
        assert sum(sizes) < 50_000
        site.update()
        assert site.device.sync(url)["software"] is None
    assert (site.version, len(list(site.installed.home.glob("release.*")))) == ("1.2", 2)
    assert not Staging(site.device.state).ready.exists()


def test_groups_withdrawals_and_older_kits(site, programme):
    programme.enrol("Pilot", "--group", "pilot")
    site.publish("1.2", "--group", "pilot")
    site.publish("0.9")
    site.take()
    assert site.version == "1.0"  # neither another group's, nor an older one
    programme.do("group", "Clinic", "--to", "pilot")
    site.publish("1.1")
    site.take()
    assert site.version == "1.2"
    assert "older than the published 1.1" in programme.do("publish", site.kit("1.0"), status=2).stderr
    for withdrawn, expected in (("1.2", "1.1"), ("1.1", "0.9"), ("0.9", "0.9")):
        programme.do("withdraw", withdrawn)
        assert (site.take(), site.version) == (None, expected)


def test_withdrawing_the_only_release_brings_back_what_was_installed(site, programme):
    site.publish("1.1")
    site.take()
    programme.do("withdraw", "1.1")
    assert (site.take(), site.version) == (None, "1.0")


def test_a_release_that_is_withdrawn_while_a_test_runs_is_never_installed(site, programme):
    site.publish("1.1")
    site.fetch()
    site.services.while_waiting = lambda: (programme.do("withdraw", "1.1"), site.fetch())
    Updater(site.installed, site.device.state, site.services).run()
    assert (site.update(), site.version, site.services.stops) == (None, "1.0", 0)


def test_the_daemon_runs_again_after_the_step_was_killed_with_nothing_left_to_install(site):
    site.fetch()
    site.services.stop()
    site.installed.unfinished.touch()
    assert (site.update(), site.services.running) == (None, True)


def test_publish_names_the_devices_that_run_a_higher_version(site, programme):
    programme.gather(site.device)
    assert [site.publish(version, "--dry-run")["newer"] for version in ("0.1", "99")] == [["Clinic"], []]


@pytest.mark.parametrize("stage", ["fail_trial", "fail_start"])
def test_a_failed_release_is_rolled_back_reported_and_not_tried_again(site, programme, stage):
    getattr(site.services, stage).add("1.1")
    site.publish("1.1")
    assert site.take().code == "rolled_back"
    assert (site.version, site.services.running) == ("1.0", True)
    assert [notice.code for notice in notices.read_notices()] == ["update_failed"]
    stops = site.services.stops
    programme.do("renew")
    site.take()
    programme.gather(site.device)
    failed = programme.device()["failed_updates"]
    assert (site.services.stops, failed["count"]) == (stops, 1)
    assert "software 1.1 failed, and the device runs 1.0" in failed["message"]

    getattr(site.services, stage).clear()
    site.publish("1.1")
    assert (site.take(), site.version, notices.read_notices()) == (None, "1.1", [])


def change_a_wheel(site, folder):
    (wheel,) = folder.glob("wheels/*")
    wheel.write_bytes(wheel.read_bytes().replace(b"print('1.1')", b"print('6.6')"))


def change_the_list(site, folder):
    (listed,) = folder.glob("targets/*")
    listed.write_bytes(listed.read_bytes().replace(b"library", b"libraby"))


def put_a_pipe(site, folder):
    (wheel,) = folder.glob("wheels/*")
    wheel.unlink()
    os.mkfifo(wheel)


def remove_the_signatures(site, folder):
    for path in folder.glob("metadata/*"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"signatures": []}))


def replay_after_a_withdrawal(site, folder):
    kept = shutil.copytree(folder, site.programme.folder / "kept")
    site.programme.do("withdraw", "1.1")
    site.take()
    shutil.copytree(kept, folder, dirs_exist_ok=True)


def replay_after_new_keys(site, folder):
    kept = shutil.copytree(folder, site.programme.folder / "kept")
    site.programme.do("withdraw", "1.1")
    site.programme.do("rotate")
    assert site.take() is None
    shutil.copytree(kept, folder, dirs_exist_ok=True)


def bring_another_fleets(site, folder):
    other = Programme(site.programme.folder / "other")
    other.enrol()
    other.do("publish", site.kit("1.1"))
    shutil.copytree(other.path / "repository", folder, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("harm", "code"),
    [
        (change_a_wheel, "changed"),
        (change_the_list, "changed"),
        (put_a_pipe, "incomplete"),
        (remove_the_signatures, "not_signed"),
        (replay_after_a_withdrawal, "older"),
        (replay_after_new_keys, "not_signed"),
        (bring_another_fleets, "not_signed"),
    ],
)
def test_the_privileged_step_believes_nothing_that_was_staged(site, harm, code):
    site.publish("1.1")
    site.fetch()
    harm(site, Staging(site.device.state).folder)
    assert (site.update().code, site.version, site.services.stops) == (code, "1.0", 0)
    assert len(list(site.installed.home.glob("release.*"))) == 1


def test_a_device_that_joins_another_fleet_takes_no_software_from_it_until_root_agrees(site):
    other = Programme(site.programme.folder / "other")
    file = other.enrol().file
    site.device.do("enrol", file, "--replace")
    site.programme = other
    site.publish("1.1")
    assert "software trust" in site.fetch(status=1)["problems"][0]
    site.installed.trust(read_enrolment(file), may_go_back=False)
    assert (site.take(), site.version) == (None, "1.1")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("fail_start", "expected"), [(set(), "1.1"), ({"1.1"}, "1.0")])
def test_a_kill_at_each_write_is_made_good_at_the_next_start(site, tmp_path, fail_start, expected):
    site.services.fail_start = fail_start
    site.publish("1.1")
    site.fetch()
    home, ready, seen = site.installed.home, Staging(site.device.state).ready, set()
    kept = shutil.copytree(home, tmp_path / "kept", symlinks=True)
    for write in itertools.count():
        if not os.fork():
            writes = itertools.count(-write)
            os.fsync = lambda _, writes=writes: next(writes) or os._exit(9)
            try:
                site.update()
            finally:
                os._exit(0)
        if not os.wait()[1]:
            break
        seen.add(site.version)
        assert site.installed.unfinished.exists() or ready.exists()  # either starts the step again
        site.update()
        assert (site.version, site.services.running) == (expected, True)
        shutil.rmtree(home)
        shutil.copytree(kept, home, symlinks=True)
        ready.touch()
    assert seen == {"1.0", "1.1"}


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda wheel: wheel.unlink(), "0 wheels of library"),
        (lambda wheel: wheel.write_bytes(wheel.read_bytes()[:-30]), "not a whole wheel"),
        (lambda wheel: write_wheel(wheel.parent, "library", "0.1", {}), "2 wheels of library"),
        (lambda wheel: write_wheel(wheel.parent, "breathprint", "0.2.0", {}), "before software updates"),
        (lambda wheel: shutil.rmtree(wheel.parent), "not a kit"),
    ],
)
def test_a_bad_kit_is_not_published(site, programme, harm, cause):
    harm(next(site.kit("1.1").glob("wheels/library*")))
    assert cause in programme.do("publish", site.kit("1.1"), status=2).stderr
