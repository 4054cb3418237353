"""Training and evaluating from Python. The commands call these too. See docs/python.md."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from models.analysis.model import Model, load_model
from models.analysis.objections import failures_path, find_objections
from models.errors import InputError, naming
from models.io.files import write_atomically
from models.io.readers.options import ReadOptions
from training.data import cohort as cohorts
from training.data.arrays import make_cohort
from training.data.cohort import Cohort
from training.data.merge import merge_cohorts
from training.data.pooling import pool
from training.evaluate.assessment import Assessment
from training.evaluate.cases import Cases
from training.evaluate.fitness import keep_outcome, samples_digest, with_verdict
from training.evaluate.overlap import find_overlap, write_fingerprints
from training.evaluate.predictions import predictions_csv
from training.evaluate.verdict import Verdict, judge
from training.evaluate.verdict_json import verdict_json
from training.fit import train as fitting
from training.settings import checked_settings

__all__ = [
    "Cohort",
    "EvaluationRun",
    "InputError",
    "TrainingRun",
    "evaluate",
    "make_cohort",
    "read_cohort",
    "train",
]


@dataclass(frozen=True, eq=False, repr=False)
class EvaluationRun:
    """How a model did. Printing it gives the verdict."""

    model: Model
    assessment: Assessment
    verdict: Verdict
    notes: list[str]  # what the user should be told, besides the cohort's own notes

    def __repr__(self) -> str:
        return "\n".join([*self.assessment.whole_cohort.cohort.notes, *self.verdict.lines(), *self.notes])

    def figures(self) -> object:
        """What `--json` prints."""
        return verdict_json(self.assessment, self.verdict)

    def write_predictions(self, path: str | Path) -> None:
        write_atomically(Path(path), predictions_csv(self.assessment))

    def write_report(self, path: str | Path) -> None:
        from training.report.page import render_report  # slow to import

        write_atomically(Path(path), render_report(self.assessment, self.verdict, None, False))


@dataclass(frozen=True, eq=False, repr=False)
class TrainingRun(EvaluationRun):
    """A new model, and how it did on subjects that it had not seen."""

    trained: fitting.Trained
    cohort: Cohort  # before any pooling

    def save(self, path: str | Path) -> None:
        """Writes the bundle, and beside it the fingerprints by which `evaluate` knows its training subjects."""
        write_atomically(Path(path), self.trained.data)
        write_fingerprints(Path(path), self.model.bundle.id, self.cohort)


def read_cohort(path: str | Path, **options: Any) -> Cohort:
    """Takes the commands' reading options, such as `subject_column="patient"`. Raises InputError."""
    known = [field.name for field in fields(ReadOptions)]
    for name, value in options.items():
        if name not in known:
            raise InputError(f"there is no reading option {name!r}; there are {', '.join(known)}")
        if name in ("axis", "labels") and value is not None:
            if not isinstance(value, str | PathLike):
                raise InputError(f"{name} must be a file's path; for values in memory, use make_cohort")
            options[name] = Path(value)
    options |= {name: str(value) for name, value in options.items() if name.endswith("_column") and value}
    return cohorts.read_cohort(Path(path), ReadOptions(**options), for_training=False)


def train(cohort: Cohort | Iterable[Cohort], **settings: Any) -> TrainingRun:
    """Takes the command's settings, such as `negative=["healthy"]`. Each of several cohorts counts as a site."""
    given = [cohort] if isinstance(cohort, Cohort) else list(cohort) if isinstance(cohort, Iterable) else []
    if not given or not all(isinstance(item, Cohort) for item in given):
        raise InputError("train takes a cohort, or a list of them, from read_cohort or make_cohort")
    whole = merge_cohorts(given)
    # Sums in another order would round otherwise, and the model's id must not depend on the machine's cores.
    with threadpool_limits(1):
        trained, assessment, verdict = with_verdict(fitting.train(whole, checked_settings(settings)))
    return TrainingRun(trained.model, assessment, verdict, [], trained, whole)


def evaluate(
    bundle: str | Path,
    cohort: Cohort,
    *,
    against: str | Path | None = None,
    acquisitions: int | None = None,
    prevalence: float | None = None,
) -> EvaluationRun:
    """Judges a saved model, leaving out its training subjects. A failure is noted in a file beside the bundle."""
    checked_settings({"acquisitions": acquisitions, "prevalence": prevalence})
    if not isinstance(bundle, str | Path) or not isinstance(cohort, Cohort):
        raise InputError(
            "evaluate takes the path of a saved bundle, and a cohort from read_cohort or make_cohort"
        )
    path = Path(bundle)
    model, other = load_model(path), None
    if acquisitions:
        cohort = pool(cohort, acquisitions)
    cases, overlap = Cases.analyzed(cohort, model), find_overlap(path, model.bundle.id, cohort)
    if against:
        other_model = load_model(Path(against))
        with naming(f"--against {against}"):
            other = Cases.analyzed(cohort, other_model)
        overlap |= find_overlap(Path(against), other_model.bundle.id, cohort)
    earlier = find_objections(model.bundle, path, samples_digest(cohort))
    assessment = Assessment.of_new_cohort(cases, overlap, earlier, other)
    verdict, notes = judge(assessment, prevalence), []
    try:
        if keep_outcome(path, assessment, verdict):
            notes.append(f"The failure is noted in {failures_path(path)}. Keep that file beside the bundle.")
    except OSError as error:
        notes.append(
            f"The outcome could not be noted ({error.filename}: {error.strerror}), so `publish` will not know it."
        )
    return EvaluationRun(model, assessment, verdict, notes)
