"""Which breaths a simulated filter cohort holds."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

GRADES = {"D0": 0.0, "D1": 0.25, "D2": 0.5, "D3": 0.75}  # share of the diameter that is lost
# Each site is a pair of sister segmental bronchi; this is the first, of 16 counted from the right.
SITES = {"right-upper": 0, "right-lower": 6, "left-upper": 8, "left-lower": 14}
UPPER_AIRWAYS = {"control": (1.0, 1.0), "wide-mouth": (1.05, 1.0), "narrow-trachea": (1.0, 0.92)}
DEFAULT_SITE = "left-lower"
DEFAULT_PER_GRADE = 60
BRONCHI = 2 + 4 + 8 + 16


@dataclass(frozen=True)
class Anatomy:
    constriction: float = 0.0
    site: str = DEFAULT_SITE
    mouth: float = 1.0  # diameters, against the control's
    trachea: float = 1.0
    bronchi: tuple[float, ...] = (1.0,) * BRONCHI


@dataclass(frozen=True)
class Breath:
    subject: str
    grade: str
    upper_airway: str
    anatomy: Anatomy
    flow_l_min: float
    diameter_um: float

    def columns(self) -> dict[str, str]:
        return {
            "subject": self.subject,
            "label": self.grade,
            "bronchi": self.anatomy.site,  # for D0 too, or the column would give that grade away
            "particle_um": f"{self.diameter_um:g}",
            "upper_airway": self.upper_airway,
        }


@dataclass(frozen=True)
class Factors:
    sites: Sequence[str] = (DEFAULT_SITE,)
    flows_l_min: Sequence[float] = ()
    diameters_um: Sequence[float] = ()
    upper_airways: Sequence[str] = ()


_PAPER_DIAMETERS_UM = (0.2, 0.4, 0.6, 0.8, 1.0, 2.0, 3.0, 4.0, 5.0)
PAPER_DESIGNS = {
    "108": Factors((DEFAULT_SITE,), (27.0, 30.0, 33.0), _PAPER_DIAMETERS_UM, ("control",)),
    "324": Factors((DEFAULT_SITE,), (20.0, 30.0, 40.0), _PAPER_DIAMETERS_UM, tuple(UPPER_AIRWAYS)),
}


def factorial(factors: Factors) -> list[Breath]:
    """Every combination in one lung, as in the paper.

    There are no people here. A "subject" is one airflow field (grade, site, upper airway and flow rate),
    whose particle sizes give much the same pattern and so must stay on one side of a split.
    """
    return [
        Breath(
            f"{grade}-{site if lost else 'none'}-{upper}-{flow:g}",
            grade,
            upper,
            Anatomy(lost, site, *UPPER_AIRWAYS[upper]),
            flow,
            diameter,
        )
        for grade, lost in GRADES.items()
        for site in (factors.sites if lost else factors.sites[:1])
        for upper, flow, diameter in product(factors.upper_airways, factors.flows_l_min, factors.diameters_um)
    ]


def population(per_grade: int, factors: Factors, seed: int) -> list[Breath]:
    """One breath from each of many lungs, which differ far less than people's do.

    A factor with no levels given is drawn from a range.
    """
    rng = random.Random(seed)

    def draw(levels: Sequence[float], low: float, high: float) -> float:
        return rng.choice(levels) if levels else round(rng.uniform(low, high), 1)

    breaths = []
    for number, (turn, grade) in enumerate(product(range(per_grade), GRADES), 1):
        upper = rng.choice(factors.upper_airways or ["own"])
        mouth, trachea = UPPER_AIRWAYS.get(upper) or (rng.uniform(0.95, 1.05), rng.uniform(0.92, 1.08))
        bronchi = tuple(rng.gauss(1, 0.02) for _ in range(BRONCHI))
        anatomy = Anatomy(GRADES[grade], factors.sites[turn % len(factors.sites)], mouth, trachea, bronchi)
        flow, diameter = draw(factors.flows_l_min, 27, 33), draw(factors.diameters_um, 0.5, 2)
        breaths.append(Breath(f"sim{seed}-{number:04}", grade, upper, anatomy, flow, diameter))
    return breaths
