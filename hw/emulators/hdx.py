"""An Ocean HDX on USB, whose detector runs freely."""

import numpy as np

from hw.emulators.beam import Beam
from hw.emulators.obp_instrument import USB_VENDOR, ObpEmulator
from hw.emulators.usb_port import UsbPort
from hw.settings import Between
from hw.spectrometers.obp import Kind

_USB_PRODUCT = 0x2003


class HdxEmulator(ObpEmulator):
    pixels = range(2068)
    saturation = 65_535
    nonlinearity = np.array([0.98, 1.2e-6, -1.2e-11], np.float32).tolist()
    integration_limits_us = Between(6000, 10_000_000)
    spectrum_kind = Kind.UNBUFFERED_SPECTRUM

    def __init__(self, beam: Beam, laser_nm: float) -> None:
        super().__init__(beam, laser_nm, UsbPort(USB_VENDOR, _USB_PRODUCT, self.receive))

    def spectrum(self) -> bytes:
        frame, self._busy_until = self.next_frame(self._integration_us / 1e6, runs_freely=True)
        return frame
