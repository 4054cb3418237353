"""A training set with one row for each acquisition, followed by any variants of those."""

import numpy as np

from models.analysis.model import mean_by_test, stack_rows
from models.records.samples import Bools, Floats, Ints
from training.fit.principal import Components, quick_components
from training.fit.spectrum.ridge import SITES
from training.fit.trainer import TrainingSet

# A few hundred variants teach the model what to ignore. More only crowd out the measured spectra.
_LEAST_VARIANTS = 300
_VARIANT_SHARE = 0.2


class Rows:
    def __init__(self, data: TrainingSet, seed: int) -> None:
        self._data = data
        self.values = stack_rows(data.features).astype(np.float64)
        self.quality = np.concatenate([item.measures["quality"] for item in data.features])
        self.measured = slice(len(self.values))
        self._tests = np.arange(len(data.features)).repeat([len(item.rows) for item in data.features])
        self._components: dict[bytes, Components] = {}
        self._add_variants(seed)

    def _add_variants(self, seed: int) -> None:
        """A variant belongs to its source's test, so it is always in the same fold."""
        variants = [item.measures.get("variant_rows", self.values[:0]) for item in self._data.features]
        tests = np.arange(len(variants)).repeat(list(map(len, variants)))
        wanted = max(_LEAST_VARIANTS, int(_VARIANT_SHARE * len(self.values)))
        chosen = np.random.default_rng(seed).permutation(len(tests))[:wanted]
        self.values = np.vstack([self.values, np.concatenate(variants)[chosen]])
        self._tests = np.r_[self._tests, tests[chosen]]

    @property
    def labels(self) -> Ints:
        return self._data.labels[self._tests]

    @property
    def groups(self) -> Ints:
        return self._data.groups[self._tests]

    @property
    def sites(self) -> Ints:
        return self._data.sites[self._tests]

    def folds(self, seed: int, count: int = 5) -> Ints:
        return self._data.folds(seed, count)[self._tests]

    def components(self, keep: Bools) -> Components:
        """Remembered, since they are costly, and the model and the input checks use the same folds."""
        if (key := keep.tobytes()) not in self._components:
            self._components[key] = quick_components(self.values[keep], SITES)
        return self._components[key]

    def by_test(self, by_row: Floats) -> Floats:
        """The mean over each test's measured rows."""
        return mean_by_test(by_row[self.measured], self._data.features)
