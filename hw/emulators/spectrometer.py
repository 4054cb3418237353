"""What the emulated spectrometers share: a sample in the beam, and a fault to inject."""

import time
from typing import ClassVar

import numpy as np

from hw.emulators.beam import Beam
from hw.emulators.link import Link
from hw.emulators.optics import Floats, Scene, project


class SpectrometerEmulator:
    """A subclass is made from a `Beam` and the laser's wavelength."""

    pixels: ClassVar[range]
    saturation: ClassVar[int]
    wavelength_terms: ClassVar[int] = 6  # how many coefficients it can store
    scene: Scene

    def __init__(self, beam: Beam, laser_nm: float, link: Link) -> None:
        self._beam, self._laser_nm, self.link = beam, laser_nm, link
        self._noise = np.random.default_rng(0)
        self._frames = self._lit_frames = 0
        self._last_level = 0.0
        self._last_frame = b""
        self.fault: str | None = None
        self.load(np.array([200.0, 2000.0]), np.zeros((1, 2)))

    @property
    def port(self) -> str:
        return self.link.port

    def close(self) -> None:
        self.link.close()

    def load(self, shift_cm1: Floats, values: Floats, saturate: bool = False) -> None:
        """Puts a sample in the beam. Each frame that is read in laser light sees the next row of `values`."""
        with self.link.lock:
            self._lit_frames = 0
            self.scene = project(
                shift_cm1,
                values,
                laser_nm=self._laser_nm,
                pixels=self.pixels,
                wavelength_terms=self.wavelength_terms,
                full_scale=self.saturation,
                saturate=saturate,
            )

    def set_fault(self, fault: str | None) -> None:
        with self.link.lock:
            if self.fault == "drip":
                self.link.drop_unsent()
            if "port_busy" in (fault, self.fault):
                self.link.occupy(fault == "port_busy")
            self.link.is_plugged_in = fault != "no_spectrometer"
            self.fault = fault

    def light_at(self, moment: float) -> float:
        return self._beam.level_at(moment) * (0.01 if self.fault == "dim" else 1.0)

    def detect(self, level: float, is_kept: bool = True) -> Floats:
        row = self._lit_frames
        self._lit_frames += bool(level) and is_kept
        return self.scene.counts(row, level, self._noise if self.fault == "noise" else None)

    def line_fault(self) -> str | None:
        """The line fails while the laser is on, which is the harder case."""
        return self.fault if self._beam.level else None

    def next_frame(self, exposure_s: float, runs_freely: bool = False) -> tuple[bytes, float]:
        """A frame of 16-bit pixels, and the monotonic time at which it is ready.

        If the detector `runs_freely`, the first frame after the light has changed is still an old one.
        """
        now = time.monotonic()
        if self.fault == "stale_frame" and self._last_frame:
            return self._last_frame, now
        level = self.light_at(now)
        is_old = runs_freely and level != self._last_level
        counts = np.rint(self.digitise(self.detect(self._last_level if is_old else level, not is_old)))
        self._last_level = level
        self._frames += 1
        counts[-1] += self._frames % 2  # the least read noise that makes each frame differ from the last
        self._last_frame = np.clip(counts, 0, 0xFFFF).astype("<u2").tobytes()
        return self._last_frame, now if is_old else now + exposure_s

    def digitise(self, light: Floats) -> Floats:
        return light + 1200  # the converter's offset
