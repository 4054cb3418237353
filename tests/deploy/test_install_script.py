"""The installer, into a temporary root. A tiny wheel stands in for the application and its dependencies."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"
pytestmark = pytest.mark.skipif(not shutil.which("systemd-sysusers"), reason="systemd is not installed")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "a root").mkdir()
    return tmp_path / "a root"


@pytest.fixture
def install(tmp_path, root, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    kit = shutil.copytree(DEPLOY, tmp_path / "kit")
    (kit / "requirements.txt").write_text("")
    (kit / "wheels").mkdir()

    def install(version, doctor_status=0):
        about = f"breathprint-{version}.dist-info"
        members = {
            "device/__init__.py": f"def main():\n    print({version})\n    return {doctor_status}",
            "device/config.py": "import sys; sys.exit('misspelt' in open(sys.argv[1]).read())",
            f"{about}/METADATA": f"Metadata-Version: 2.1\nName: breathprint\nVersion: {version}",
            f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
            f"{about}/entry_points.txt": "[console_scripts]\nbreathprint = device:main",
            f"{about}/RECORD": "",
        }
        for earlier in kit.glob("wheels/*"):
            earlier.unlink()
        with zipfile.ZipFile(kit / f"wheels/breathprint-{version}-py3-none-any.whl", "w") as wheel:
            for name, content in members.items():
                wheel.writestr(name, content)
        command = ["bash", kit / "install.sh", "--root", root]
        return subprocess.run(
            command,
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHON": sys.executable},
        )

    return install


def installed_version(root):
    (release,) = (root / "opt/breathprint").glob("release.*")
    assert list(release.rglob("device/__pycache__/config.*.pyc")), "it is precompiled"
    return int(subprocess.check_output([root / "usr/local/bin/breathprint"]))


def test_it_installs_upgrades_and_keeps_what_works(install, root):
    done = install(1)
    assert done.returncode == 0, done.stderr
    assert installed_version(root) == 1
    assert (root / "etc/systemd/system/multi-user.target.wants/breathprint.service").is_symlink()
    assert (root / "etc/systemd/system/multi-user.target.wants/breathprint-update.path").is_symlink()
    assert (root / "etc/udev/rules.d/70-breathprint.rules").exists()
    assert (root / "etc/polkit-1/rules.d/50-breathprint.rules").exists()
    groups = [line.split(":") for line in (root / "etc/group").read_text().splitlines()]
    assert {"dialout", "gpio", "video"} <= {group[0] for group in groups if group[3] == "breathprint"}

    settings = root / "etc/breathprint/config.toml"
    settings.write_text("# the site's own")
    assert install(2).returncode == 0
    assert (installed_version(root), settings.read_text()) == (2, "# the site's own")

    assert "fails its checks" in install(3, doctor_status=1).stderr
    assert installed_version(root) == 2
    settings.write_text("misspelt")
    assert "cannot use this configuration" in install(4).stderr
    assert installed_version(root) == 2


def test_a_wrong_option_is_named():
    done = subprocess.run([DEPLOY / "install.sh", "--wheels", "absent"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "Error: --wheels needs a folder that exists\n")
