"""The preprocessing that suits a cohort. It looks at no label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.assays.recipe import Features
from models.assays.spectrum.preprocess import widest_step
from models.assays.spectrum.recipe import MAX_STEP_CM1, MIN_BINS, MIN_RANGE_CM1, SpectrumRecipe
from models.errors import InputError
from models.records.samples import Sample, Spectrum

_MAX_RANGE_CM1 = 20_000.0
_MAX_PAPER_SITES = 1000
_TEMPLATE_TESTS = 256


def choose_recipe(spectra: Sequence[Spectrum], sources: Sequence[str], paper: bool) -> SpectrumRecipe:
    """Over the range that all the spectra cover. Raises InputError, naming those that narrow it too far."""
    lows, highs = np.array([(spectrum.shift_cm1[0], spectrum.shift_cm1[-1]) for spectrum in spectra]).T
    low, high = lows.max(), highs.min()
    # One stray file must not quietly cost the model most of its bands.
    if not max(MIN_RANGE_CM1, np.median(highs - lows) / 2) <= high - low <= _MAX_RANGE_CM1:
        ranges = (
            f"{sources[at]} covers {lows[at]:.0f} to {highs[at]:.0f} cm⁻¹"
            for at in sorted({lows.argmax(), highs.argmin()})
        )
        raise InputError(
            f"the spectra have no usable range of Raman shifts in common: {' and '.join(ranges)}"
        )
    some = spectra[:: -(-len(spectra) // _TEMPLATE_TESTS)]
    usual_step_cm1 = float(np.median([widest_step(spectrum.shift_cm1, low, high) for spectrum in some]))
    recipe = replace(
        SpectrumRecipe.for_range(low, high), max_step_cm1=max(MAX_STEP_CM1, 1.1 * usual_step_cm1)
    )
    if paper:
        axis = spectra[0].shift_cm1
        sites = min(int(((axis >= low) & (axis <= high)).sum()), _MAX_PAPER_SITES)
        recipe = replace(recipe, bins=max(sites, MIN_BINS), normalisation="unit_range")
    for _ in range(2):  # the second mean is of aligned spectra, and sharper
        if rows := [item.rows[0] for item in recipe.extract(some) if isinstance(item, Features)]:
            recipe = replace(recipe, template=tuple(np.mean(rows, axis=0, dtype=float).round(3).tolist()))
    return recipe


def known_samples(recipe: SpectrumRecipe) -> list[Sample]:
    """Made-up bands on a slope, with noise and a spike, on an axis that is not the model's."""
    rng = np.random.default_rng(0)
    along = np.linspace(0, 1, 3 * recipe.bins + 1)
    shift_cm1 = recipe.low_cm1 + along * (recipe.high_cm1 - recipe.low_cm1)
    # The cohort's mean bands, a little displaced, give the alignment a clear answer.
    usual = np.interp(shift_cm1 - 1.3, recipe.centres_cm1, recipe.template or np.zeros(recipe.bins))
    samples: list[Sample] = []
    for _ in range(2):
        bands = rng.uniform(200, 800, 8) @ (1 / (1 + ((along - rng.random((8, 1))) / 0.012) ** 2))
        counts = rng.normal(6000 - 1500 * along + 3000 * usual / (np.ptp(usual) or 1) + bands, 10).round()
        counts[len(counts) // 3] += 200
        samples.append(Spectrum(shift_cm1, counts[None], simulated=True))
    return samples
