"""The switch of the laser inside a Wasatch spectrometer. `hw.spectrometers.wasatch` sets its power and watchdog.

The maker's package must claim the instrument, and it lives in the sensor process, which may hang. These two
requests need no claim. So the guard can always end the light, and the sensor process never starts it.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hw.faults import Fault, importing
from hw.pins import Pins
from hw.settings import LaserSettings
from hw.usb_bus import only_one, usb_faults

VENDOR = 0x24AA
XS_PRODUCT = 0x4000
_OUT, _IN = 0x40, 0xC0
_SET_ENABLE = 0xBE
_IS_ENABLED = (0xE2, 0)  # request and value
_IS_FIRING = (0xFF, 0x0D)  # the maker says that an XS answers the other question unreliably
_RETRY_S = 0.05


def find_wasatch(missing: str) -> Any:
    """A pyusb device, on the library that the maker's package uses. Raises Fault."""
    import usb.backend.libusb0
    import usb.core

    if (backend := usb.backend.libusb0.get_backend()) is None:
        raise Fault("driver_missing", "libusb 0.1 is not installed")
    return only_one(usb.core.find(find_all=True, idVendor=VENDOR, backend=backend), "Wasatch", missing)


class WasatchLaser:
    def __init__(self, settings: LaserSettings, pins: Pins) -> None:
        self._talking = threading.Lock()

    def arm(self, power_mw: float) -> None:
        """The spectrometer's driver has done this."""

    def start(self) -> None:
        with self._connected() as device:
            _enable(device, True)

    def stop(self) -> None:
        with self._connected() as device:
            question = _IS_FIRING if device.idProduct == XS_PRODUCT else _IS_ENABLED
            # Told at least twice: during its warning delay, an XS that missed "off" also says that it is dark.
            _enable(device, False)
            for _ in range(4):
                _enable(device, False)
                if list(device.ctrl_transfer(_IN, *question, 0, 64)[:1]) == [0]:
                    return
                time.sleep(_RETRY_S)
        raise Fault("laser_error", "it did not confirm that it is off")

    def power_mw(self) -> None:
        """It has no power monitor."""

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        with importing("wasatch"):
            from usb.util import dispose_resources
        with self._talking, usb_faults(missing="laser_missing", silent="laser_missing"):
            device = find_wasatch("laser_missing")
            try:
                yield device
            finally:
                dispose_resources(device)


def _enable(device: Any, is_on: bool) -> None:
    device.ctrl_transfer(_OUT, _SET_ENABLE, int(is_on), 0, bytes(8 if device.idProduct == XS_PRODUCT else 0))
