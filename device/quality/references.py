"""What each assay measures for a calibration or a control, and how that is judged."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from msgspec.structs import replace

from device.config import ControlSettings
from device.quality.blank import read_blank
from device.quality.runs import Failure, explained, failed
from device.quality.standards import BANDS_CM1, match_standard
from models.assays.filter.holder import MARK_DISTANCE
from models.records.quality import Calibration, Control
from models.records.samples import Assay, Photo, Sample, Spectrum

ACQUISITIONS = 3  # their median is free of cosmic rays
MIN_EVENNESS = 0.85


@dataclass(frozen=True)
class ShiftStandard:
    """`calibrate` and `check` fill in a run from a sample. They raise Failure if it is not this reference."""

    limits: ControlSettings

    @property
    def name(self) -> str:
        return f"the {self.limits.standard} standard"

    def calibrate(self, run: Calibration, sample: Sample) -> Calibration:
        substance = self.limits.standard
        match = match_standard(cast(Spectrum, sample), substance)
        if match.residual_cm1 > self.limits.shift_tolerance_cm1:
            raise Failure("axis_bent", residual_cm1=match.residual_cm1)
        run = replace(
            run,
            shift_correction=match.correction,
            substance=substance,
            bands_cm1=match.bands_cm1,
            height=match.height,
        )
        return explained(
            run,
            "axis_corrected",
            error_cm1=match.error_cm1,
            bands=len(match.bands_cm1),
            residual_cm1=match.residual_cm1,
        )

    def check(self, run: Control, sample: Sample, calibration: Calibration) -> Control:
        substance = self.limits.standard
        match = match_standard(cast(Spectrum, sample), substance)
        run = replace(run, substance=substance, bands_cm1=match.bands_cm1, height=match.height)
        if match.error_cm1 > self.limits.shift_tolerance_cm1:
            return failed(run, Failure("band_off", error_cm1=match.error_cm1))
        if abs((ratio := run.strength / calibration.strength) - 1) > self.limits.intensity_tolerance:
            return failed(run, Failure("laser_signal", ratio=ratio))
        return explained(run, "bands_pass", error_cm1=match.error_cm1, ratio=ratio)

    def emulated(self) -> Spectrum:
        """Equal bands at the tabulated positions."""
        shift_cm1 = np.linspace(250, 1800, 1024)
        bands = 20_000 / (1 + ((shift_cm1[:, None] - BANDS_CM1[self.limits.standard]) / 4) ** 2)
        return Spectrum(shift_cm1, np.tile(bands.sum(axis=1) + 500, (ACQUISITIONS, 1)))


@dataclass(frozen=True)
class BlankFilter:
    limits: ControlSettings
    name = "a new, blank filter"

    def calibrate(self, run: Calibration, sample: Sample) -> Calibration:
        blank = read_blank(cast(Photo, sample))
        return explained(
            replace(run, flat_field=blank.surface, paper=blank.paper), "light_evened", evenness=blank.evenness
        )

    def check(self, run: Control, sample: Sample, calibration: Calibration) -> Control:
        blank = read_blank(cast(Photo, sample))
        run = replace(run, paper=blank.paper, evenness=round(blank.evenness, 3))
        if blank.evenness < MIN_EVENNESS:
            return failed(run, Failure("light_uneven", evenness=blank.evenness))
        if abs((ratio := run.strength / calibration.strength) - 1) > self.limits.intensity_tolerance:
            return failed(run, Failure("lamp_signal", ratio=ratio))
        return explained(run, "blank_passes", ratio=ratio)

    def emulated(self, side: int = 640, radius: float = 260.0) -> Photo:
        """Evenly lit, since the photos that are replayed later owe nothing to the emulated lamp."""
        y, x = (np.ogrid[:side, :side][axis] + 0.5 - side / 2 for axis in (0, 1))
        inside = np.maximum(radius - np.hypot(x, y), 0.04 * radius - np.hypot(x, y + MARK_DISTANCE * radius))
        return Photo((20 + 180 * np.clip(inside + 0.5, 0, 1)).astype(np.uint8))


Reference = ShiftStandard | BlankFilter
REFERENCES: dict[Assay, type[Reference]] = {"filter": BlankFilter, "spectrum": ShiftStandard}
