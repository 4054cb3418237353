"""The process in which sensor drivers run. `hw.isolation` starts it, and kills it when a call overruns."""

import fcntl
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from hw.faults import Fault
from hw.serial_line import Line
from hw.settings import CameraSettings, SpectrometerSettings
from hw.spectrometers.btc100 import Btc100
from hw.spectrometers.interface import BAUDS, Description, Scans, Spectrometer
from hw.spectrometers.qepro import QEPro

if TYPE_CHECKING:
    from hw.camera import Still


class Sensors:
    """The calls that the parent can make. Sensors are opened for each test, so a replug needs no recovery."""

    _spectrometer: Spectrometer

    def open_spectrometer(self, settings: SpectrometerSettings) -> Description:
        line = Line(settings.port, BAUDS[0], missing="spectrometer_missing", silent="spectrometer_timeout")
        self._spectrometer = (QEPro if settings.model == "qepro" else Btc100)(line, settings)
        return self._spectrometer.description

    def scan(self, acquisitions: int) -> Scans:
        return self._spectrometer.scan(acquisitions)

    def close_spectrometer(self) -> None:
        self._spectrometer.close()

    def photograph(self, settings: CameraSettings, open_camera: Callable[[], Any]) -> "Still":
        from hw.camera import photograph

        return photograph(settings, open_camera)


def _die_with_parent() -> None:
    """The kernel sends SIGIO when the parent's end of standard input closes. That ends even a hung C call."""
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)


def serve(parent: Connection) -> None:
    sensors = Sensors()
    parent.send(None)  # ready
    while True:
        name, arguments = parent.recv()
        try:
            parent.send(getattr(sensors, name)(*arguments))
        except Fault as fault:
            parent.send(fault)
        del arguments  # an emulated camera's scene is megabytes


if __name__ == "__main__":
    _die_with_parent()
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
