"""The B&W Tek BTC100 on a serial line."""

import itertools
import time

import numpy as np

from hw.faults import Fault
from hw.settings import SpectrometerSettings
from hw.spectrometers import btc100_ascii as codec
from hw.spectrometers.interface import BAUDS, Description, Scans, Spectrometer, open_line, require_fresh

SATURATION = 65_000
_PROBE_S = 0.3


class Btc100(Spectrometer):
    def __init__(self, settings: SpectrometerSettings) -> None:
        self._line = line = open_line(settings.port)
        self._margin_s = settings.margin_s
        self._exposure_s = settings.integration_ms / 1000
        self._previous: list[int] = []
        self._make_contact()
        if line.baud != BAUDS[0]:
            # The last byte of this reply is garbled, as the instrument changes speed under it.
            begun = codec.acknowledgement("K0")[:-1]
            line.exchange(codec.encode_command("K0"), lambda got: begun in got or None, self._margin_s)
            self._make_contact()
        self._command("A1")
        self._command(f"I{settings.integration_ms}")
        self.description = Description(
            serial="",  # no command is known to read it, nor a calibration
            wavelength_coefficients=settings.wavelength_nm,
            nonlinearity_coefficients=(),
            wavelength_nm=np.polyval(settings.wavelength_nm[::-1], np.arange(float(codec.PIXELS))),
            scan_s=self._exposure_s + line.transfer_s(codec.SCAN_BYTES),
        )

    def scan(self, acquisitions: int, is_lit: bool) -> Scans:
        counts = np.array([self._read() for _ in range(acquisitions)], np.float64)
        return Scans(counts, counts.max(axis=0) >= SATURATION)

    def close(self) -> None:
        self._line.close()

    def _make_contact(self) -> None:
        """Keeps trying for as long as a cancelled scan could last: it cannot be aborted, and blocks commands."""
        scan_s = self._exposure_s + codec.SCAN_BYTES * 10 / BAUDS[0]
        deadline = time.monotonic() + scan_s + self._margin_s
        for baud in itertools.cycle(BAUDS):
            self._line.set_baud(baud)
            try:
                # The bare terminator ends any stray bytes, which would void the command.
                request = codec.encode_command("") + codec.encode_command("a")
                self._line.exchange(request, lambda got: codec.after_acknowledgement(got, "a"), _PROBE_S)
                return
            except Fault as fault:
                if fault.code != "spectrometer_timeout" or time.monotonic() > deadline:
                    raise

    def _command(self, command: str) -> None:
        request = codec.encode_command(command)
        self._line.exchange(request, lambda got: codec.after_acknowledgement(got, command), self._margin_s)

    def _read(self) -> list[int]:
        started = time.monotonic()

        def parse(received: bytes) -> list[int] | None:
            scan = codec.after_acknowledgement(received, "S")
            if not scan:
                return None
            require_fresh(time.monotonic() - started, self._exposure_s)
            return codec.decode_scan(scan)

        counts = self._line.exchange(
            codec.encode_command("S"), parse, self.description.scan_s + self._margin_s
        )
        if counts == self._previous:  # read noise makes every real scan differ
            raise Fault("stale_frame", "the same scan came twice")
        self._previous = counts
        return counts
