"""What each assay measures for a calibration or a control, and how that is judged."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from msgspec.structs import replace

from device.config import ControlSettings
from device.quality.blank import read_blank
from device.quality.runs import Failure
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
            raise Failure(
                f"Even when corrected, a band is {match.residual_cm1:.1f} cm⁻¹ off. "
                "Have the spectrometer's wavelengths recalibrated."
            )
        return replace(
            run,
            message=f"The axis was up to {match.error_cm1:.1f} cm⁻¹ off; "
            f"corrected, {len(match.bands_cm1)} bands fit within {match.residual_cm1:.1f}.",
            shift_correction=match.correction,
            substance=substance,
            bands_cm1=match.bands_cm1,
            height=match.height,
        )

    def check(self, run: Control, sample: Sample, calibration: Calibration | None) -> Control:
        substance = self.limits.standard
        match = match_standard(cast(Spectrum, sample), substance)
        run = replace(run, substance=substance, bands_cm1=match.bands_cm1, height=match.height)
        if match.error_cm1 > self.limits.shift_tolerance_cm1:
            return failed(run, f"A band is {match.error_cm1:.1f} cm⁻¹ off. Calibrate, then repeat.")
        run = replace(run, message=f"Bands are within {match.error_cm1:.1f} cm⁻¹.")
        before = calibration.height if calibration and calibration.substance == substance else None
        return _judge_signal(run, match.height / before if before else None, self.limits, "laser")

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
        message = f"The light fell to {blank.evenness:.0%} across the filter, and is now evened out."
        return replace(run, message=message, flat_field=blank.surface, paper=blank.paper)

    def check(self, run: Control, sample: Sample, calibration: Calibration | None) -> Control:
        blank = read_blank(cast(Photo, sample))
        run = replace(run, paper=blank.paper, evenness=round(blank.evenness, 3))
        if blank.evenness < MIN_EVENNESS:
            return failed(
                run, f"The light falls to {blank.evenness:.0%} across the filter. Calibrate, then repeat."
            )
        run = replace(run, message="The filter is sharp and evenly lit.")
        before = calibration.paper if calibration else None
        return _judge_signal(run, blank.paper / before if before else None, self.limits, "lamp")

    def emulated(self, side: int = 640, radius: float = 260.0) -> Photo:
        """Evenly lit, since the photos that are replayed later owe nothing to the emulated lamp."""
        y, x = (np.ogrid[:side, :side][axis] + 0.5 - side / 2 for axis in (0, 1))
        inside = np.maximum(radius - np.hypot(x, y), 0.04 * radius - np.hypot(x, y + MARK_DISTANCE * radius))
        return Photo((20 + 180 * np.clip(inside + 0.5, 0, 1)).astype(np.uint8))


REFERENCES: dict[Assay, type[ShiftStandard | BlankFilter]] = {
    "filter": BlankFilter,
    "spectrum": ShiftStandard,
}


def failed(run: Control, message: str) -> Control:
    return replace(run, passed=False, title="Control failed", message=message)


def _judge_signal(run: Control, ratio: float | None, limits: ControlSettings, source: str) -> Control:
    if ratio is None:
        verdict = "Calibrate with this reference to have the signal's strength checked too."
    else:
        verdict = f"The signal is {ratio:.0%} of that at calibration."
        if abs(ratio - 1) > limits.intensity_tolerance:
            return failed(run, f"{verdict} Check the {source} and optics.")
    return replace(run, message=f"{run.message} {verdict}")
