"""The tensor-network paper's study of accuracy against χ, d and θ, one at a time."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from models.analysis.manifest import Card
from models.assays.spectrum.recipe import unit_range
from models.records.samples import Floats, Ints
from training.evaluate.cases import Cases
from training.evaluate.comparison import Method, cross_validate, thin
from training.evaluate.statistics import Estimate
from training.fit.spectrum import gtnc, ridge

MAX_FITTED = 150  # tests in a fold: the sweep is some sixty fits
MAX_JUDGED = 2000
GRID: dict[str, tuple[Any, ...]] = {"χ": (1, 2, 4, 8, 16), "d": (2, 4, 6, 8), "θ": (0.25, 0.5, 1.0, 1.5, 2.0)}


@dataclass(frozen=True)
class Setting:
    """Of the paper's model."""

    bond_dim: int = gtnc.BOND_DIM
    site_dim: int = gtnc.SITE_DIM
    theta: float = gtnc.THETA

    @classmethod
    def from_card(cls, card: Card) -> "Setting":
        """The model's own if it is the paper's; otherwise the paper's."""
        tuned = card.tuned
        return cls(int(tuned["chi"]), int(tuned["d"]), tuned["theta"]) if card.options.paper else cls()


@dataclass(frozen=True)
class Point:
    method: str
    symbol: str  # a key of GRID
    value: float
    accuracy: Estimate


def sweep(cases: Cases) -> list[Point]:
    """The default model has no d or θ to set, so it is swept in χ alone, beside the paper's model."""
    card = cases.bundle.card
    centre = Setting.from_card(card)
    varied: dict[tuple[str, str, float], Method] = {}
    fitters = cache(
        lambda setting: partial(_gtnc, setting)
    )  # the centre is on every line, and is fitted once
    for (symbol, values), field in zip(GRID.items(), ("bond_dim", "site_dim", "theta"), strict=True):
        for value in sorted({*values, getattr(centre, field)}):
            varied["GTNC", symbol, value] = fitters(replace(centre, **{field: value}))
    if not card.options.paper:
        tuned = ridge.Setting(*(card.tuned[name] for name in ridge.Setting._fields))
        for bond_dim in sorted({*GRID["χ"], int(card.tuned["chi"])}):
            varied[cases.bundle.method, "χ", bond_dim] = partial(_ridge, tuned, bond_dim)
    cases, methods = thin(cases.only_valid, MAX_JUDGED), list(dict.fromkeys(varied.values()))
    found = cross_validate(cases, methods, MAX_FITTED, "Sweeping χ, d and θ").guesses
    return [
        Point(*key, accuracy)
        for key, method in varied.items()
        if (guesses := found[methods.index(method)]) is not None
        and (accuracy := cases.share(guesses == cases.labels))
    ]


def _gtnc(setting: Setting, rows: Floats, labels: Ints, _groups: Ints, unseen: Floats) -> Ints:
    model = gtnc.train_gtnc(unit_range(rows), labels, setting.site_dim, setting.theta, setting.bond_dim)
    return np.asarray(model(unit_range(unseen)).argmax(axis=1))


def _ridge(
    setting: ridge.Setting, bond_dim: int, rows: Floats, labels: Ints, groups: Ints, unseen: Floats
) -> Ints:
    regression = ridge.Regression(rows.astype(np.float64), labels, groups, labels.max() + 1, 0)
    return np.asarray(regression.model(setting, bond_dim)(unseen).argmax(axis=1))
