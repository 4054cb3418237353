"""Wasatch Raman spectrometers on USB, with their EEPROM and built-in laser."""

import struct
import threading
import time
from collections.abc import Callable
from typing import ClassVar

from hw.emulators.beam import Beam
from hw.emulators.spectrometer import SpectrometerEmulator
from hw.emulators.usb_port import UsbPort

_VENDOR = 0x24AA
_EXTENDED = 0xFF  # its value is a second request number
_INTERLOCK_FEEDBACK = 0x40
# Gain, offset, trigger source, cooler, the laser's cooler, and the first and last row to bin.
_WITHOUT_EFFECT = {0xB7, 0xB6, 0xD2, 0xD6, 0xD8, 0x84, 0xFF21, 0xFF23}
_SETPOINT_C = 10
_WAKE_FRAMES = 8  # that a sleeping XS may need before its first spectrum
_COLD_LEVEL = 0.5  # until the laser has warmed up; the maker gives no figure


class WasatchWpEmulator(SpectrometerEmulator):
    """A WP-785: a cooled detector that exposes on request, and a laser that stays lit until it is told."""

    pixels = range(1024)
    saturation = 65_535
    wavelength_terms = 5
    product: ClassVar = 0x1000
    model: ClassVar = b"WP-785"
    detector: ClassVar = b"S16011-1006"
    firmware: ClassVar[tuple[int, ...]] = (10, 0, 0, 11)
    max_mw: ClassVar = 450.0
    is_xs: ClassVar = False

    def __init__(self, beam: Beam, laser_nm: float) -> None:
        self.interlock_is_open = False
        self.warning_delay_s = 1 if self.is_xs else 0
        self.warm_up_s = 0  # each unit stores its own
        self.drops_a_switch = False  # the maker has seen a unit drop USB packets
        self._is_asleep, self._fired_at = self.is_xs, 0.0
        self._integration_ms = 10
        self._is_enabled = bool(beam.level)
        self._is_modulated, self._period_us, self._width_us = False, 100, 100
        self._watchdog_s = 0
        self._timers: list[threading.Timer] = []
        super().__init__(beam, laser_nm, UsbPort(_VENDOR, self.product, control=self._control))

    @property
    def power_mw(self) -> float:
        """The mean output while it is lit. Only modulation lowers it."""
        return self.max_mw * (self._width_us / self._period_us if self._is_modulated else 1)

    def set_fault(self, fault: str | None) -> None:
        super().set_fault(fault)
        if fault == "leftover":  # as a process that was killed before it read its spectrum leaves it
            self.link.send(bytes([0, 0x70]) * len(self.pixels))

    def light_at(self, moment: float) -> float:
        return super().light_at(moment) * (_COLD_LEVEL if moment < self._fired_at + self.warm_up_s else 1)

    def close(self) -> None:
        self._cancel_timers()
        super().close()

    def _control(self, request: int, value: int, index: int) -> bytes | None:
        if request == _EXTENDED:
            request, value = request << 8 | value, index
        match request:
            case 0xC0:
                return bytes(reversed(self.firmware))
            case 0xB4:
                return b"01.4.00"  # the FPGA's version
            case 0xFF01:
                return self._eeprom()[64 * value : 64 * (value + 1)]
            case 0xFF04:
                return bytes(3)  # the FPGA's options
            case 0xFF2C:
                return bytes(12)  # the microcontroller's serial number
            case 0xD7:
                return struct.pack(">H", 100 * (25 if self.fault == "warm" else _SETPOINT_C))
            case 0xBF:
                return self._integration_ms.to_bytes(6, "little")
            case 0xB2:
                self._integration_ms = value | index << 16
            case 0xAD:
                frame, ready = self.next_frame(self._integration_ms / 1000, runs_freely=self.is_xs)
                ready += self._is_asleep * _WAKE_FRAMES * self._integration_ms / 1000
                self._is_asleep = False
                self.link.send_spoilt(frame, self.line_fault(), ready)
            case _ if request not in _WITHOUT_EFFECT:
                return self._control_laser(request, value)
        return b""

    def _control_laser(self, request: int, value: int) -> bytes | None:
        match request:
            case 0xE2:
                return bytes([self._is_enabled])
            case 0xFF0D:
                return bytes([bool(self._beam.level)])
            case 0xEF:
                return bytes([not self.interlock_is_open])
            case 0xE3:
                return bytes([self._is_modulated])
            case 0x8B if self.is_xs:
                return bytes([self.warning_delay_s])
            case 0xFF17 if self.is_xs:
                return struct.pack(">H", self._watchdog_s)
            case 0xFF18 if self.is_xs:
                self._watchdog_s = value
            case 0xBD:
                self._is_modulated = bool(value)
            case 0xC7:
                self._period_us = value
            case 0xDB:
                self._width_us = value
            case 0xBE if self.drops_a_switch:
                self.drops_a_switch = False
            case 0xBE:
                self._enable(bool(value) and not self.interlock_is_open, "enable" if value else "disable")
            case _:
                return None
        return b""

    def _enable(self, is_enabled: bool, command: str) -> None:
        self._cancel_timers()
        self._is_enabled, self._fired_at = is_enabled, time.monotonic() + self.warning_delay_s
        level = is_enabled * (0.01 if self.fault == "laser_weak" else 1.0)
        self._beam.record(command, 0.0 if self.warning_delay_s else level)
        if is_enabled and self.warning_delay_s:
            self._after(self.warning_delay_s, lambda: self._beam.record("fire", level))
        if is_enabled and self._watchdog_s:
            self._after(self._watchdog_s, lambda: self._enable(False, "watchdog"))

    def _after(self, delay_s: float, action: Callable[[], None]) -> None:
        def act() -> None:
            with self.link.lock:
                if timer in self._timers:
                    action()

        timer = threading.Timer(delay_s, act)
        timer.daemon = True
        self._timers.append(timer)
        timer.start()

    def _cancel_timers(self) -> None:
        with self.link.lock:
            while self._timers:
                self._timers.pop().cancel()

    def _eeprom(self) -> bytes:
        """Format 15 of the maker's layout: nine pages of 64 bytes."""
        memory, last_pixel = bytearray(9 * 64), len(self.pixels) - 1
        wavelength = [*self.scene.wavelength_coefficients, 0, 0, 0]
        fields: list[tuple[int, int, str, tuple[object, ...]]] = [
            (0, 0, "16s16s", (self.model, b"EMULATED")),
            (0, 36, "???H", (not self.is_xs, False, True, _INTERLOCK_FEEDBACK)),  # cooler, battery, laser
            (0, 43, "HhBf", (10, _SETPOINT_C, 0, 1.9)),  # exposure, setpoint, trigger and gain at start
            (0, 63, "B", (15,)),
            (1, 0, "4f", tuple(wavelength[:4])),
            (1, 16, "3fhh3f", (4000, -150, 0, 20, _SETPOINT_C, 0, 0.01, 0)),  # the cooler's scales and limits
            (2, 0, "16sHB", (self.detector, len(self.pixels), self.warm_up_s)),
            (2, 19, "Hf5H", (64, wavelength[4], len(self.pixels), 0, last_pixel, 0, 63)),  # its lit region
            (3, 12, "7f", (0, 100 / self.max_mw, 0, 0, self.max_mw, 5, self._laser_nm)),  # mW to percent
            (3, 40, "II", (3, 60_000)),  # exposure limits
            (5, 0, "15h", (-1,) * 15),  # no bad pixels
        ]
        for page, offset, layout, values in fields:
            struct.pack_into(f"<{layout}", memory, 64 * page + offset, *values)
        return bytes(memory)


class WasatchXsEmulator(WasatchWpEmulator):
    """An XS: an uncooled detector that runs freely, and a laser with a warning delay and a watchdog."""

    pixels = range(1952)
    product = 0x4000
    model = b"WP-785XS"
    detector = b"IMX385"
    firmware = (1, 0, 40, 0)
    max_mw = 110.0
    is_xs = True
