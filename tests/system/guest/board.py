"""Runs in the virtual machine. It makes the GPIO header, and does what the test asks through a virtio port."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

SIMULATOR = Path("/sys/kernel/config/gpio-sim/board")
PRESS_S = 0.15


def make_header():
    """As on a Pi 5 with a recent kernel, the header is neither chip 0 nor chip 4."""
    subprocess.run(["modprobe", "gpio-sim"], check=True)
    for number in range(7):
        bank = SIMULATOR / f"bank{number}"
        bank.mkdir(parents=True)
    (bank / "label").write_text("pinctrl-rp1")
    (bank / "num_lines").write_text("54")
    (SIMULATOR / "live").write_text("1")
    Path("/run/cpuinfo").write_text(Path("/proc/cpuinfo").read_text() + "Revision\t: d04170\n")
    subprocess.run(["udevadm", "wait", f"/dev/{(bank / 'chip_name').read_text().strip()}"], check=True)
    return Path("/sys/devices/platform/gpio-sim.0", (bank / "chip_name").read_text().strip())


def ground(pin, is_grounded):
    (header / f"sim_gpio{pin}/pull").write_text("pull-down" if is_grounded else "pull-up")


def press(pin):
    ground(pin, True)
    time.sleep(PRESS_S)
    ground(pin, False)
    time.sleep(PRESS_S)  # or debouncing would take the next press for a part of this one


def shell(command):
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def read(path):
    return Path(path).read_text() if Path(path).exists() else None


def ask(command):
    """The daemon's reply, or None if it is not there to give one."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(20)
            connection.connect("/var/lib/breathprint/control.sock")
            connection.sendall(json.dumps({"protocol": 1, "command": command}).encode() + b"\n")
            return json.loads(connection.makefile().readline()).get("reply")
    except (OSError, ValueError):
        return None


if __name__ == "__main__":
    header = make_header()
    subprocess.run(["systemd-notify", "--ready"], check=True)
    subprocess.run(["udevadm", "wait", "/dev/virtio-ports/test"], check=True)
    port = os.open("/dev/virtio-ports/test", os.O_RDWR)
    with os.fdopen(port, "rb") as requests, os.fdopen(os.dup(port), "wb") as replies:
        replies.write(b"null\n")
        replies.flush()
        for line in requests:
            name, *arguments = json.loads(line)
            replies.write(json.dumps(globals()[name](*arguments)).encode() + b"\n")
            replies.flush()
