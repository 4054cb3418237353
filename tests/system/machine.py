"""A 512 MB virtual machine with a GPIO header, USB ports and a serial port. Its network reaches one test server."""

import json
import socket
import subprocess
import time
from base64 import b64decode, b64encode
from contextlib import ExitStack, suppress

from tests.system.images import stock_folder

DEADLINE_S = 900
SERVER = "10.0.2.100:8735"  # as the guest sees it
# Each instruction is emulated, so what has no bearing on Breathprint is left out of the start.
_UNUSED_UNITS = """apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service
fstrim.timer getty.target ldconfig.service systemd-binfmt.service systemd-journal-catalog-update.service
dev-hugepages.mount dev-mqueue.mount sys-fs-fuse-connections.mount sys-kernel-debug.mount sys-kernel-tracing.mount
modprobe@drm.service modprobe@fuse.service modprobe@efi_pstore.service""".split()  # noqa: SIM905
_KERNEL_OPTIONS = " ".join(
    [
        "root=/dev/vda2 console=ttyS0 quiet mitigations=off nokaslr cryptomgr.notests init_on_alloc=0 audit=0",
        "norandmaps no_timer_check tsc=reliable lsm=capability initcall_blacklist=tracer_init_tracefs,trace_eval_init",
        "modprobe.blacklist=ata_piix,ata_generic,floppy,pcspkr,psmouse,i2c_piix4,joydev,ppdev,parport_pc,button",
        "systemd.getty_auto=no systemd.ssh_auto=no systemd.show_status=no",
        *(f"systemd.mask={unit}" for unit in _UNUSED_UNITS),
    ]
)
_KEYS = {"-": ["minus"], "(": ["shift", "9"], ")": ["shift", "0"], "\n": ["ret"]}


def wait_for(condition, what, pause_s=1.0):
    deadline = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause_s)
    return value


class Machine:
    def __init__(self, card, folder, spectrometer_port, laser_port, server_port):
        self.card, self._folder, stock = card, folder, stock_folder()
        self._running = ExitStack()
        self._command = [
            *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "512"),
            *("-nodefaults", "-display", "none", "-no-reboot", "-kernel", stock / "vmlinuz"),
            *("-initrd", stock / "initrd", "-append", _KERNEL_OPTIONS),
            # What the guest has written outlives the kill of qemu anyway, so nothing need be flushed.
            *("-drive", f"file={card.path},format=raw,if=virtio,cache=unsafe"),
            *("-qmp", "unix:qmp,server=on,wait=off", "-serial", "file:console.txt"),
            *("-chardev", "socket,id=test,path=board,server=on,wait=off", "-device", "virtio-serial"),
            *("-device", "virtserialport,chardev=test,name=test", "-device", "virtio-rng"),
            *("-chardev", f"serial,id=laser,path={laser_port}", "-serial", "chardev:laser"),
            *("-device", "qemu-xhci", "-device", "usb-kbd,serial=1"),
            *("-chardev", f"serial,id=spectrometer,path={spectrometer_port}"),
            *(
                "-device",
                "usb-serial,chardev=spectrometer,always-plugged=on",
                "-device",
                "virtio-net,netdev=net",
            ),
            *(
                "-netdev",
                f"user,id=net,restrict=on,guestfwd=tcp:{SERVER}-cmd:socat - TCP:127.0.0.1:{server_port}",
            ),
        ]

    def power_on(self):
        """Returns when the board answers, which is before the daemon does."""
        self.process = subprocess.Popen(self._command, cwd=self._folder, stdin=subprocess.DEVNULL)
        self._running.callback(self.process.wait)
        self._running.callback(self.process.kill)
        self._board, self._monitor = self._connect("board"), self._connect("qmp")
        self._monitor.readline()
        self._tell_qemu("qmp_capabilities")
        assert self._board.readline(), (self._folder / "console.txt").read_text()

    def cut_power(self):
        """Whatever the guest had not written to its disk is lost."""
        with suppress(BrokenPipeError):
            self._running.close()

    def call(self, name, *arguments):
        """A function of guest/board.py."""
        self._board.write(json.dumps([name, *arguments]) + "\n")
        self._board.flush()
        return json.loads(self._board.readline())

    def shell(self, command):
        status, output = self.call("shell", command)
        assert status == 0, f"{command}\n{output}"
        return output.strip()

    def copy_in(self, folder, place):
        self.shell(f"mkdir -p {place}")
        for path in folder.iterdir():
            self.shell(f"echo {b64encode(path.read_bytes()).decode()} | base64 -d >{place}/{path.name}")

    def copy_out(self, place, folder):
        archive = b64decode(self.shell(f"tar -c -C {place} . | base64"))
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)

    def connect_network(self):
        self.shell(
            "n=$(ls /sys/class/net | grep ^e); ip link set $n up && ip address replace 10.0.2.15/24 dev $n"
        )

    def type(self, text):
        for letter in text:
            keys = _KEYS.get(letter) or ["shift"] * letter.isupper() + [letter.lower()]
            self._tell_qemu(
                "send-key", keys=[{"type": "qcode", "data": key} for key in keys], **{"hold-time": 20}
            )
            time.sleep(0.1)

    def plug_in(self, stick):
        """Returns where udev has mounted it."""
        file = {"driver": "file", "filename": str(stick.path)}
        self._tell_qemu("blockdev-add", driver="raw", file=file, **{"node-name": "stick"})
        self._tell_qemu("device_add", driver="usb-storage", id="stick", drive="stick", removable=True)
        return wait_for(self._stick_folder, "the stick to be mounted")

    def pull_out(self):
        self._tell_qemu("device_del", id="stick")
        wait_for(lambda: not self._stick_folder(), "the stick to go")
        self._tell_qemu("blockdev-del", **{"node-name": "stick"})

    def _stick_folder(self):
        places = [line.split()[1] for line in self.call("read", "/proc/mounts").splitlines()]
        return next((place for place in places if place.startswith("/media/breathprint/")), None)

    def _connect(self, name):
        connection = self._running.enter_context(socket.socket(socket.AF_UNIX))
        wait_for(
            lambda: self.process.poll() or not connection.connect_ex(str(self._folder / name)), name, 0.05
        )
        connection.settimeout(DEADLINE_S)
        return self._running.enter_context(connection.makefile("rw"))

    def _tell_qemu(self, command, **arguments):
        self._monitor.write(json.dumps({"execute": command, "arguments": arguments}) + "\n")
        self._monitor.flush()
        while "event" in (answer := json.loads(self._monitor.readline())):
            pass
        assert "return" in answer, answer
