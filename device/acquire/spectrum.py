"""Taking a spectrum: a dark frame, then acquisitions in laser light, on a Raman-shift axis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from device.acquire.capture import Capture, NextSpot, Request, Tracker
from device.acquire.hardware import Hardware
from device.acquire.parts import Part
from device.acquire.trained import require_instrument, require_laser_line
from hw.faults import Fault
from hw.isolation import SensorProcess
from hw.lasers.guard import Laser
from hw.sensors import Sensors
from hw.settings import SpectrometerSettings
from hw.spectrometers.interface import Description, Scans
from models.records.quality import Instrument
from models.records.samples import Floats, Spectrum
from models.records.stored import CaptureDetails

T = TypeVar("T")
_SET_UP_S = 10.0  # some thirty exchanges at 9600 baud
_QUICK_SCAN_S = 2.5  # a probe with a longer exposure would hold up the next test


@dataclass(frozen=True)
class SpectrumSensor:
    hardware: Hardware
    process: SensorProcess
    laser: Laser

    def parts(self) -> list[Part]:
        return [
            Part("laser", "spectrum", self.laser.off, self.laser.probe),
            Part("lid", "spectrum", self.laser.lid_is_closed),
            Part("spectrometer", "spectrum", self._require_plugged_in, self.probe),
        ]

    def light_off(self) -> None:
        self.laser.off()

    def capture(self, request: Request) -> Capture:
        return self.hardware.spectrum(request, self._take)

    def probe(self, with_dark_frame: bool = False) -> tuple[Description, Scans | None]:
        """Does what a test does before the light. Unless asked, it leaves out a slow dark frame. Raises Fault."""
        settings, tracker = self.hardware.spectrometer_settings(), Tracker(None, None)
        try:
            found = self._open(settings, tracker)
            _raman_shift(found, settings, self._laser_nm(found))
            dark = None
            if with_dark_frame or found.scan_s <= _QUICK_SCAN_S:
                dark = self._scan(1, False, settings, found, tracker.waiting)
            if self.laser.is_enclosed():
                self._arm(self.hardware.laser_settings.power_mw, time_limit_s(1, settings, found), tracker)
            self._call(Sensors.close_spectrometer, _SET_UP_S, tracker.waiting)
        except BaseException:
            self.process.restart()
            raise
        return found, dark

    def _require_plugged_in(self) -> None:
        if not self.hardware.spectrometer_is_plugged_in():
            raise Fault("spectrometer_missing")

    def _open(self, settings: SpectrometerSettings, tracker: Tracker) -> Description:
        timeout_s = _SET_UP_S + settings.integration_ms / 1000 + 2 * settings.margin_s
        return self._call(partial(Sensors.open_spectrometer, settings=settings), timeout_s, tracker.waiting)

    def _laser_nm(self, found: Description) -> float:
        return found.laser_nm or self.hardware.laser_settings.wavelength_nm

    def _arm(self, power_mw: float, limit_s: float, tracker: Tracker) -> float | None:
        arm = partial(Sensors.arm_laser, power_mw=power_mw, limit_s=limit_s)
        return self._call(arm, _SET_UP_S, tracker.waiting)

    def _call(self, method: Callable[[Sensors], T], timeout_s: float, waiting: Callable[[], None]) -> T:
        return self.process.call(method, timeout_s, "spectrometer_timeout", waiting)

    def _scan(
        self,
        count: int,
        is_lit: bool,
        settings: SpectrometerSettings,
        found: Description,
        waiting: Callable[[], None],
    ) -> Scans:
        scan = partial(Sensors.scan, acquisitions=count, is_lit=is_lit)
        return self._call(
            scan, time_limit_s(count, settings, found) + (0 if is_lit else found.wake_s), waiting
        )

    def _expose(
        self, request: Request, settings: SpectrometerSettings, found: Description, spot: int, spots: int
    ) -> tuple[Scans, Scans, float | None]:
        """A dark frame, the acquisitions of one spot, and the laser's power if it is known."""
        count, tracker = settings.acquisitions // spots, request.tracker
        wanted_mw = request.config.laser.power_mw
        limit_s = time_limit_s(count, settings, found)

        def lit_waiting() -> None:
            self.laser.check()
            tracker.waiting()

        dark_end = (spot + 1 / (count + 1)) / spots
        tracker.stage(spot / spots, dark_end, found.scan_s)
        dark = self._scan(1, False, settings, found, tracker.waiting)
        set_mw = self._arm(wanted_mw, limit_s, tracker)
        with self.laser.expose(wanted_mw, limit_s, tracker.waiting) as measured_mw:
            tracker.stage(dark_end, (spot + 1) / spots, count * found.scan_s)
            return dark, self._scan(count, True, settings, found, lit_waiting), measured_mw or set_mw

    def _move_to(self, spot: int, spots: int, next_spot: NextSpot) -> None:
        next_spot(spot + 1, spots)
        while not self.laser.lid_is_closed():  # asking again keeps the spots that are already measured
            next_spot(spot + 1, spots)

    def _take(self, request: Request, settings: SpectrometerSettings) -> Capture:
        count, calibration, next_spot = settings.acquisitions, request.calibration, request.next_spot
        spots = count if next_spot else 1
        if request.trained.separate_spots and spots < count:
            raise Fault(
                "model_settings", "the model needs the chip moved between acquisitions; test on the display"
            )
        self.laser.prepare(count // spots * settings.integration_ms / 1000)
        found = self._open(settings, request.tracker)
        laser_nm = self._laser_nm(found)
        model = f"{settings.model} {found.product}".strip()
        instrument = Instrument(model=model, serial=found.serial, laser_nm=laser_nm)
        require_instrument(request.trained, model)
        require_laser_line(request.trained, laser_nm)
        usable = _usable(settings)
        shift_cm1 = _raman_shift(found, settings, laser_nm)
        if calibration and calibration.instrument != instrument:
            raise Fault("calibration_mismatch", "it was made with another spectrometer or laser")
        if correction := (calibration and calibration.shift_correction) or None:
            shift_cm1 = shift_cm1 + correction[0] + correction[1] * shift_cm1

        exposures = []
        for spot in range(spots):
            if spot and next_spot:
                self._move_to(spot, spots, next_spot)
            exposures.append(self._expose(request, settings, found, spot, spots))
        self._call(Sensors.close_spectrometer, _SET_UP_S, request.tracker.waiting)

        counts = np.vstack([lit.counts - dark.counts for dark, lit, _ in exposures])
        counts = counts[:, usable] * settings.intensity_scale
        saturated = any((lit.saturated | dark.saturated)[usable].any() for dark, lit, _ in exposures)
        dark, _, power_mw = exposures[0]
        details = CaptureDetails(
            instrument=instrument,
            integration_ms=settings.integration_ms,
            acquisitions=count,
            separate_spots=spots > 1,
            laser_mw=power_mw,
            wavelength_coefficients=None
            if settings.wavelength_table_nm
            else found.wavelength_coefficients or None,
            nonlinearity_coefficients=found.nonlinearity_coefficients,
            usable_pixels=settings.usable_pixels,
            intensity_scale=settings.intensity_scale,
            dark_counts=round(float(dark.counts.mean()), 1),
            shift_correction=correction,
        )
        order = slice(None, None, 1 if shift_cm1[0] < shift_cm1[-1] else -1)
        return Capture(Spectrum(shift_cm1[order], counts[:, order], saturated), details)


def time_limit_s(acquisitions: int, settings: SpectrometerSettings, found: Description) -> float:
    """Each exchange has its own deadline in the sensor process; this one catches a process that has hung."""
    return found.lead_s + acquisitions * found.scan_s + settings.margin_s + 1


def _usable(settings: SpectrometerSettings) -> slice:
    return slice(settings.usable_pixels[0], settings.usable_pixels[1] + 1)


def _raman_shift(found: Description, settings: SpectrometerSettings, laser_nm: float) -> Floats:
    wavelength_nm = found.wavelength_nm[_usable(settings)]
    if table := settings.wavelength_table_nm:
        if len(table) != len(wavelength_nm):
            raise Fault("spectrometer_error", f"the wavelength table needs {len(wavelength_nm)} values")
        wavelength_nm = np.array(table)
    steps = np.diff(wavelength_nm)
    if not (len(steps) and (wavelength_nm > 0).all() and ((steps > 0).all() or (steps < 0).all())):
        raise Fault("spectrometer_error", "its wavelength calibration is unusable")
    if wavelength_nm.max() < laser_nm:
        raise Fault("spectrometer_error", f"it sees no wavelength above the laser's {laser_nm:.0f} nm")
    return 1e7 / laser_nm - 1e7 / wavelength_nm
