"""What Ocean's emulated spectrometers share: the binary protocol, stored calibrations and non-linearity."""

import struct
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from hw.emulators.optics import Floats
from hw.emulators.spectrometer import SpectrometerEmulator
from hw.emulators.terminal import Terminal
from hw.faults import Fault
from hw.settings import Between
from hw.spectrometers import obp
from hw.spectrometers.obp import Flag, Kind

USB_VENDOR = 0x2457
SERIAL = b"EMULATED"
UNKNOWN_KIND, BAD_DATA, NOT_READY = 2, 6, 7


class Refusal(Exception):
    """Answered with a NACK that carries this error number."""


class ObpEmulator(SpectrometerEmulator, ABC):
    nonlinearity: ClassVar[list[float]]
    integration_limits_us: ClassVar[Between]
    spectrum_kind: ClassVar[Kind]
    _received = b""
    _integration_us = 100_000
    _busy_until = 0.0

    @abstractmethod
    def spectrum(self) -> bytes: ...

    def receive(self, data: bytes) -> None:
        self._received += data
        try:
            while found := obp.decode(self._received):
                self._received = self._received[found[1] :]
                self._answer(found[0])
        except Fault:
            self._received = b""

    def digitise(self, light: Floats) -> Floats:
        linear = measured = np.clip(light, 0, 1.2 * self.saturation)
        for _ in range(12):  # solves measured / response(measured) = linear
            measured = linear * np.polyval(self.nonlinearity[::-1], measured)
        return measured

    def obey(self, kind: int, data: bytes) -> bytes:
        match kind:
            case self.spectrum_kind:
                return self.spectrum()
            case Kind.SERIAL_NUMBER:
                return SERIAL
            case Kind.SERIAL_NUMBER_LENGTH:
                return bytes([len(SERIAL)])
            case Kind.WAVELENGTH_COUNT:
                return bytes([len(self.scene.wavelength_coefficients)])
            case Kind.WAVELENGTH_COEFFICIENT:
                return struct.pack("<f", self.scene.wavelength_coefficients[data[0]])
            case Kind.NONLINEARITY_COUNT:
                return bytes([len(self.nonlinearity)])
            case Kind.NONLINEARITY_COEFFICIENT:
                return struct.pack("<f", self.nonlinearity[data[0]])
            case Kind.GET_INTEGRATION:
                return struct.pack("<I", self._integration_us)
            case Kind.SET_INTEGRATION:
                (integration_us,) = struct.unpack("<I", data)
                if not self.integration_limits_us.low <= integration_us <= self.integration_limits_us.high:
                    raise Refusal(BAD_DATA)
                self._integration_us = integration_us
            case Kind.SET_TRIGGER_MODE:
                pass
            case _:
                raise Refusal(UNKNOWN_KIND)
        return b""

    def _answer(self, request: obp.Message) -> None:
        flags, error = Flag.RESPONSE | (Flag.ACK if request.flags & Flag.ACK_REQUESTED else 0), 0
        try:
            data = self.obey(request.kind, request.data)
        except Refusal as refusal:
            data, flags, error = b"", Flag.RESPONSE | Flag.NACK, refusal.args[0]
        except (struct.error, IndexError):
            data, flags, error = b"", Flag.RESPONSE | Flag.NACK, BAD_DATA
        if not (data or flags & (Flag.ACK | Flag.NACK)):
            return  # a command that succeeds is silent unless an ACK was asked for
        frame = obp.encode(obp.Message(request.kind, data, flags, error, request.tag, request.checksummed))
        if self.fault == "leftover" and isinstance(self.link, Terminal):  # a USB reset clears such bytes
            self.link.send(obp.encode(obp.Message(Kind.SPECTRUM, bytes(range(256)) * 4))[300:])
        fault = self.line_fault() if request.kind == self.spectrum_kind else None
        self.link.send_spoilt(frame, fault, self._busy_until)
