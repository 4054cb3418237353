"""Raw counts to baseline-free bins, with the checks that need no training."""

from dataclasses import dataclass

import numpy as np

from models.codes import Rejection
from models.raman.alignment import Aligner
from models.raman.baseline import Baseline
from models.raman.resample import Resampler
from models.raman.spikes import has_cliff, pixel_noise, remove_spikes
from models.samples import Bools, Floats

_AXIS_SLACK_CM1 = 8.0  # a calibration error, not a missing part
_MIN_PIXELS = 32
_FLAT = 1e-5  # of the highest count: what rounding to six digits leaves of a smooth curve
_MIN_SIGNAL_TO_NOISE = 1.25  # white noise measures 1

# In order of precedence.
FAULTS = (
    Rejection("not_finite", "a count is missing or infinite"),
    Rejection("flat", "the spectrum has no features"),
    Rejection("clipped", "the spectrum is cut off at its highest value"),
    Rejection("spikes", "one is too wide to remove"),
    Rejection("noise_only", "no band stands out"),
)
# The columns of `Processed.quality`. Signal is the standard deviation of the baseline-free bins.
QUALITY = ("signal", "signal_to_noise", "level_share")


@dataclass(frozen=True, eq=False)
class Processed:
    standardised: Floats  # (rows, bins), each row with mean 0 and standard deviation 1
    quality: Floats  # (rows, len(QUALITY))
    faults: Bools  # (rows, len(FAULTS))


@dataclass(frozen=True, eq=False)
class Grid:
    """A model's bins, and the steps that work on them whatever the instrument."""

    edges_cm1: Floats
    baseline: Baseline
    aligner: Aligner | None


def check_axis(shift_cm1: Floats, edges_cm1: Floats) -> Rejection | None:
    low, high = edges_cm1[0], edges_cm1[-1]
    inside = shift_cm1[_window(shift_cm1, edges_cm1)]
    if not len(inside) or inside[0] > low + _AXIS_SLACK_CM1 or inside[-1] < high - _AXIS_SLACK_CM1:
        has = f"{shift_cm1[0]:.0f} to {shift_cm1[-1]:.0f} cm⁻¹" if len(shift_cm1) else "nothing"
        return Rejection("axis_range", f"the axis covers {has}, and the model needs {low:.0f} to {high:.0f}")
    if len(inside) < _MIN_PIXELS:
        return Rejection("low_resolution", f"the model's range holds only {len(inside)} points")
    return None


def enough_are_sound(sound: int, acquisitions: int) -> bool:
    """A test survives the loss of a third of its acquisitions; a long one would otherwise seldom pass."""
    return 3 * sound >= 2 * acquisitions


class Preprocessor:
    """For all spectra on one axis, which has passed `check_axis`."""

    def __init__(self, shift_cm1: Floats, grid: Grid, spike_cm1: float) -> None:
        self._grid = grid
        self._window = _window(shift_cm1, grid.edges_cm1)
        inside = shift_cm1[self._window]
        self._step_cm1 = float(
            np.sort(np.diff(inside))[len(inside) // 2]
        )  # the median, as an axis may have a gap
        self._spike_pixels = min(round(spike_cm1 / self._step_cm1), len(inside) // 8)
        self._resample = Resampler(inside)
        self._pixels_in_bin = max((len(inside) - 1) / (len(grid.edges_cm1) - 1), 1.0)

    def __call__(self, counts: Floats) -> Processed:
        grid = self._grid
        counts = np.asarray(counts[:, self._window], np.float64)
        top = counts.max(axis=1, keepdims=True)
        repeats = counts[:, 1:] == counts[:, :-1]
        level = repeats[:, 1:] & repeats[:, :-1]  # three equal pixels in a row
        clipped = (level & (counts[:, 2:] == top)).any(axis=1)
        # Working in units of the highest count keeps every later step finite.
        unit = np.maximum(top, -counts.min(axis=1, keepdims=True))
        finite = np.isfinite(unit)
        counts = np.divide(counts, unit, out=np.zeros(counts.shape), where=finite & (unit > 0))

        noise = pixel_noise(counts, self._step_cm1)
        if self._spike_pixels:
            counts = remove_spikes(counts, noise, self._spike_pixels)
        binned = self._resample(counts, grid.edges_cm1)
        if grid.aligner:
            binned = self._resample(counts, grid.edges_cm1 + grid.aligner(binned))
        bands = binned - grid.baseline(binned)
        bands -= bands.mean(axis=1, keepdims=True)
        signal = np.maximum(np.sqrt(np.vecdot(bands, bands) / bands.shape[1]), _FLAT)
        signal_to_noise = signal / np.maximum(noise[:, 0] / self._pixels_in_bin**0.5, _FLAT * signal)

        quality = [signal * unit[:, 0], signal_to_noise, level.sum(axis=1) / level.shape[1]]
        faults = [
            ~finite[:, 0],
            signal <= _FLAT,
            clipped,
            has_cliff(counts, noise, self._step_cm1),
            signal_to_noise < _MIN_SIGNAL_TO_NOISE,
        ]
        return Processed(bands / signal[:, None], np.array(quality).T, np.array(faults).T)


def _window(shift_cm1: Floats, edges_cm1: Floats) -> slice:
    """The pixels that reach into the bins. What lies outside, such as a saturated laser line, is ignored."""
    start, stop = np.searchsorted(shift_cm1, [edges_cm1[0], edges_cm1[-1]]).tolist()
    return slice(max(start - 1, 0), stop + 1)
