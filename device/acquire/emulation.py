"""Emulated hardware: which sample is in the holder, which fault strikes next, and the front panel."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, cast

import numpy as np
from PIL import Image

from device.acquire.capture import Capture, Request
from device.acquire.hardware import OpenCamera, TakePhoto, TakeSpectrum
from device.acquire.injected_faults import (
    ALL_FAULTS,
    BREATH_FAULTS,
    DRIFT_CM1,
    LASTING_FAULTS,
    PHOTO_FAULTS,
    SPECTRUM_FAULTS,
)
from device.config import Config
from hw.display import Display
from hw.emulators.beam import Beam, LaserEmulator
from hw.emulators.flow_sensor import FlowSensorBus
from hw.emulators.panel import Screen, key_events, open_mock_pins
from hw.emulators.picamera import Picamera2StandIn
from hw.emulators.spectrometer import SpectrometerEmulator
from hw.faults import Fault
from hw.lasers.table import LASERS
from hw.pins import Pins
from hw.scanner import MAX_CHARACTERS, KeyDecoder
from hw.settings import CameraSettings, SpectrometerSettings
from hw.spectrometers.table import SPECTROMETERS
from models.assays.filter.holder import as_bytes
from models.demo import demo_samples
from models.errors import InputError
from models.records.samples import Assay, Entry, Photo, Sample, Spectrum

LASER_LOG = "emulated-laser.log"


class Emulation:
    faults: ClassVar = ALL_FAULTS

    def __init__(self, config: Config, folder: Path, cleanup: ExitStack) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._entries: dict[Assay, Sequence[Entry]] = {}
        self._next: dict[Assay, int] = defaultdict(int)
        self._pending: str | None = None
        self._lasting: set[str] = set()
        self.child_setup: tuple[Callable[[], object], ...] = ()
        self._on_scan: Callable[[str], None] = lambda code: None
        self._beam = cleanup.enter_context(closing(Beam(folder / LASER_LOG)))
        self.pins = Pins(open_mock_pins)
        self.display = Display(config.display, lambda _: self._screen)
        self._screen: Screen = Screen(self.display.size, self.display.mode)
        self.laser_settings = config.fitted_laser
        self._laser: LaserEmulator | None = None
        self._spectrometer: SpectrometerEmulator
        if model := SPECTROMETERS.get(config.spectrometer.model):
            if laser := LASERS[self.laser_settings.model].emulator:
                self._laser = emulated = resolve_name(laser)(self._beam, config.laser, self.pins)
                cleanup.callback(emulated.close)
                self.laser_settings = replace(self.laser_settings, port=emulated.port)
            self._spectrometer = resolve_name(model.emulator)(self._beam, config.laser.wavelength_nm)
            cleanup.callback(self._spectrometer.close)
            self._set_lid(is_open=False)
            if model.usb_vendors:
                with suppress(ImportError):  # the driver then says which extra to install
                    from hw.emulators.usb_backend import plug_in

                    cleanup.callback(plug_in(self._spectrometer.port))
                    self.child_setup = (partial(plug_in, self._spectrometer.port),)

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
        """Most faults strike the next test, if it uses that part, and are then forgotten."""
        if name not in self.faults:
            raise InputError(f"there is no fault {name!r}; choose from {', '.join(self.faults)}")
        if name == "none":
            self._pending, self._lasting, self._screen.fails_once = None, set(), False
        elif name == "display_bus":
            self._screen.fails_once = True
        elif name in LASTING_FAULTS:
            self._lasting.add(name)
        elif name != "laser_reset":
            self._pending = name
        elif self._laser:  # a replug does not wait for a test
            self._laser.set_fault(name)
        if self._config.spectrometer.model in SPECTROMETERS:
            self._spectrometer.link.is_plugged_in = "no_spectrometer" not in self._lasting

    def end_test(self) -> None:
        """A fault that this test never reached must not strike a later one."""
        self._pending = None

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

    def require_scanner(self) -> None:
        """It is always there."""

    def scan(self, text: str) -> None:
        codes = list(KeyDecoder().feed(key_events(text)))
        if not codes:
            raise InputError(f"a scanner types 1 to {MAX_CHARACTERS} characters of a US keyboard")
        self._on_scan(codes[0])

    def screen(self) -> Image.Image | None:
        return self._screen.image

    def flow_bus(self, breath: tuple[float, float] | None) -> Callable[[], Any]:
        """The emulated subject does as asked."""
        fault = self._take_fault(BREATH_FAULTS) if breath and self._pending in BREATH_FAULTS else None
        if "no_flow_sensor" in self._lasting:
            fault = "no_flow_sensor"
        flow_l_min, seconds = breath or (0, 0)
        return partial(FlowSensorBus, flow_l_min, seconds, fault)

    def camera(
        self, scene: Photo | None = None, fault: str | None = None
    ) -> tuple[CameraSettings, OpenCamera]:
        """A camera whose frame the scene fills."""
        pixels = as_bytes(scene.pixels) if scene else np.zeros((64, 64), np.uint8)
        fault = "no_camera" if "no_camera" in self._lasting else fault
        settings = replace(self._config.camera, size=(pixels.shape[1], pixels.shape[0]))
        return settings, partial(Picamera2StandIn, pixels, fault=fault)

    def spectrometer_is_plugged_in(self) -> bool:
        return self._spectrometer.link.is_plugged_in

    def spectrum(self, request: Request, take: TakeSpectrum) -> Capture:
        fault = self._take_fault(SPECTRUM_FAULTS)
        if request.trained.separate_spots and not request.next_spot:
            request = replace(request, next_spot=_already_there)
        with self._holding("spectrum", request, fault) as sample:
            return self._replay_spectrum(sample, fault, request, take)

    def photo(self, request: Request, take: TakePhoto) -> Capture:
        """The sample keeps its flow, unless another is given."""
        fault, wanted = self._take_fault(PHOTO_FAULTS), request.config.camera
        with self._holding("filter", request, fault) as sample:
            if not isinstance(sample, Photo):
                raise Fault("bad_replay", "the camera can only see a photo")
            lamp = self.pins.output(wanted.lamp_pin)
            lamp.pin.clear_states()
            settings, camera = self.camera(sample if lamp.is_active else Photo(sample.pixels * 0), fault)
            # It stands in for whichever camera took the replayed photo.
            trained = replace(request.trained, instruments=())
            request = replace(request, trained=trained, flow_l_min=request.flow_l_min or sample.flow_l_min)
            return take(
                request, replace(wanted, size=settings.size), partial(camera, exposure_us=wanted.exposure_us)
            )

    def _take_fault(self, kinds: dict[str, str]) -> str | None:
        fault, self._pending = self._pending, None
        return fault if fault in kinds else None

    @contextmanager
    def _holding(self, assay: Assay, request: Request, fault: str | None) -> Iterator[Sample]:
        """The sample stays in the holder after a fault, so that Retry measures it again."""
        if request.emulated_sample:
            yield request.emulated_sample
            return
        index, moves_on = self._next[assay], True
        try:
            entries = self._entries_of(assay)
            yield entries[index].load()
            moves_on = fault in (None, "leftover", "noise")
        except InputError as error:
            raise Fault("bad_replay", str(error)) from error
        except Fault as error:
            moves_on = error.code == "bad_replay"
            raise
        finally:
            with self._lock:
                if moves_on and self._next[assay] == index:
                    self._next[assay] = (index + 1) % len(self._entries.get(assay) or [None])

    def _replay_spectrum(
        self, sample: Sample, fault: str | None, request: Request, take: TakeSpectrum
    ) -> Capture:
        """Calls `take` with the settings that bring the sample back on its own axis, in its own units.

        A spectrum with more points than the detector has pixels is taken in parts, as by turning a grating.
        """
        if not (
            isinstance(sample, Spectrum) and sample.counts.shape[1] > 1 and np.isfinite(sample.counts).all()
        ):
            raise Fault("bad_replay", "only a spectrum without gaps can be sent as counts")
        if sample.shift_cm1[-1] + DRIFT_CM1 >= 1e7 / self._config.laser.wavelength_nm:
            raise Fault("bad_replay", "its Raman shifts are beyond this laser's reach")
        shift_cm1 = np.asarray(sample.shift_cm1, np.float64) + (DRIFT_CM1 if fault == "axis_drift" else 0)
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
                captures.append(take(request, self.spectrometer_settings(request.config)))
                request = replace(request, next_spot=request.next_spot and _already_there)
        finally:
            self._strike(None)
        parts = [cast(Spectrum, each.sample) for each in captures]
        whole = Spectrum(
            np.concatenate([part.shift_cm1 for part in parts]),
            np.hstack([part.counts for part in parts]),
            any(part.saturated for part in parts),
        )
        return Capture(whole, captures[0].details)

    def spectrometer_settings(self, config: Config | None = None) -> SpectrometerSettings:
        settings, scene = (config or self._config).spectrometer, self._spectrometer.scene
        stored = SPECTROMETERS[settings.model].stores_wavelengths
        return replace(
            settings,
            port=self._spectrometer.port if self.spectrometer_is_plugged_in() else "/dev/unplugged",
            acquisitions=len(scene.light),
            wavelength_nm=() if stored else scene.wavelength_coefficients,
            usable_pixels=(0, scene.used_pixels - 1),
            wavelength_table_nm=scene.wavelength_table_nm,
            intensity_scale=1 / scene.gain,
        )

    def _entries_of(self, assay: Assay) -> Sequence[Entry]:
        if not self._entries.get(assay):
            from models.io.readers import read_entries

            self._entries[assay] = [entry for path in demo_samples(assay) for entry in read_entries(path)]
        return self._entries[assay]

    def _strike(self, fault: str | None) -> None:
        self._spectrometer.set_fault("no_spectrometer" if "no_spectrometer" in self._lasting else fault)
        if self._laser:
            self._laser.set_fault(fault)
        self._set_lid(is_open=fault == "lid_open")
        self._beam.on_light = (lambda: self._set_lid(is_open=True)) if fault == "lid_opens" else lambda: None

    def _set_lid(self, is_open: bool) -> None:
        """Moves the lid's GPIO switch alone, so that it is the software's guard that must end the light."""
        pin = self.pins.switch(self._config.laser.lid_pin).pin
        pin.drive_high() if is_open else pin.drive_low()
        pin.clear_states()


def _already_there(spot: int, spots: int) -> None:
    """The rows of a replayed spectrum need nobody to move the chip."""
