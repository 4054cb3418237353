"""Putting the sections in order, and into the template."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain

from jinja2 import Environment, PackageLoader, StrictUndefined

from models.io.console import printable
from training.evaluate.assessment import Assessment
from training.evaluate.conditions import USUAL_PREVALENCE
from training.evaluate.verdict import Verdict
from training.evaluate.wording import percent
from training.report import (
    accuracy,
    alternatives,
    bands,
    card,
    certainty,
    findings,
    groups,
    neighbours,
    tiles,
)
from training.report.blocks import Block
from training.report.components import principal_components
from training.report.embeddings import embeddings
from training.report.plotting import plot_style, short
from training.report.region import region_of_interest

Tile = tuple[int, int] | None
Sections = dict[str, Iterable[Block]]  # by title; each is a generator, so nothing is drawn until it is read


def render_report(assessment: Assessment, verdict: Verdict, region: Tile, sweep: bool) -> bytes:
    with plot_style():
        planned = _plan(assessment, verdict.prevalence or USUAL_PREVALENCE, region, sweep)
        sections = [(title, blocks) for title, section in planned.items() if (blocks := list(section))]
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


def _plan(assessment: Assessment, prevalence: float, region: Tile, sweep: bool) -> Sections:
    cases = assessment.cases
    plan: Sections = {"Outcomes": chain(findings.flow(assessment), accuracy.outcomes(assessment))}
    if cases.valid.any():
        plan |= {
            "Findings": findings.findings(assessment, prevalence),
            "Against the other model": alternatives.against(assessment),
            "Sites and cohorts": groups.sites(assessment),
            "ROC and AUC": findings.roc(cases),
            "Sensitivity, specificity and predictive values": accuracy.diagnosis(cases, prevalence),
            "More acquisitions": findings.acquisitions(assessment),
            "Confounding": groups.confounding(assessment),
            "Subgroups": groups.subgroups(assessment),
            "Referral and calibration": certainty.referral(assessment),
            "The least certain samples": certainty.least_certain(cases),
            "Results by subject": groups.by_subject(cases),
            "Folds": accuracy.folds(assessment),
            "Standard methods": alternatives.baselines(assessment),
            "Accuracy against χ, d and θ": alternatives.settings(cases) if sweep else (),
            **_ASSAY_SECTIONS[cases.bundle.assay](assessment, region),
        }
    return plan | {"Model card": card.model_card(cases), "Data": card.data(assessment)}


def _spectrum_sections(assessment: Assessment, _region: Tile) -> Sections:
    valid = assessment.cases.only_valid
    # The bands that a model at chance leans on are noise.
    is_informed = bool(valid.bundle.evaluation.beats_chance) and assessment.figures.beats_chance is not False
    return {
        "Spectra and bands": bands.mean_spectra(valid, is_informed),
        "Principal components": principal_components(valid, valid.mean_rows, "preprocessed spectra"),
        "Maps of similarity (t-SNE)": embeddings(valid),
    }


def _filter_sections(assessment: Assessment, region: Tile) -> Sections:
    valid = assessment.cases.only_valid
    return {
        "Ratio maps": tiles.ratio_maps(valid),
        "Principal components": principal_components(valid, *tiles.tile_table(valid)),
        "Region of interest": region_of_interest(valid, region),
        "Distance matrix": neighbours.distance_matrix(valid),
        "Misclassified samples": neighbours.misclassified(valid),
    }


_ASSAY_SECTIONS = {"spectrum": _spectrum_sections, "filter": _filter_sections}
