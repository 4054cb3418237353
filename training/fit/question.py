"""What a model is asked: which class is healthy, and which classes a negative finding clears."""

from collections.abc import Sequence

from models.analysis.decision import Screening
from models.analysis.manifest import TrainOptions
from models.errors import InputError
from models.records.identity import fold

_HEALTHY_NAMES = ("healthy", "control", "ctrl", "normal", "d0")


def find_healthy(classes: Sequence[str], asked: str | None) -> int | None:
    """The class that was asked for, or else the only one with a usual name for healthy."""
    if asked is not None:
        return _find(classes, "--healthy", asked)
    matches = [label for label, name in enumerate(classes) if fold(name) in _HEALTHY_NAMES]
    return matches[0] if len(matches) == 1 else None


def screening_question(
    classes: Sequence[str], healthy: int | None, options: TrainOptions
) -> Screening | None:
    """With no thresholds yet. None for a model that gives labels only. Raises InputError."""
    negative = sorted({_find(classes, "--negative", name) for name in options.negative})
    if not negative and healthy is not None:
        negative = [healthy]
    if options.labels_only or not negative:
        if options.negative or options.sensitivity or options.specificity:
            raise InputError(
                "--labels-only gives no findings, so it cannot go with --negative, --sensitivity or --specificity"
                if options.labels_only
                else "--sensitivity and --specificity need a negative class: give --negative with one or more of "
                + ", ".join(classes)
            )
        return None
    if len(negative) == len(classes):
        raise InputError("--negative names every class, so nothing could be called positive")
    if healthy is not None and healthy not in negative:
        raise InputError(
            f"--negative leaves out the healthy class, so {classes[healthy]} would be called positive; "
            f"add --negative {classes[healthy]}, or name another class with --healthy"
        )
    # Two cohorts may each have their own word for it.
    for label, name in enumerate(classes):
        if fold(name) in _HEALTHY_NAMES and label not in negative and options.healthy is None:
            raise InputError(
                f"{name} would be called positive; add --negative {name}, or, if those subjects are not well, "
                "name the healthy class with --healthy"
            )
    return Screening(
        negative=tuple(negative),
        sensitivity=options.sensitivity or options.target_accuracy,
        specificity=options.specificity or options.target_accuracy,
        negative_below=None,
        positive_above=None,
        prevalence=options.prevalence,
    )


def _find(classes: Sequence[str], option: str, asked: str) -> int:
    for label, name in enumerate(classes):
        if fold(name) == fold(asked):
            return label
    repeat = f"; give {option} once for each label" if "," in asked and option == "--negative" else ""
    raise InputError(f"{option} {asked}: the cohort has no such label, only {', '.join(classes)}{repeat}")
