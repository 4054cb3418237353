"""A QE Pro, with its first-in first-out buffer, drifting dark level and undefined bits."""

import struct
import time
from collections import deque
from typing import NamedTuple

import numpy as np

from hw.emulators.beam import Beam
from hw.emulators.obp_instrument import NOT_READY, USB_VENDOR, ObpEmulator, Refusal
from hw.emulators.terminal import Terminal
from hw.emulators.usb_port import UsbPort
from hw.settings import Between
from hw.spectrometers import qepro
from hw.spectrometers.obp import Kind

_USB_PRODUCT = 0x4004
_BUFFER_SPECTRA = 15_698
_ELECTRIC_DARK = 1500
_UNDEFINED_BITS = 0xA5 << 24  # only the low 18 bits of a pixel count


class _Scan(NamedTuple):
    number: int
    ended: float
    integration_us: int
    level: float


class QEProEmulator(ObpEmulator):
    pixels = range(qepro.PIXELS)[qepro.ACTIVE]
    saturation = qepro.SATURATION
    nonlinearity = np.array([0.98, 6e-7, -4e-12], np.float32).tolist()
    integration_limits_us = Between(8000, 3_600_000_000)
    spectrum_kind = Kind.SPECTRUM

    def __init__(self, beam: Beam, laser_nm: float, baud: int | None = 115_200) -> None:
        """With no `baud`, it is on USB."""
        self._buffer: deque[_Scan] = deque(maxlen=_BUFFER_SPECTRA)
        self._scan_began: float | None = time.monotonic()  # it runs freely from power-up
        link = Terminal(baud, self.receive) if baud else UsbPort(USB_VENDOR, _USB_PRODUCT, self.receive)
        super().__init__(beam, laser_nm, link)

    def obey(self, kind: int, data: bytes) -> bytes:
        self._finish_scans(time.monotonic())
        match kind:
            case Kind.COOLER_STABLE:
                return bytes([self.fault != "warm"])
            case Kind.BUFFERED:
                return struct.pack("<I", len(self._buffer) or self._repeats_itself())
            case Kind.ABORT:
                self._scan_began = None
            case Kind.START:
                self._scan_began = time.monotonic()
            case Kind.CLEAR_BUFFER:
                self._buffer.clear()
            case _:
                return super().obey(kind, data)
        return b""

    def spectrum(self) -> bytes:
        """The oldest in the buffer."""
        if self._scan_began is None:
            raise Refusal(NOT_READY)
        if self._repeats_itself():
            return self._last_frame
        if not self._buffer:  # the reply waits for the scan under way
            self._busy_until = self._scan_began + self._integration_us / 1e6
            self._finish_scans(self._busy_until)
        scan = self._buffer.popleft()
        raw = np.full(qepro.PIXELS, _ELECTRIC_DARK + scan.number % 7, "<u4")  # the offset drifts
        raw[qepro.ACTIVE] += np.rint(self.digitise(self.detect(scan.level))).astype("<u4")
        metadata = qepro.METADATA.pack(scan.number, int(scan.ended * 1e6), scan.integration_us, 0)
        self._last_frame = metadata + bytes(np.minimum(raw, self.saturation) | _UNDEFINED_BITS)
        return self._last_frame

    def _repeats_itself(self) -> bool:
        return self.fault == "stale_frame" and bool(self._last_frame)

    def _finish_scans(self, now: float) -> None:
        """Buffers the scans that have ended by now. Done on demand, so that an idle emulator costs nothing."""
        exposure_s = self._integration_us / 1e6
        while self._scan_began is not None and (ended := self._scan_began + exposure_s) <= now:
            self._frames += 1
            self._buffer.append(
                _Scan(self._frames, ended, self._integration_us, self.light_at(self._scan_began))
            )
            self._scan_began = max(ended, now - _BUFFER_SPECTRA * exposure_s)
