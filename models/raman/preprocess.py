"""Raw counts to normalised bins, with the checks that need no training."""

from dataclasses import dataclass

import numpy as np

from models.codes import Rejection
from models.raman.baseline import Baseline
from models.raman.resample import Resampler
from models.raman.spikes import has_cliff, pixel_noise, remove_spikes
from models.samples import Bools, Floats

_AXIS_SLACK_CM1 = 8.0  # a calibration error, not a missing part
_MIN_PIXELS = 32
_CLIPPED_PIXELS = 3
_FLAT = 1e-5  # of the highest count: what rounding to six digits leaves of a smooth curve
_MIN_STRUCTURE = 1.25

# In order of precedence.
FAULTS = (
    Rejection("not_finite", "a count is missing or infinite"),
    Rejection("flat", "the spectrum has no features"),
    Rejection("clipped", "the spectrum is cut off at its highest value"),
    Rejection("spikes", "one is too wide to remove"),
    Rejection("noise_only", "no band stands out"),
)


@dataclass(frozen=True, eq=False)
class Processed:
    corrected: Floats  # (rows, bins): free of spikes and baseline, in units of the row's highest count
    signal_to_noise: Floats  # (rows,)
    faults: Bools  # (rows, len(FAULTS))


def check_axis(shift_cm1: Floats, edges_cm1: Floats) -> Rejection | None:
    low, high = edges_cm1[0], edges_cm1[-1]
    inside = shift_cm1[_window(shift_cm1, edges_cm1)]
    if not len(inside) or inside[0] > low + _AXIS_SLACK_CM1 or inside[-1] < high - _AXIS_SLACK_CM1:
        has = f"{shift_cm1[0]:.0f} to {shift_cm1[-1]:.0f} cm⁻¹" if len(shift_cm1) else "nothing"
        return Rejection("axis_range", f"the axis covers {has}, and the model needs {low:.0f} to {high:.0f}")
    if len(inside) < _MIN_PIXELS:
        return Rejection("low_resolution", f"the model's range holds only {len(inside)} points")
    return None


class Preprocessor:
    """For all spectra on one axis, which has passed `check_axis`."""

    def __init__(self, shift_cm1: Floats, edges_cm1: Floats, spike_cm1: float, baseline: Baseline) -> None:
        self._window = _window(shift_cm1, edges_cm1)
        inside = shift_cm1[self._window]
        self._step_cm1 = float(inside[-1] - inside[0]) / (len(inside) - 1)
        self._spike_pixels = min(round(spike_cm1 / self._step_cm1), len(inside) // 8)
        self._resample = Resampler(inside, edges_cm1)
        self._pixels_in_bin = max((len(inside) - 1) / (len(edges_cm1) - 1), 1.0)
        self._baseline = baseline

    def __call__(self, counts: Floats) -> Processed:
        counts = np.asarray(counts[:, self._window], np.float64)
        top, bottom = counts.max(axis=1, keepdims=True), counts.min(axis=1, keepdims=True)
        at_top = counts == top
        clipped = (at_top[:, 1:] & at_top[:, :-1]).sum(axis=1) >= _CLIPPED_PIXELS - 1
        size = np.maximum(top, -bottom)
        finite = np.isfinite(size)
        counts = np.divide(counts, size, out=np.zeros(counts.shape), where=finite & (size > 0))

        noise = pixel_noise(counts, self._step_cm1)
        if self._spike_pixels:
            counts = remove_spikes(counts, noise, self._spike_pixels)
        binned = self._resample(counts)
        corrected = binned - self._baseline(binned)
        signal = corrected.std(axis=1)
        signal_to_noise = signal / np.maximum(noise[:, 0] / self._pixels_in_bin**0.5, _FLAT * signal + 1e-300)
        faults = [
            ~finite[:, 0],
            signal < _FLAT,
            clipped,
            has_cliff(counts, noise, self._step_cm1),
            signal_to_noise < _MIN_STRUCTURE,
        ]
        return Processed(corrected, signal_to_noise, np.array(faults).T)


def _window(shift_cm1: Floats, edges_cm1: Floats) -> slice:
    """The pixels that reach into the bins. What lies outside, such as a saturated laser line, is ignored."""
    start, stop = np.searchsorted(shift_cm1, [edges_cm1[0], edges_cm1[-1]]).tolist()
    return slice(max(start - 1, 0), stop + 1)
