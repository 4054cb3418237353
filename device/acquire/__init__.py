"""From a configuration to instruments, real or emulated, and from those to samples."""

from device.acquire.capture import Capture
from device.acquire.instruments import Instruments, open_instruments

__all__ = ["Capture", "Instruments", "open_instruments"]
