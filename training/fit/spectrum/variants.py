"""What each training spectrum would have looked like on an instrument with another response and a lower resolution."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.assays.recipe import Features
from models.assays.spectrum.preprocess import Change, Preprocessor
from models.assays.spectrum.recipe import SpectrumRecipe
from models.records.codes import Rejection
from models.records.samples import Floats, Spectrum

# Tilt and blur go well beyond what the model should tolerate, since a model is weakest at the edge of what it saw.
_MAX_TILT = 0.4  # at either end of the range
_MAX_BOW = 0.2
_MAX_BLUR_CM1 = 14.0  # full width at half height


class TrainingRecipe(SpectrumRecipe):
    """Extracts the same features, and keeps those of a variant beside them. It is saved as its parent."""

    def extract_batch(
        self, preprocess: Preprocessor, spectra: Sequence[Spectrum], change: Change | None = None
    ) -> list[Features | Rejection]:
        along = np.interp(preprocess.shift_cm1, [self.low_cm1, self.high_cm1], [-1, 1])

        def vary(counts: Floats) -> Floats:
            return np.array([_variant(row, along, preprocess.step_cm1) for row in counts])

        measured = super().extract_batch(preprocess, spectra, change)
        varied = super().extract_batch(preprocess, spectra, vary)
        return [
            replace(item, measures={**item.measures, "variant_rows": variant.rows})
            if isinstance(item, Features) and isinstance(variant, Features)
            else item
            for item, variant in zip(measured, varied, strict=True)
        ]


def _variant(counts: Floats, along: Floats, step_cm1: float) -> Floats:
    """The change depends on the counts alone, so that no order or batch alters the model."""
    tilt, bow, blur = np.random.default_rng(zlib.crc32(counts.tobytes())).uniform([-1, -1, 0.01], 1).tolist()
    sigma_px = min(blur * _MAX_BLUR_CM1 / 2.355 / step_cm1, len(along) / 8)
    reach = int(4 * sigma_px)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_px) ** 2)
    tilted = counts * (1 + _MAX_TILT * tilt * along + _MAX_BOW * bow * (along**2 - 0.5))
    padded = tilted.take(np.arange(-reach, len(along) + reach), mode="clip")
    return np.convolve(padded, kernel / kernel.sum(), "valid")
