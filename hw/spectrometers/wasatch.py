"""A Wasatch Photonics Raman spectrometer with a built-in laser, through the maker's `wasatch` package."""

import logging
import math
import os
import time
from contextlib import suppress

import numpy as np
import usb.core
import usb.util
from wasatch.DeviceID import DeviceID
from wasatch.FeatureIdentificationDevice import FeatureIdentificationDevice
from wasatch.SpectrometerResponse import ErrorLevel

from hw.faults import Fault
from hw.lasers.wasatch import find_wasatch
from hw.settings import SpectrometerSettings
from hw.spectrometers.interface import Description, Scans, Spectrometer, read_fresh, require_integration
from hw.usb_bus import usb_faults

SATURATION = 65_000  # a little below full scale, since the maker's code averages neighbouring pixels
_TRANSFER_S = 0.1
_DRAIN_MS = 20
_LIGHT_S = 2.0  # allowed beyond the laser's own warning delay
_WAKE_FRAMES, _WAKE_S = 8, 10.0  # what the maker allows an XS for its first spectrum
_MAX_WARMTH_C = 3.0  # above the cooler's setpoint

logging.getLogger("wasatch").addHandler(logging.NullHandler())  # its failures reach us as faults


class Wasatch(Spectrometer):
    def __init__(self, settings: SpectrometerSettings) -> None:
        os.environ.setdefault("HOME", "/")  # the package looks there for corrections, and fails without it
        self._exposure_s = settings.integration_ms / 1000
        with usb_faults():
            self._connect()
            self._eeprom = eeprom = self._device.settings.eeprom
            self._is_xs = self._device.settings.is_xs()
            if not eeprom.has_laser:
                raise Fault("spectrometer_error", f"the {eeprom.model} has no built-in laser")
            self._require_cold()
            # The EEPROM's upper limit is left out: the maker says that it is lower than the true one.
            require_integration(settings.integration_ms, eeprom.min_integration_time_ms, math.inf)
            self._device.set_integration_time_ms(settings.integration_ms)
            if (set_ms := self._device.get_integration_time_ms().data) != settings.integration_ms:
                raise Fault("spectrometer_error", f"it set {set_ms} ms, not {settings.integration_ms}")
            self._drain()
            self._light_s = _LIGHT_S + (self._device.get_laser_warning_delay_sec().data or 0)
        coefficients = settings.wavelength_nm or tuple(self._device.settings.get_wavecal_coeffs())
        pixels = eeprom.active_pixels_horizontal
        first, last = eeprom.roi_horizontal_start, eeprom.roi_horizontal_end
        # Outside this region, the laser's blocking filter or the optics leave no light.
        self._lit_pixels = slice(first, last + 1) if first < last < pixels else slice(None)
        self.description = Description(
            product=eeprom.model,
            serial=eeprom.serial_number,
            wavelength_coefficients=coefficients,
            nonlinearity_coefficients=(),
            wavelength_nm=np.polyval(coefficients[::-1], np.arange(float(pixels)))[self._lit_pixels],
            scan_s=self._exposure_s + _TRANSFER_S,
            lead_s=self._light_s + eeprom.laser_warmup_sec + self._is_xs * (self._exposure_s + _TRANSFER_S),
            wake_s=self._is_xs * (_WAKE_FRAMES * self._exposure_s + _WAKE_S),
            laser_nm=self._device.settings.excitation() or None,
        )

    def arm_laser(self, power_mw: float, limit_s: float) -> float | None:
        eeprom, device = self._eeprom, self._device
        low_mw, high_mw = eeprom.min_laser_power_mW, eeprom.max_laser_power_mW
        if not low_mw <= power_mw <= high_mw:  # the maker's code would silently use the nearest limit
            raise Fault("laser_power", f"this laser gives {low_mw:g} to {high_mw:g} mW, not {power_mw:g}")
        with usb_faults():
            if not device.can_laser_fire().data:
                raise Fault("lid_open", "the laser's own interlock is open")
            is_calibrated = eeprom.has_laser_power_calibration()
            percent = (
                eeprom.laser_power_mW_to_percent(power_mw) if is_calibrated else 100 * power_mw / high_mw
            )
            if percent < 1:
                raise Fault("laser_power", f"this laser cannot be dimmed to {power_mw:g} mW")
            device.set_laser_power_perc(percent)
            if percent < 100 and not device.get_mod_enabled().data:
                raise Fault("laser_power", "it would light at full power")
            if self._is_xs:
                # The spectrometer then ends the light by itself, even if the computer has died.
                watchdog_s = math.ceil(limit_s)
                device.set_laser_watchdog_sec(watchdog_s)
                if device.get_laser_watchdog_sec().data != watchdog_s:
                    raise Fault("laser_error", "it did not set its watchdog")
        return power_mw if is_calibrated else None

    def scan(self, acquisitions: int, is_lit: bool) -> Scans:
        def read() -> np.ndarray:
            response = self._device.get_spectrum()
            if bool(self._device.is_laser_firing().data) != is_lit:  # this also notices a pulled plug
                raise Fault("laser_error", f"it went {'off' if is_lit else 'on'} during the exposure")
            if response.data is None:
                is_silent = response.error_lvl is ErrorLevel.high
                raise Fault(
                    "spectrometer_timeout" if is_silent else "spectrometer_garbled", response.error_msg
                )
            return np.array(response.data, np.float64)

        with usb_faults():
            if is_lit:
                self._wait_for_light()
            counts = read_fresh(read, acquisitions, self._exposure_s, runs_freely=self._is_xs)
        counts = counts[:, self._lit_pixels]
        return Scans(counts, counts.max(axis=0) >= SATURATION)

    def close(self) -> None:
        # The maker's `disconnect` resets the instrument, which would hide its laser from us for a while.
        usb.util.dispose_resources(self._device.device)

    def _connect(self) -> None:
        found = find_wasatch("spectrometer_missing")
        usb.util.claim_interface(found, 0)  # `connect` would reset an instrument that another program holds
        self._device = FeatureIdentificationDevice(DeviceID(device=found))
        usb.util.dispose_resources(found)
        self._device.raise_exceptions = True
        if not (response := self._device.connect()).data:
            raise Fault("spectrometer_error", response.error_msg)

    def _require_cold(self) -> None:
        if self._device.detector_tec_setpoint_has_been_set:
            now_c = self._device.get_detector_temperature_degC().data
            if now_c > self._device.settings.state.tec_setpoint_degC + _MAX_WARMTH_C:
                raise Fault("spectrometer_warm", f"it is at {now_c:.0f} °C")

    def _drain(self) -> None:
        """A killed process may have left a spectrum unread, and each later read would get the one before."""
        comes_in_halves = self._device.settings.pixels() == 2048 and not self._device.settings.is_arm()
        for endpoint in (0x82, 0x86) if comes_in_halves else (0x82,):
            with suppress(usb.core.USBTimeoutError):
                for _ in range(4):
                    self._device.device.read(endpoint, 8192, _DRAIN_MS)

    def _wait_for_light(self) -> None:
        deadline = time.monotonic() + self._light_s
        while not self._device.is_laser_firing().data:
            if time.monotonic() > deadline:
                raise Fault("laser_power", "it did not light")
            time.sleep(0.05)
        time.sleep(self._eeprom.laser_warmup_sec)  # until then, the maker does not count it as stable
