"""One run of the whole procedure on some subjects: tuning, fitting, calibration and thresholds."""

from dataclasses import dataclass

from models.analysis.bundle import Bundle
from models.analysis.manifest import TrainOptions
from models.records.assay import Assay
from training.fit.thresholds import Evidence, Promise
from training.fit.trainer import Fit, Trainer, TrainingSet


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """What every run needs. It leaves the cohort behind, which is large to send to a worker."""

    trainer: Trainer
    data: TrainingSet  # the whole cohort's
    assay: Assay
    classes: tuple[str, ...]
    simulated: bool
    options: TrainOptions
    promise: Promise


@dataclass(frozen=True, eq=False)
class Fitted:
    bundle: Bundle  # without figures, card or known answers
    fit: Fit


def fit_bundle(task: Task, data: TrainingSet) -> Fitted:
    trainer = task.trainer
    fit = trainer.fit(data, task.options.seed)
    evidence = Evidence(
        fit.out_of_fold, data.labels, data.groups, trainer.calibration, data.sites, data.blocks
    )
    bundle = Bundle(
        assay=task.assay,
        method=trainer.method,
        classes=task.classes,
        healthy=None if data.healthy is None else task.classes[data.healthy],
        simulated=task.simulated,
        contains_subjects=trainer.contains_subjects,
        recipe=trainer.recipe,
        capture=trainer.capture,
        policy=evidence.policy(task.promise),
        graph=fit.graph,
        arrays=fit.arrays,
    )
    return Fitted(bundle, fit)
