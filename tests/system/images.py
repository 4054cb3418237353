"""The kits and disk images that the system test uses. Images are kept in the user's cache, by what is in them."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.releases.released import check_out

HERE = Path(__file__).parent
DEPLOY = HERE.parents[1] / "deploy"
_UNITS = "/etc/systemd/system"
_DROP_INS = [f"/usr/lib/systemd/system/{unit}.service.d" for unit in ("breathprint", "breathprint-trial")]
_BOARD_FILES = {
    "/usr/local/lib/board.py": "board.py",
    "/usr/local/lib/python3.13/dist-packages/spidev.py": "spidev.py",
    f"{_UNITS}/board.service": "board.service",
    **{f"{folder}/pi.conf": "pi.conf" for folder in _DROP_INS},
}


def run(*command, **options):
    env = os.environ | {"PYTHON": sys.executable, "MACHINE": "x86_64"}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def stock_folder():
    return Path(run(HERE / "debian.sh").strip())


def make_kit(kit):
    run(DEPLOY / "make-kit.sh", kit)
    return kit


def make_image(kit, name="made"):
    """By the script that users run."""
    stock, digest = stock_folder(), hashlib.sha256()
    for path in (DEPLOY / "make-image.sh", *sorted(path for path in kit.rglob("*") if path.is_file())):
        digest.update(path.read_bytes())
    image = stock / f"{name}-{digest.hexdigest()[:12]}.img"
    if not image.exists():
        for earlier in stock.glob(f"{name}-*.img"):
            earlier.unlink()
        run(DEPLOY / "make-image.sh", stock / "stock.img", kit, image)
    return image


def make_released_kit(checkout, kit):
    """Release 0.2.0's kit for x86. Its installer loses the two steps that need a running Pi."""
    check_out(checkout)
    script = checkout / "deploy/make-kit.sh"
    script.write_text(script.read_text().replace("aarch64", "x86_64"))
    run(script, kit)
    installer = (kit / "install.sh").read_text().replace("|| start_service", "|| true")
    packages = "{ apt-get update && apt-get install -y --no-install-recommends polkitd python3-venv; }"
    (kit / "install.sh").write_text(installer.replace("|| prepare_system", f"|| {packages}"))
    return kit


def changed_kit(kit, out, version, appended=None):
    """A copy with another version, and with text appended to some of Breathprint's files."""
    shutil.copytree(kit, out, copy_function=os.link)
    (wheel,) = out.glob("wheels/breathprint-*.whl")
    old, unused = wheel.name.split("-")[1], dict(appended or {})
    with (
        zipfile.ZipFile(wheel) as source,
        zipfile.ZipFile(wheel.with_name(wheel.name.replace(old, version)), "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        for name in source.namelist():
            data = source.read(name) + unused.pop(name, "").encode()
            if name.endswith(("/METADATA", "/RECORD")):
                data = data.replace(f"Version: {old}".encode(), f"Version: {version}".encode())
                data = data.replace(f"breathprint-{old}".encode(), f"breathprint-{version}".encode())
            copy.writestr(name.replace(f"breathprint-{old}", f"breathprint-{version}"), data)
    assert not unused
    wheel.unlink()
    return out


class Card:
    """A copy of an image, with the board's stand-ins added."""

    def __init__(self, image, path):
        self.path = path
        run("cp", "--sparse=always", image, path)
        partitions = json.loads(run("sfdisk", "--json", path))["partitiontable"]["partitions"]
        boot_at, root_at = (partition["start"] * 512 for partition in partitions)
        self._boot, self._root = f"{path}@@{boot_at}", f"{path}?offset={root_at}"
        commands = [f"mkdir {folder}" for folder in _DROP_INS]
        for target, name in _BOARD_FILES.items():
            commands += [f"cd {Path(target).parent}", f"write {name} {Path(target).name}"]
        commands.append(f"symlink {_UNITS}/multi-user.target.wants/board.service ../board.service")
        run("debugfs", "-w", "-f", "-", self._root, input="\n".join(commands), cwd=HERE / "guest")

    def drop(self, *files):
        """As a person would, with the card in their own computer."""
        run("mcopy", "-o", "-i", self._boot, *files, "::")

    def read(self, path):
        return run("debugfs", "-R", f"cat {path}", self._root)


class Stick:
    """A USB stick's image. The host's side of a FAT one goes through mtools."""

    def __init__(self, path, kind="vfat"):
        self.path, self.kind = path, kind
        self.format()

    def format(self):
        self.path.unlink(missing_ok=True)
        run("truncate", "-s", "128M", self.path)
        run(f"mkfs.{self.kind}", self.path)

    def write(self, folder):
        self.format()
        run("mcopy", "-s", "-i", self.path, *folder.iterdir(), "::")

    def read(self, folder):
        shutil.rmtree(folder)
        folder.mkdir()
        if run("mdir", "-b", "-i", self.path, "::"):
            run("mcopy", "-s", "-i", self.path, "::*", folder)
