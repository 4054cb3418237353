"""The installer, on a device that release 0.2.0 set up and used."""

import json

import pytest

from tests.releases.stored import PRINTED, unpack
from tests.releases.test_opening import assert_holds
from tests.system.analyzer import HOME, STATE
from tests.system.images import make_image, make_released_kit, run

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return make_image(make_released_kit(*map(tmp_path_factory.mktemp, ("checkout", "old-kit"))), "released")


def test_the_installer_upgrades_release_0_2_0_with_its_data_whole(analyzer, kit, tmp_path):
    stick = tmp_path / "stick"
    run("cp", "-R", kit, unpack(tmp_path) / "stick/kit")
    run("tar", "-c", "-C", tmp_path / "north", "-f", stick / "state.tar", ".")
    analyzer.stick.write(stick)
    analyzer.machine.power_on()
    analyzer.shell("systemctl stop breathprint")
    place = analyzer.machine.plug_in(analyzer.stick)
    analyzer.shell(f"cp -R {place}/kit /root/; rm -rf {STATE}; mkdir -m 700 {STATE}")
    analyzer.shell(f"tar -x -C {STATE} -f {place}/state.tar && chown -R breathprint: {STATE}")
    analyzer.machine.pull_out()
    analyzer.shell("systemctl start breathprint")
    analyzer.shell(f"sha256sum /etc/breathprint/* {STATE}/models/* {STATE}/samples/*/* >/tmp/kept")

    assert "now takes software from fleet" in analyzer.shell("bash /root/kit/install.sh")
    assert analyzer.status()["enrolled"] and analyzer.is_true(f"test -d {HOME}/current/wheels")
    before = PRINTED["breathprint results --json --state north"].splitlines()
    assert_holds(analyzer.command("results"), list(map(json.loads, before)))
    assert analyzer.command("verify")[0]["intact"]
    analyzer.shell("sha256sum --check --quiet /tmp/kept")
    assert analyzer.is_true("systemctl is-active breathprint-update.path")
