"""Simulated SERS spectra of breath, shaped after the tensor-network paper's description of its cohort.

The paper gives band positions and their order by stage, and no numbers: every size here is an assumption.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from models.records.samples import Floats, Sample, Spectrum

CLASSES = ("healthy", "benign", "early", "advanced")
PAPER_SUBJECTS = (25, 24, 24, 57)
SHIFT_CM1 = np.linspace(400, 1800, 1001).round(2)

# Centre and full width in cm⁻¹, and height relative to the strongest band of the chip's own tag molecule.
_CHIP_BANDS = np.array(
    [
        (465, 22, 0.10),
        (635, 16, 0.14),
        (725, 18, 0.09),
        (820, 20, 0.08),
        (1005, 9, 0.16),
        (1078, 15, 1.00),
        (1142, 16, 0.30),
        (1180, 14, 0.24),
        (1390, 22, 0.20),
        (1438, 20, 0.28),
        (1582, 17, 0.70),
    ]
)
# Bands of the captured aldehydes: at 900 and 1615 they grow with stage, and at 990 one appears late.
_MARKER_BANDS = np.array([(900, 18, 0.30), (1615, 18, 0.45), (990, 12, 0.22)])
# What another supplier's chips add: the broad D and G bands of the carbon that contaminates many SERS surfaces.
_CARBON_BANDS = np.array([(1350, 180, 0.5), (1590, 110, 0.5)])
_BURDEN = {"healthy": 0.16, "benign": 0.21, "early": 0.55, "advanced": 1.10}
_BURDEN_SPREAD = 0.22  # between subjects, in logarithms; healthy and benign overlap
_CHIPS_IN_LOT = 20
_PEAK_COUNTS = 7000
_READ_NOISE_COUNTS = 8
_SPIKE_CHANCE = 0.15
_DRIFT_CM1 = 0.7


def simulate_cohort(
    seed: int, subjects: Sequence[int] = PAPER_SUBJECTS, acquisitions: int = 1, other_chips: bool = False
) -> Iterator[tuple[Sample, dict[str, str]]]:
    """One test for each subject, with its columns. `subjects` counts those of each of CLASSES."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(CLASSES, subjects)).tolist()  # so that no lot goes with a class
    for number, label in enumerate(labels):
        if number % _CHIPS_IN_LOT == 0:
            lot = rng.lognormal(0, 0.06, len(_CHIP_BANDS))
        bands = _bands(rng, label, lot)
        counts = _measure(rng, np.vstack([bands, _CARBON_BANDS]) if other_chips else bands, acquisitions)
        columns = {
            "subject": f"SIM{seed}-{number + 1:04}",
            "label": label,
            "lot": f"L{number // _CHIPS_IN_LOT + 1:02}",
        }
        yield Spectrum(SHIFT_CM1, counts, simulated=True), columns


def demo_cohort(seed: int) -> Iterator[tuple[Sample, dict[str, str]]]:
    """Larger than the paper's, whose 24 subjects a class cannot support a promise of 95%."""
    return simulate_cohort(seed, (200, 200, 200, 200))


def _bands(rng: np.random.Generator, label: str, lot: Floats) -> Floats:
    """One subject's breath on one chip."""
    chip, markers = _CHIP_BANDS.copy(), _MARKER_BANDS.copy()
    chip[:, 2] *= lot * rng.lognormal(0, 0.06, len(chip))
    burden = _BURDEN[label] * rng.lognormal(0, _BURDEN_SPREAD)
    markers[:, 2] *= burden * rng.lognormal(0, 0.1, len(markers)) * (1, 1, label == "advanced")
    markers[1, 0] += rng.uniform(-4, 4)
    # Food, smoke and room air leave small bands that say nothing of disease.
    others = rng.uniform((450, 12, 0), (1750, 30, 0.04), (3, 3))
    return np.vstack([chip, markers, others])


def _measure(rng: np.random.Generator, bands: Floats, acquisitions: int) -> Floats:
    true_cm1 = SHIFT_CM1 + rng.normal(0, _DRIFT_CM1) + rng.normal(0, 3e-4) * (SHIFT_CM1 - SHIFT_CM1.mean())
    centres, widths, heights = bands.T
    shapes = 1 / (1 + (2 * (true_cm1 - centres[:, None]) / widths[:, None]) ** 2)
    hump = np.exp(-(((true_cm1 - rng.uniform(300, 1300)) / rng.uniform(800, 1400)) ** 2))
    fluorescence = rng.lognormal(-0.3, 0.35) * hump
    # Each acquisition lights another spot of the chip, with its own enhancement.
    spots = heights * rng.lognormal(0, 0.04, (acquisitions, len(bands)))
    gain = _PEAK_COUNTS * rng.lognormal(0, 0.2) * rng.lognormal(0, 0.1, (acquisitions, 1))
    counts = rng.normal(rng.poisson(gain * (spots @ shapes + fluorescence)), _READ_NOISE_COUNTS)
    for row in counts:
        if rng.random() < _SPIKE_CHANCE:
            start = rng.integers(len(row))
            row[start : start + rng.integers(1, 4)] += rng.uniform(1000, 15000)
    return np.asarray(counts.round())
