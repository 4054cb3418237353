"""A QE Pro's end of the line, with its first-in first-out buffer, dark level and non-linearity."""

import struct
import time
from collections import deque
from typing import NamedTuple

import numpy as np

from hw.emulators.beam import Beam
from hw.emulators.spectrometer import SpectrometerEmulator
from hw.faults import Fault
from hw.spectrometers import obp, qepro
from hw.spectrometers.obp import Flag, Kind

SERIAL = b"EMULATED"
NONLINEARITY = np.array([0.98, 6e-7, -4e-12], np.float32).tolist()
_BUFFER_SPECTRA = 15_698
_ELECTRIC_DARK = 1500
_UNDEFINED_BITS = 0xA5 << 24  # only the low 18 bits of a pixel count
_UNKNOWN_KIND, _BAD_DATA, _NOT_READY = 2, 6, 7


class _Scan(NamedTuple):
    number: int
    ended: float
    integration_us: int
    row: int
    level: float


class _Refusal(Exception):
    """Answered with a NACK that carries this error number."""


class QEProEmulator(SpectrometerEmulator):
    pixels = range(qepro.PIXELS)[qepro.ACTIVE]
    saturation = qepro.SATURATION

    def __init__(self, beam: Beam, laser_nm: float, baud: int = 115_200) -> None:
        self._received = b""
        self._integration_us = 100_000
        self._scans = 0
        self._buffer: deque[_Scan] = deque(maxlen=_BUFFER_SPECTRA)
        self._scan_began: float | None = time.monotonic()  # it runs freely from power-up
        self._last_spectrum: bytes = b""
        self._busy_until = 0.0
        super().__init__(beam, laser_nm, baud)

    def receive(self, data: bytes) -> None:
        self._received += data
        try:
            while found := obp.decode(self._received):
                self._received = self._received[found[1] :]
                self._answer(found[0])
        except Fault:
            self._received = b""

    def _answer(self, request: obp.Message) -> None:
        self._finish_scans(time.monotonic())
        flags, error = Flag.RESPONSE | (Flag.ACK if request.flags & Flag.ACK_REQUESTED else 0), 0
        try:
            data = self._obey(request.kind, request.data)
        except _Refusal as refusal:
            data, flags, error = b"", Flag.RESPONSE | Flag.NACK, refusal.args[0]
        except (struct.error, IndexError):
            data, flags, error = b"", Flag.RESPONSE | Flag.NACK, _BAD_DATA
        if not (data or flags & (Flag.ACK | Flag.NACK)):
            return  # a command that succeeds is silent unless an ACK was asked for
        frame = obp.encode(obp.Message(request.kind, data, flags, error, request.tag, request.checksummed))
        if self.fault == "leftover":
            self.send(obp.encode(obp.Message(Kind.SPECTRUM, bytes(range(256)) * 4))[300:])
        self.send_spoilt(
            frame, self.line_fault() if request.kind == Kind.SPECTRUM else None, self._busy_until
        )

    def _obey(self, kind: int, data: bytes) -> bytes:
        match kind:
            case Kind.SERIAL_NUMBER:
                return SERIAL
            case Kind.COOLER_STABLE:
                return bytes([self.fault != "warm"])
            case Kind.WAVELENGTH_COUNT:
                return bytes([len(self.scene.wavelength_coefficients)])
            case Kind.WAVELENGTH_COEFFICIENT:
                return struct.pack("<f", self.scene.wavelength_coefficients[data[0]])
            case Kind.NONLINEARITY_COUNT:
                return bytes([len(NONLINEARITY)])
            case Kind.NONLINEARITY_COEFFICIENT:
                return struct.pack("<f", NONLINEARITY[data[0]])
            case Kind.GET_INTEGRATION:
                return struct.pack("<I", self._integration_us)
            case Kind.BUFFERED:
                return struct.pack("<I", len(self._buffer) or self._repeats_itself())
            case Kind.SPECTRUM:
                return self._oldest_spectrum()
            case Kind.SET_INTEGRATION:
                (integration_us,) = struct.unpack("<I", data)
                if not 8000 <= integration_us <= 3_600_000_000:
                    raise _Refusal(_BAD_DATA)
                self._integration_us = integration_us
            case Kind.ABORT:
                self._scan_began = None
            case Kind.START:
                self._scan_began = time.monotonic()
                self._lit_scans = 0
            case Kind.CLEAR_BUFFER:
                self._buffer.clear()
            case Kind.SET_TRIGGER_MODE:
                pass
            case _:
                raise _Refusal(_UNKNOWN_KIND)
        return b""

    def _repeats_itself(self) -> bool:
        return self.fault == "stale_frame" and bool(self._last_spectrum)

    def _finish_scans(self, now: float) -> None:
        """Buffers the scans that have ended by now. Done on demand, so that an idle emulator costs nothing."""
        exposure_s = self._integration_us / 1e6
        while self._scan_began is not None and (ended := self._scan_began + exposure_s) <= now:
            self._scans += 1
            self._buffer.append(
                _Scan(self._scans, ended, self._integration_us, *self.expose(self._scan_began))
            )
            self._scan_began = max(ended, now - _BUFFER_SPECTRA * exposure_s)

    def _oldest_spectrum(self) -> bytes:
        if self._scan_began is None:
            raise _Refusal(_NOT_READY)
        if self._repeats_itself():
            return self._last_spectrum
        if not self._buffer:  # the reply waits for the scan under way
            self._busy_until = self._scan_began + self._integration_us / 1e6
            self._finish_scans(self._busy_until)
        scan = self._buffer.popleft()
        linear = np.clip(self.detect(scan.row, scan.level), 0, 1.2 * self.saturation)
        measured = linear
        for _ in range(12):  # solves measured / response(measured) = linear
            measured = linear * np.polyval(NONLINEARITY[::-1], measured)
        raw = np.full(qepro.PIXELS, _ELECTRIC_DARK + scan.number % 7, "<u4")  # the offset drifts
        raw[qepro.ACTIVE] += np.rint(measured).astype("<u4")
        metadata = qepro.METADATA.pack(scan.number, int(scan.ended * 1e6), scan.integration_us, 0)
        self._last_spectrum = metadata + bytes(np.minimum(raw, self.saturation) | _UNDEFINED_BITS)
        return self._last_spectrum
