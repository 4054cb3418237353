"""Ocean's USB spectrometers, through `seabreeze`."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
import usb.core
from seabreeze.pyseabreeze import SeaBreezeDevice, SeaBreezeError
from seabreeze.pyseabreeze.transport import USBTransport, USBTransportDeviceInUse

from hw.faults import Fault
from hw.settings import SpectrometerSettings
from hw.spectrometers.interface import (
    Description,
    Floats,
    Scans,
    Spectrometer,
    linearise,
    read_fresh,
    require_integration,
)
from hw.spectrometers.qepro import QEPro
from hw.usb_bus import only_one, usb_faults

T = TypeVar("T")
_TRANSFER_S = 0.1
_NEAR_FULL_SCALE = 0.99


def open_ocean(settings: SpectrometerSettings) -> Spectrometer:
    with usb_faults():
        # seabreeze's own `list_devices` also searches the network, and nothing may leave this machine unasked.
        try:
            handle = only_one(USBTransport.list_devices(), "Ocean")
        except RuntimeError as error:
            raise Fault("driver_missing", "libusb is not installed") from error
        handle.close()  # a USB reset, which drops any reply that a killed process left unread
        device = SeaBreezeDevice(handle)
        try:
            device.open()
        except USBTransportDeviceInUse as error:
            raise Fault("port_busy", "another program is using the spectrometer") from error
        if device.model == "QEPRO":
            # seabreeze would read this model's oldest queued spectrum, leave its undefined bits in, and
            # miss its saturation. So it only carries the bytes of our own driver.
            return QEPro(_UsbLine(device), settings, product=device.model)
        return Ocean(device, settings)


class Ocean(Spectrometer):
    def __init__(self, device: Any, settings: SpectrometerSettings) -> None:
        self._device, self._detector = device, device.f.spectrometer
        self._exposure_s = settings.integration_ms / 1000
        low_us, high_us = self._detector.get_integration_time_micros_limits()
        require_integration(settings.integration_ms, low_us / 1000, (high_us - 1) / 1000)
        self._detector.set_integration_time_micros(settings.integration_ms * 1000)
        wavelength_nm = self._detector.get_wavelengths()
        if settings.wavelength_nm:
            wavelength_nm = np.polyval(settings.wavelength_nm[::-1], np.arange(float(len(wavelength_nm))))
        nonlinearity: tuple[float, ...] = ()
        if feature := device.f.nonlinearity_coefficients:
            with suppress(SeaBreezeError):  # the model can store them, but this unit has none
                nonlinearity = tuple(feature.get_nonlinearity_coefficients())
        self.description = Description(
            product=device.model,
            serial=device.serial_number,
            wavelength_coefficients=settings.wavelength_nm,  # seabreeze does not reveal the stored ones
            nonlinearity_coefficients=nonlinearity if any(nonlinearity) else (),
            wavelength_nm=wavelength_nm,
            scan_s=self._exposure_s + _TRANSFER_S,
            lead_s=self._exposure_s + _TRANSFER_S,
        )

    def scan(self, acquisitions: int, is_lit: bool) -> Scans:
        with usb_faults():
            raw = read_fresh(self._read, acquisitions, self._exposure_s, runs_freely=True)
        saturated = raw.max(axis=0) >= _NEAR_FULL_SCALE * self._detector.get_maximum_intensity()
        if covered := self._detector.get_electric_dark_pixel_indices():
            raw -= raw[:, covered].mean(axis=1, keepdims=True)
        return linearise(raw, saturated, self.description.nonlinearity_coefficients)

    def close(self) -> None:
        self._device.close()

    def _read(self) -> Floats:
        try:
            return np.asarray(self._detector.get_intensities(), np.float64)
        except SeaBreezeError as error:
            raise Fault("spectrometer_garbled", str(error)) from error


class _UsbLine:
    """As `hw.serial_line.Line`, over seabreeze's USB transport."""

    def __init__(self, device: Any) -> None:
        self._device, self._transport = device, device.f.raw_usb_bus_access.protocol.transport

    def transfer_s(self, size: int) -> float:
        return size / 50_000  # one 64-byte packet in each millisecond, at worst

    def exchange(self, request: bytes, parse: Callable[[bytes], T | None], timeout_s: float) -> T:
        deadline, received = time.monotonic() + timeout_s, b""
        with usb_faults(), suppress(usb.core.USBTimeoutError):
            self._transport.write(request)
            while (left_s := deadline - time.monotonic()) > 0:
                received += self._transport.read(timeout_ms=int(1000 * left_s) + 1)
                if (reply := parse(received)) is not None:
                    return reply
        raise Fault(
            "spectrometer_timeout", f"no full reply in {timeout_s:.1f} s ({len(received)} bytes came)"
        )

    def close(self) -> None:
        self._device.close()
