"""The Ocean QE Pro on a serial line, or on USB by way of `ocean.py`."""

import random
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from hw.faults import Fault
from hw.settings import SpectrometerSettings
from hw.spectrometers import obp
from hw.spectrometers.interface import (
    BAUDS,
    Description,
    Scans,
    Spectrometer,
    linearise,
    open_line,
    require_fresh,
)
from hw.spectrometers.obp import Flag, Kind

T = TypeVar("T")
PIXELS = 1044
ACTIVE = slice(10, 1034)
ELECTRIC_DARK = [0, 1, 2, 3, 1040, 1041, 1042, 1043]
SATURATION = 200_000  # well below the 18 bits that a pixel can hold
METADATA = struct.Struct("<IQI2xB13x")  # spectrum count, tick (µs), integration (µs), trigger mode
SPECTRUM_BYTES = METADATA.size + 4 * PIXELS
_PIXEL_MASK = 0x3FFFF
_MAX_COEFFICIENTS = 8
_FREE_RUNNING = b"\0"


class Channel(Protocol):
    """See `hw.serial_line.Line`."""

    def transfer_s(self, size: int) -> float: ...

    def exchange(self, request: bytes, parse: Callable[[bytes], T | None], timeout_s: float) -> T: ...

    def close(self) -> None: ...


def open_on_serial_port(settings: SpectrometerSettings) -> "QEPro":
    """Tries each speed, since the maker states no factory setting."""
    line = open_line(settings.port)
    for baud in BAUDS[:-1]:
        line.set_baud(baud)
        with suppress(Fault):
            _ask(line, Kind.ABORT, b"", 0, settings.margin_s)
            break
    else:
        line.set_baud(BAUDS[-1])
    return QEPro(line, settings)


class QEPro(Spectrometer):
    def __init__(self, line: Channel, settings: SpectrometerSettings, product: str = "") -> None:
        self._line = line
        self._margin_s = settings.margin_s
        self._integration_us = settings.integration_ms * 1000
        self._last_count = self._last_tick_us = -1
        self._ask(Kind.ABORT)
        if not self._query(Kind.COOLER_STABLE, "B"):
            raise Fault("spectrometer_warm")
        self._ask(Kind.SET_INTEGRATION, struct.pack("<I", self._integration_us))
        if (set_us := self._query(Kind.GET_INTEGRATION, "<I")) != self._integration_us:
            raise Fault("spectrometer_error", f"it set {set_us} µs, not {self._integration_us}")
        wavelength = settings.wavelength_nm or self._coefficients(
            Kind.WAVELENGTH_COUNT, Kind.WAVELENGTH_COEFFICIENT
        )
        self.description = Description(
            product=product,
            serial=self._ask(Kind.SERIAL_NUMBER).rstrip(b"\0").decode("ascii", "replace"),
            wavelength_coefficients=wavelength,
            nonlinearity_coefficients=self._coefficients(
                Kind.NONLINEARITY_COUNT, Kind.NONLINEARITY_COEFFICIENT
            ),
            wavelength_nm=np.polyval(wavelength[::-1], np.arange(float(PIXELS)))[ACTIVE],
            scan_s=settings.integration_ms / 1000
            + line.transfer_s(SPECTRUM_BYTES + 6 * obp.EMPTY_FRAME_BYTES),
        )

    def scan(self, acquisitions: int, is_lit: bool) -> Scans:
        # Spectra queue first in, first out, so the queue is emptied while the instrument is idle.
        self._ask(Kind.CLEAR_BUFFER)
        self._ask(Kind.SET_TRIGGER_MODE, _FREE_RUNNING)
        started = time.monotonic()
        self._ask(Kind.START)
        raw = np.array([self._read(started, number) for number in range(1, acquisitions + 1)], np.float64)
        self._ask(Kind.ABORT)
        signal = raw[:, ACTIVE] - raw[:, ELECTRIC_DARK].mean(axis=1, keepdims=True)
        saturated = raw[:, ACTIVE].max(axis=0) >= SATURATION
        return linearise(signal, saturated, self.description.nonlinearity_coefficients)

    def close(self) -> None:
        self._line.close()

    def _read(self, started: float, number: int) -> NDArray[np.uint32]:
        # Asking for a spectrum that is not ready would block the instrument past a cancelled test.
        exposure_s = self._integration_us / 1e6
        deadline = time.monotonic() + exposure_s + self._margin_s
        while True:
            asked = time.monotonic()
            if self._query(Kind.BUFFERED, "<I"):
                break
            if asked > deadline:
                raise Fault("spectrometer_timeout", "the exposure never ended")
            time.sleep(min(max(started + number * exposure_s - time.monotonic(), 0.002), 0.25))
        require_fresh(time.monotonic() - started, number * exposure_s)
        data = self._ask(Kind.SPECTRUM, reply_bytes=SPECTRUM_BYTES)
        if len(data) != SPECTRUM_BYTES:
            raise Fault("spectrometer_garbled", f"a spectrum has {len(data)} bytes, not {SPECTRUM_BYTES}")
        count, tick_us, integration_us, _ = METADATA.unpack_from(data)
        # Either may restart with an acquisition, so a spectrum is old only if neither has moved on.
        if count <= self._last_count and tick_us <= self._last_tick_us:
            raise Fault("stale_frame", f"spectrum {count} came after spectrum {self._last_count}")
        if integration_us != self._integration_us:
            raise Fault("stale_frame", f"it was exposed for {integration_us} µs, not {self._integration_us}")
        self._last_count, self._last_tick_us = count, tick_us
        return np.asarray(np.frombuffer(data, "<u4", offset=METADATA.size) & _PIXEL_MASK)

    def _coefficients(self, count: Kind, coefficient: Kind) -> tuple[float, ...]:
        indices = range(min(self._query(count, "B"), _MAX_COEFFICIENTS))
        return tuple(self._query(coefficient, "<f", bytes([index])) for index in indices)

    def _query(self, kind: Kind, layout: str, argument: bytes = b"") -> Any:
        data = self._ask(kind, argument)
        if len(data) != struct.calcsize(layout):
            raise Fault("spectrometer_garbled", f"the reply to {kind.name} has {len(data)} bytes")
        return struct.unpack(layout, data)[0]

    def _ask(self, kind: Kind, argument: bytes = b"", reply_bytes: int = 0) -> bytes:
        return _ask(self._line, kind, argument, reply_bytes, self._margin_s)


def _ask(line: Channel, kind: Kind, argument: bytes, reply_bytes: int, margin_s: float) -> bytes:
    tag = random.getrandbits(32)  # so that a late reply to a killed process never passes for this one
    request = obp.encode(obp.Message(kind, argument, Flag.ACK_REQUESTED, tag=tag, checksummed=True))
    timeout_s = line.transfer_s(2 * obp.EMPTY_FRAME_BYTES + reply_bytes) + margin_s
    reply, _ = line.exchange(request, lambda received: obp.decode(received, tag), timeout_s)
    if reply.flags & (Flag.NACK | Flag.EXCEPTION):
        raise Fault("spectrometer_error", f"it refused {kind.name} with error {reply.error}")
    if reply.kind != kind or not reply.flags & (Flag.RESPONSE | Flag.ACK):
        raise Fault("spectrometer_garbled", f"what came back is no reply to {kind.name}")
    return reply.data
