"""Putting the sections in order, and into the template."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from models.io.console import printable
from training.evaluate.assessment import Assessment
from training.evaluate.conditions import USUAL_PREVALENCE
from training.evaluate.verdict import Verdict
from training.evaluate.wording import percent
from training.report import accuracy, alternatives, bands, card, certainty, groups, neighbours, tiles
from training.report.blocks import Block
from training.report.components import principal_components
from training.report.embeddings import embeddings
from training.report.plotting import plot_style, short
from training.report.region import region_of_interest


def render_report(
    assessment: Assessment,
    verdict: Verdict,
    prevalence: float | None,
    region: tuple[int, int] | None,
    sweep: bool,
) -> bytes:
    with plot_style():
        sections = [
            (title, blocks)
            for title, build in _plan(assessment, prevalence or USUAL_PREVALENCE, region, sweep).items()
            if (blocks := list(build()))
        ]
    environment = Environment(
        loader=PackageLoader("training.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"percent": percent, "short": short, "kind": lambda value: type(value).__name__}
    cases = assessment.cases
    page = environment.get_template("page.html").render(
        kind="Training report" if assessment.trained else "Evaluation report",
        bundle=cases.bundle,
        cohort=cases.cohort.path.resolve().name,
        simulated=cases.simulated,
        date=datetime.now(UTC).date().isoformat(),
        verdict=verdict,
        sections=sections,
    )
    return page.encode()


def _plan(
    assessment: Assessment, prevalence: float, region: tuple[int, int] | None, sweep: bool
) -> dict[str, Callable[[], Iterable[Block]]]:
    cases = assessment.cases
    valid = cases.take(cases.valid)
    plan: dict[str, Callable[[], Iterable[Block]]] = {"Outcomes": partial(accuracy.outcomes, assessment)}
    if len(valid):
        plan |= {
            "Sensitivity, specificity and predictive values": partial(accuracy.diagnosis, cases, prevalence),
            "Confounding": partial(groups.confounding, assessment),
            "Subgroups": partial(groups.subgroups, cases),
            "Referral and calibration": partial(certainty.referral, assessment),
            "The least certain samples": partial(certainty.least_certain, cases),
            "Results by subject": partial(groups.by_subject, cases),
            "Folds": partial(accuracy.folds, assessment),
            "Standard methods": partial(alternatives.baselines, assessment),
        }
    if sweep:
        plan["Accuracy against χ, d and θ"] = partial(alternatives.settings, cases)
    if len(valid) and cases.bundle.assay == "spectrum":
        plan |= {
            "Spectra and bands": partial(bands.mean_spectra, valid),
            "Principal components": lambda: principal_components(
                valid, valid.mean_rows(), "preprocessed spectra"
            ),
            "Maps of similarity (t-SNE)": partial(embeddings, valid),
        }
    elif len(valid):
        plan |= {
            "Ratio maps": partial(tiles.ratio_maps, valid),
            "Principal components": lambda: principal_components(valid, *tiles.tile_table(valid)),
            "Region of interest": partial(region_of_interest, valid, region),
            "Distance matrix": partial(neighbours.distance_matrix, valid),
            "Misclassified samples": partial(neighbours.misclassified, valid),
        }
    return plan | {"Model card": partial(card.model_card, cases), "Data": partial(card.data, assessment)}
