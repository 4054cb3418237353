"""From a configuration to instruments, real or emulated, and from those to samples."""

from device.acquire.instruments import Instruments, open_instruments
from device.acquire.job import Capture

__all__ = ["Capture", "Instruments", "open_instruments"]
