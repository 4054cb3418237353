"""The emulated bench: which sample is in the holder, which fault strikes next, and the front panel."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np
from PIL import Image

from device.acquire.capture import Capture
from device.config import Config
from hw.display import Display
from hw.emulators.beam import Beam
from hw.emulators.btc100 import Btc100Emulator
from hw.emulators.cobolt import CoboltEmulator
from hw.emulators.panel import Screen, key_events, open_mock_pins, watch_output
from hw.emulators.picamera import Picamera2StandIn
from hw.emulators.qepro import QEProEmulator
from hw.faults import Fault
from hw.pins import Pins
from hw.scanner import MAX_CHARACTERS, KeyDecoder
from hw.settings import CameraSettings, SpectrometerSettings
from models.assays.filter.holder import as_bytes
from models.demo import demo_samples
from models.errors import InputError
from models.records.samples import Assay, Entry, Photo, Sample, Spectrum

LASER_LOG = "emulated-laser.log"
_DRIFT_CM1 = 8.0
_SPECTRUM_FAULTS = {
    "stale_frame": "The spectrometer answers at once with the previous frame",
    "silent": "The spectrometer goes silent",
    "drip": "The spectrometer drips bytes",
    "garbled": "A byte of the spectrum is corrupted",
    "leftover": "The tail of an old frame precedes each reply",
    "unplug": "The port vanishes mid-frame and returns under another name",
    "port_busy": "Another program has the port open",
    "warm": "The QE Pro's detector has not cooled",
    "noise": "The spectrum has shot noise",
    "laser_reset": "The Cobolt was replugged: lit, at 1% power",
    "laser_weak": "The Cobolt is stuck at 1% power",
    "dim": "Only 1% of the laser's light reaches the sample",
    "axis_drift": f"The laser has drifted, moving every band by {_DRIFT_CM1:g} cm⁻¹",
    "lid_open": "The lid is open",
    "lid_opens": "The lid opens during the exposure",
}
_PHOTO_FAULTS = {
    "camera_hang": "A camera call never returns",
    "camera_missing": "There is no camera",
    "camera_exposure": "The camera ignores the exposure asked for",
    "sensor_crash": "The sensor process dies while taking a photo",
}


class Emulation:
    faults: ClassVar = {
        "none": "No fault",
        **_SPECTRUM_FAULTS,
        **_PHOTO_FAULTS,
        "display_bus": "The display's bus fails",
    }

    def __init__(self, config: Config, folder: Path, cleanup: ExitStack) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._entries: dict[Assay, Sequence[Entry]] = {}
        self._next: dict[Assay, int] = {"filter": 0, "spectrum": 0}
        self._pending: dict[Assay, str] = {}
        self.on_scan: Callable[[str], None] = lambda code: None
        self._beam = cleanup.enter_context(closing(Beam(folder / LASER_LOG)))
        self._cobolt = cleanup.enter_context(
            closing(CoboltEmulator(self._beam, config.laser.power_mw / 1000))
        )
        self.laser_port = self._cobolt.port
        kind = Btc100Emulator if config.spectrometer.model == "btc100" else QEProEmulator
        self._spectrometer = cleanup.enter_context(closing(kind(self._beam, config.laser.wavelength_nm)))
        self.pins = Pins(open_mock_pins)
        self.display = Display(config.display, lambda _: self._screen)
        self._screen: Screen = Screen(self.display.size, self.display.mode)
        if "spectrum" in config.assays:
            self._set_lid(is_open=False)
            if config.laser.model == "gpio":
                enable = self.pins.output(config.laser.pin).pin
                watch_output(enable, lambda high: self._beam.record("high" if high else "low", float(high)))

    def replay(self, assay: Assay, entries: Sequence[Entry]) -> None:
        """Captures see these samples in order, and then start over."""
        with self._lock:
            self._entries[assay], self._next[assay] = entries, 0

    def samples(self, assay: Assay) -> list[str]:
        return [entry.source for entry in self._entries_of(assay)]

    def choose(self, assay: Assay, index: int) -> None:
        if not 0 <= index < len(self._entries_of(assay)):
            raise InputError(f"there is no emulated {assay} sample number {index}")
        self._next[assay] = index

    def inject(self, name: str) -> None:
        """The fault lasts for the next capture with its sensor, or the next frame on the display."""
        if name not in self.faults:
            raise InputError(f"there is no fault {name!r}; choose from {', '.join(self.faults)}")
        if name == "none":
            self._pending.clear()
            self._screen.fails_once = False
        elif name == "display_bus":
            self._screen.fails_once = True
        else:
            self._pending["filter" if name in _PHOTO_FAULTS else "spectrum"] = name
        if name == "laser_reset" and self._config.laser.model == "cobolt":
            self._cobolt.set_fault(name)  # a replug does not wait for a test

    def press(self, button: str) -> None:
        if button not in vars(self._config.buttons):
            raise InputError(f"there is no button {button!r}")
        pin = self.pins.switch(getattr(self._config.buttons, button)).pin
        with self._lock:
            pin.drive_low()
            pin.drive_high()
            pin.clear_states()

    def scan(self, text: str) -> None:
        codes = list(KeyDecoder().feed(key_events(text)))
        if not codes:
            raise InputError(f"a scanner types 1 to {MAX_CHARACTERS} characters of a US keyboard")
        self.on_scan(codes[0])

    def screen(self) -> Image.Image | None:
        return self._screen.image

    def next_sample(self, assay: Assay) -> Sample:
        """Raises Fault."""
        try:
            entries = self._entries_of(assay)
            with self._lock:
                entry = entries[self._next[assay]]
                self._next[assay] = (self._next[assay] + 1) % len(entries)
            return entry.load()
        except InputError as error:
            raise Fault("bad_replay", str(error)) from error

    def replay_spectrum(self, sample: Sample, capture: Callable[[SpectrometerSettings], Capture]) -> Capture:
        """Calls `capture` with the settings that bring this sample back on its own axis, in its own units.

        A spectrum with more points than the detector has pixels is taken in parts, as by turning a grating.
        """
        if not (
            isinstance(sample, Spectrum) and sample.counts.shape[1] > 1 and np.isfinite(sample.counts).all()
        ):
            raise Fault("bad_replay", "only a spectrum without gaps can be sent as counts")
        if sample.shift_cm1[-1] + _DRIFT_CM1 >= 1e7 / self._config.laser.wavelength_nm:
            raise Fault("bad_replay", "its Raman shifts are beyond this laser's reach")
        fault = self._pending.pop("spectrum", None)
        shift_cm1 = np.asarray(sample.shift_cm1, np.float64) + (_DRIFT_CM1 if fault == "axis_drift" else 0)
        values = np.asarray(sample.counts, np.float64)
        at_top = values == values.max(axis=1, keepdims=True)
        # A flat top would come back rippled by rounding, so it is replayed as what it was: saturation.
        flat_topped = (at_top[:, 2:] & at_top[:, 1:-1] & at_top[:, :-2]).any() and not at_top.all()
        part_count = math.ceil(len(shift_cm1) / len(self._spectrometer.pixels))
        captures = []
        try:
            self._strike(fault)
            for points in np.array_split(np.arange(len(shift_cm1)), part_count):
                self._spectrometer.load(
                    shift_cm1[points], values[:, points], bool(sample.saturated or flat_topped)
                )
                captures.append(capture(self.spectrometer_settings()))
        finally:
            self._strike(None)
        parts = [cast(Spectrum, each.sample) for each in captures]
        whole = Spectrum(
            np.concatenate([part.shift_cm1 for part in parts]),
            np.hstack([part.counts for part in parts]),
            any(part.saturated for part in parts),
        )
        return Capture(whole, captures[0].details)

    def spectrometer_settings(self) -> SpectrometerSettings:
        settings, scene = self._config.spectrometer, self._spectrometer.scene
        return replace(
            settings,
            port=self._spectrometer.port,
            acquisitions=len(scene.light),
            wavelength_nm=scene.wavelength_coefficients if settings.model == "btc100" else (),
            usable_pixels=(0, scene.used_pixels - 1),
            wavelength_table_nm=scene.wavelength_table_nm,
            intensity_scale=1 / scene.gain,
        )

    def holding_photo(self, sample: Sample) -> tuple[CameraSettings, Callable[[], Any]]:
        """The settings of a camera whose frame this sample fills, and how to open it."""
        if not isinstance(sample, Photo):
            raise Fault("bad_replay", "the camera can only see a photo")
        settings = self._config.camera
        lamp = self.pins.output(settings.lamp_pin)
        lamp.pin.clear_states()
        scene = as_bytes(sample.pixels) if lamp.is_active else np.zeros(sample.pixels.shape, np.uint8)
        camera = partial(Picamera2StandIn, scene, settings.exposure_us, self._pending.pop("filter", None))
        return replace(settings, size=(scene.shape[1], scene.shape[0])), camera

    def _entries_of(self, assay: Assay) -> Sequence[Entry]:
        if not self._entries.get(assay):
            from models.io.readers import read_entries

            self._entries[assay] = [entry for path in demo_samples(assay) for entry in read_entries(path)]
        return self._entries[assay]

    def _strike(self, fault: str | None) -> None:
        self._spectrometer.set_fault(fault)
        self._cobolt.set_fault(fault)
        self._set_lid(is_open=fault == "lid_open")
        self._beam.on_light = (lambda: self._set_lid(is_open=True)) if fault == "lid_opens" else lambda: None

    def _set_lid(self, is_open: bool) -> None:
        """Moves the lid's GPIO switch alone, so that it is the software's guard that must end the light."""
        pin = self.pins.switch(self._config.laser.lid_pin).pin
        pin.drive_high() if is_open else pin.drive_low()
        pin.clear_states()
