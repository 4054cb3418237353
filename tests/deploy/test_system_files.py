import json
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).parents[2]
DEPLOY = CHECKOUT / "deploy"
UNIT = (DEPLOY / "system/breathprint.service").read_text()


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return subprocess.run([program, *arguments], capture_output=True, text=True)


@pytest.fixture
def unit(tmp_path):
    """With its commands where this environment has them."""
    path = tmp_path / "breathprint.service"
    path.write_text(UNIT.replace("/opt/breathprint/current/bin", str(Path(sys.executable).parent)))
    return path


def test_systemd_accepts_the_unit_without_a_warning(unit):
    done = run("systemd-analyze", "verify", unit)
    assert (done.returncode, "breathprint" in done.stdout + done.stderr) == (0, False), done.stderr


def test_systemd_rates_the_unit_as_hardened(unit):
    done = run("systemd-analyze", "security", "--offline=true", "--threshold=35", unit)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_unit_s_commands_exist_with_those_options(breathprint):
    commands = dict(re.findall(r"^(Exec\w+)=\S+ (.*)", UNIT, re.MULTILINE))
    assert commands["ExecStopPost"].startswith("laser-off")
    for command in commands.values():
        breathprint(*command.split(), "--help")


def test_the_scripts_pass_shellcheck():
    done = run("shellcheck", *DEPLOY.glob("*.sh"), *CHECKOUT.glob("tests/*/*.sh"))
    assert done.returncode == 0, done.stdout


def test_polkit_lets_the_service_power_off_and_nothing_else():
    harness = """
        const polkit = {Result: {YES: "yes"}, addRule: rule => console.log(JSON.stringify(
            [["breathprint", "power-off"], ["breathprint", "reboot"], ["guest", "power-off"]].map(
                ([user, id]) => rule({id: "org.freedesktop.login1." + id}, {user}))))};
    """
    done = run("node", "-e", harness + (DEPLOY / "system/50-breathprint.rules").read_text())
    assert json.loads(done.stdout) == ["yes", None, None]


def test_the_pins_cover_the_dependencies_exactly():
    """The installer resolves nothing, so a dependency that is not pinned would be missing on a device."""
    base, drivers = (DEPLOY / "requirements.txt").read_text().split("# The makers' drivers")
    pins, driver_pins = (dict(re.findall(r"^(\S+)==(\S+)", part, re.MULTILINE)) for part in (base, drivers))
    from_apt = {"numpy": "2.2.4", "pillow": "11.1.0"}
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    direct = [Requirement(line) for line in project["dependencies"]]
    for each in direct:
        assert (pins | from_apt)[canonicalize_name(each.name)] in each.specifier
    for extra in ("wasatch", "ocean", "sensirion"):
        for each in map(Requirement, project["optional-dependencies"][extra]):
            assert driver_pins[canonicalize_name(each.name)] in each.specifier
    needed, pending = set(), list(direct)
    while pending:
        each = pending.pop()
        applies = not each.marker or each.marker.evaluate({"extra": "", "python_version": "3.13"})
        if applies and canonicalize_name(each.name) not in needed:
            needed.add(canonicalize_name(each.name))
            pending += map(Requirement, requires(each.name) or [])
    assert needed - from_apt.keys() == pins.keys()
