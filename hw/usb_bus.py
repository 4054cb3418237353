"""What the USB instruments share: being found, and having their failures coded."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from hw.faults import Fault

T = TypeVar("T")
DEVICES = Path("/sys/bus/usb/devices")


def plugged_in() -> list[tuple[int, int]]:
    """The vendor and product of each USB device. It asks the kernel, so no instrument is disturbed."""
    found = []
    for path in sorted(DEVICES.glob("*/idVendor")):
        with suppress(OSError):  # unplugged meanwhile
            found.append((int(path.read_text(), 16), int(path.with_name("idProduct").read_text(), 16)))
    return found


def only_one(devices: Iterable[T], maker: str, missing: str = "spectrometer_missing") -> T:
    """Raises Fault rather than guess between two."""
    found = list(devices)
    if len(found) != 1:
        raise Fault(missing, f"{len(found) or 'no'} {maker} instruments are on USB, and one is needed")
    return found[0]


@contextmanager
def usb_faults(missing: str = "spectrometer_missing", silent: str = "spectrometer_timeout") -> Iterator[None]:
    """`missing` and `silent` are the fault codes for an instrument that is gone and for a late reply."""
    from usb.core import NoBackendError

    try:
        yield
    except Fault:
        raise
    except NoBackendError as error:
        raise Fault("driver_missing", "libusb is not installed") from error
    except Exception as error:  # the makers' packages raise whatever a strange reply causes
        # With libusb 0.1, pyusb gives the error number only as the library's negative return code.
        number = getattr(error, "errno", None) or -(getattr(error, "backend_error_code", None) or 0)
        if number == errno.ETIMEDOUT:
            raise Fault(silent, "no reply came on USB") from error
        if number == errno.EBUSY:
            raise Fault("port_busy", "another program is using the spectrometer") from error
        if isinstance(error, OSError) or number:
            raise Fault(missing, f"USB failed ({error})") from error
        raise Fault("spectrometer_error", f"its maker's driver failed ({error!r:.100})") from error
