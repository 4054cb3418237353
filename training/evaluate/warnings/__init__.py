"""Everything that should make a reviewer doubt the figures or the model, the gravest first."""

from training.evaluate.assessment import Assessment
from training.evaluate.warnings import answers, cohort, errors, validity
from training.evaluate.warnings.warning import ModelWarning

_CHECKS = (
    *(
        validity.simulated,
        validity.earlier_objections,
        validity.overlap,
        validity.chance,
        validity.confounding,
    ),
    *(
        answers.none_possible,
        cohort.few_acquisitions,
        cohort.drift,
        errors.findings,
        errors.labels,
        errors.mistaken_classes,
    ),
    *(errors.unreliable_answers, errors.weak_subgroups, errors.decline, cohort.other_labels),
    *(
        answers.unanswered_sites,
        answers.withheld,
        answers.few_given,
        cohort.many_invalid,
        cohort.no_metadata,
        cohort.few_subjects,
    ),
)


def find_warnings(assessment: Assessment) -> list[ModelWarning]:
    return [warning for check in _CHECKS for warning in check(assessment)]
