"""Emulated hardware: which sample is in the holder, which fault strikes next, and the front panel."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import ClassVar, cast

import numpy as np
from PIL import Image

from device.acquire.capture import Capture, Request
from device.acquire.hardware import TakePhoto, TakeSpectrum
from device.config import Config
from hw.display import Display
from hw.emulators.beam import Beam, LaserEmulator
from hw.emulators.panel import Screen, key_events, open_mock_pins
from hw.emulators.picamera import Picamera2StandIn
from hw.emulators.spectrometer import SpectrometerEmulator
from hw.faults import Fault
from hw.lasers.table import LASERS
from hw.pins import Pins
from hw.scanner import MAX_CHARACTERS, KeyDecoder
from hw.settings import SpectrometerSettings
from hw.spectrometers.table import SPECTROMETERS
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
        self._next: dict[Assay, int] = defaultdict(int)
        self._pending: dict[Assay, str] = {}
        self._on_scan: Callable[[str], None] = lambda code: None
        self._beam = cleanup.enter_context(closing(Beam(folder / LASER_LOG)))
        self.pins = Pins(open_mock_pins)
        self.display = Display(config.display, lambda _: self._screen)
        self._screen: Screen = Screen(self.display.size, self.display.mode)
        laser = resolve_name(LASERS[config.laser.model].emulator)
        self._laser: LaserEmulator = cleanup.enter_context(
            closing(laser(self._beam, config.laser, self.pins))
        )
        self.laser_settings = replace(config.laser, port=self._laser.port)
        if model := SPECTROMETERS.get(config.spectrometer.model):
            spectrometer = resolve_name(model.emulator)(self._beam, config.laser.wavelength_nm)
            self._spectrometer: SpectrometerEmulator = cleanup.enter_context(closing(spectrometer))
            self._set_lid(is_open=False)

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
        if name == "laser_reset":
            self._laser.set_fault(name)  # a replug does not wait for a test

    def press(self, button: str) -> None:
        if button not in vars(self._config.buttons):
            raise InputError(f"there is no button {button!r}")
        pin = self.pins.switch(getattr(self._config.buttons, button)).pin
        with self._lock:
            pin.drive_low()
            pin.drive_high()
            pin.clear_states()

    def listen_to_scanner(self, on_scan: Callable[[str], None]) -> None:
        self._on_scan = on_scan

    def scan(self, text: str) -> None:
        codes = list(KeyDecoder().feed(key_events(text)))
        if not codes:
            raise InputError(f"a scanner types 1 to {MAX_CHARACTERS} characters of a US keyboard")
        self._on_scan(codes[0])

    def screen(self) -> Image.Image | None:
        return self._screen.image

    def _next_sample(self, assay: Assay) -> Sample:
        """Raises Fault."""
        try:
            entries = self._entries_of(assay)
            with self._lock:
                entry = entries[self._next[assay]]
                self._next[assay] = (self._next[assay] + 1) % len(entries)
            return entry.load()
        except InputError as error:
            raise Fault("bad_replay", str(error)) from error

    def spectrum(self, request: Request, take: TakeSpectrum) -> Capture:
        """Calls `take` with the settings that bring the sample back on its own axis, in its own units.

        A spectrum with more points than the detector has pixels is taken in parts, as by turning a grating.
        """
        sample = request.emulated_sample or self._next_sample("spectrum")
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
                captures.append(take(self.spectrometer_settings()))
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
        stored = SPECTROMETERS[settings.model].stores_wavelengths
        return replace(
            settings,
            port=self._spectrometer.port,
            acquisitions=len(scene.light),
            wavelength_nm=() if stored else scene.wavelength_coefficients,
            usable_pixels=(0, scene.used_pixels - 1),
            wavelength_table_nm=scene.wavelength_table_nm,
            intensity_scale=1 / scene.gain,
        )

    def photo(self, request: Request, take: TakePhoto) -> Capture:
        """The sample fills the camera's frame, and keeps its flow unless another is given."""
        sample = request.emulated_sample or self._next_sample("filter")
        if not isinstance(sample, Photo):
            raise Fault("bad_replay", "the camera can only see a photo")
        settings = self._config.camera
        lamp = self.pins.output(settings.lamp_pin)
        lamp.pin.clear_states()
        scene = as_bytes(sample.pixels) if lamp.is_active else np.zeros(sample.pixels.shape, np.uint8)
        camera = partial(Picamera2StandIn, scene, settings.exposure_us, self._pending.pop("filter", None))
        taken = take(replace(settings, size=(scene.shape[1], scene.shape[0])), camera)
        photo = Photo(cast(Photo, taken.sample).pixels, request.flow_l_min or sample.flow_l_min)
        return Capture(photo, taken.details)

    def _entries_of(self, assay: Assay) -> Sequence[Entry]:
        if not self._entries.get(assay):
            from models.io.readers import read_entries

            self._entries[assay] = [entry for path in demo_samples(assay) for entry in read_entries(path)]
        return self._entries[assay]

    def _strike(self, fault: str | None) -> None:
        self._spectrometer.set_fault(fault)
        self._laser.set_fault(fault)
        self._set_lid(is_open=fault == "lid_open")
        self._beam.on_light = (lambda: self._set_lid(is_open=True)) if fault == "lid_opens" else lambda: None

    def _set_lid(self, is_open: bool) -> None:
        """Moves the lid's GPIO switch alone, so that it is the software's guard that must end the light."""
        pin = self.pins.switch(self._config.laser.lid_pin).pin
        pin.drive_high() if is_open else pin.drive_low()
        pin.clear_states()
