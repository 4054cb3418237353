"""Raw counts to baseline-free bins, with the checks that need no training."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.assays.spectrum.alignment import Aligner
from models.assays.spectrum.baseline import Baseline
from models.assays.spectrum.clipping import is_clipped, level_pixels, level_share
from models.assays.spectrum.resample import Resampler
from models.assays.spectrum.spikes import has_cliff, pixel_noise, remove_spikes
from models.records.codes import Rejection
from models.records.samples import Bools, Floats

Change = Callable[[Floats], Floats]

_AXIS_SLACK_CM1 = 8.0  # a calibration error, not a missing part
_MIN_PIXELS = 32
_FLAT = 1e-5  # of the highest count: what rounding to six digits leaves of a smooth curve
_FLAT_IF_NOISELESS = 3e-3  # what the baseline leaves of a ramp or a curve
_MIN_SIGNAL_TO_NOISE = 1.25  # white noise measures 1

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
    standardised: Floats  # (rows, bins), each row with mean 0 and standard deviation 1
    # (rows, 4): the signal, which is the bands' standard deviation in counts; its ratio to the noise;
    # the share of the spectrum that is level; and the axis error in cm⁻¹, without its sign.
    quality: Floats
    faults: Bools  # (rows, len(FAULTS))


@dataclass(frozen=True, eq=False)
class Binning:
    """A model's bins, and the steps that work on them whatever the instrument."""

    edges_cm1: Floats
    baseline: Baseline
    aligner: Aligner | None


def check_axis(shift_cm1: Floats, edges_cm1: Floats, max_step_cm1: float) -> Rejection | None:
    low, high = edges_cm1[0], edges_cm1[-1]
    inside = shift_cm1[_window(shift_cm1, edges_cm1)]
    if not len(inside) or inside[0] > low + _AXIS_SLACK_CM1 or inside[-1] < high - _AXIS_SLACK_CM1:
        has = f"{shift_cm1[0]:.0f} to {shift_cm1[-1]:.0f} cm⁻¹" if len(shift_cm1) else "nothing"
        return Rejection("axis_range", f"the axis covers {has}, and the model needs {low:.0f} to {high:.0f}")
    if len(inside) < _MIN_PIXELS:
        return Rejection("low_resolution", f"the model's range holds only {len(inside)} points")
    if (step_cm1 := widest_step(inside, low, high)) > max_step_cm1:
        return Rejection("axis_range", f"the axis has a gap of {step_cm1:.0f} cm⁻¹")
    return None


def widest_step(shift_cm1: Floats, low_cm1: float, high_cm1: float) -> float:
    return float(np.diff(shift_cm1.clip(low_cm1, high_cm1)).max(initial=0))


def enough_are_sound(sound: int, acquisitions: int) -> bool:
    """A test survives the loss of a third of its acquisitions; a long one would otherwise seldom pass."""
    return 3 * sound >= 2 * acquisitions


class Preprocessor:
    """For all spectra on one axis, which has passed `check_axis`."""

    def __init__(self, shift_cm1: Floats, binning: Binning, spike_cm1: float) -> None:
        self._binning = binning
        self._window = _window(shift_cm1, binning.edges_cm1)
        self.shift_cm1 = inside = shift_cm1[self._window]
        # The median, as an axis may have a gap.
        self.step_cm1 = float(np.sort(np.diff(inside))[len(inside) // 2])
        self._spike_pixels = min(round(spike_cm1 / self.step_cm1), len(inside) // 8)
        self._resample = Resampler(inside)
        self._pixels_in_bin = max((len(inside) - 1) / (len(binning.edges_cm1) - 1), 1.0)

    def __call__(self, counts: Floats, change: Change | None = None) -> Processed:
        """Training may `change` the counts on `self.shift_cm1`, once the spikes are out of them."""
        binning = self._binning
        counts = np.asarray(counts[:, self._window], np.float64)
        # Working in units of the highest count keeps every later step finite.
        unit = np.abs(counts).max(axis=1, keepdims=True)
        finite = np.isfinite(unit)
        counts = np.divide(counts, unit, out=np.zeros(counts.shape), where=finite & (unit > 0))

        noise = pixel_noise(counts, self.step_cm1)
        level = level_pixels(counts)
        clipped = is_clipped(counts, level, noise)
        if self._spike_pixels:
            counts = remove_spikes(counts, noise, self._spike_pixels)
        resample = self._resample(change(counts) if change else counts)
        binned = resample(binning.edges_cm1)
        error_cm1: Floats = np.zeros(noise.shape)
        if binning.aligner:
            error_cm1 = binning.aligner(binned)
            binned = resample(binning.edges_cm1 + error_cm1)
        bands = binned - binning.baseline(binned)
        bands -= bands.sum(axis=1, keepdims=True) / bands.shape[1]
        signal = np.maximum(np.sqrt(np.vecdot(bands, bands) / bands.shape[1]), _FLAT)
        signal_to_noise = signal / np.maximum(noise[:, 0] / self._pixels_in_bin**0.5, _FLAT * signal)

        quality = [signal * unit[:, 0], signal_to_noise, level_share(level, binned), np.abs(error_cm1[:, 0])]
        faults = [
            ~finite[:, 0],
            (signal <= _FLAT) | ((noise[:, 0] <= _FLAT) & (signal < _FLAT_IF_NOISELESS)),
            clipped,
            has_cliff(counts, noise, signal, self.step_cm1),
            signal_to_noise < _MIN_SIGNAL_TO_NOISE,
        ]
        return Processed(bands / signal[:, None], np.array(quality).T, np.array(faults).T)


def _window(shift_cm1: Floats, edges_cm1: Floats) -> slice:
    """The pixels that reach into the bins. What lies outside, such as a saturated laser line, is ignored."""
    start, stop = np.searchsorted(shift_cm1, [edges_cm1[0], edges_cm1[-1]]).tolist()
    return slice(max(start - 1, 0), stop + 1)
