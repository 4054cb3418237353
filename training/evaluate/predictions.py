"""Each test's outcome beside its true label, as CSV."""

import io
from collections.abc import Iterator

from models.io.spreadsheet import write_rows
from training.evaluate.assessment import Assessment


def predictions_csv(assessment: Assessment) -> bytes:
    stream = io.StringIO()
    write_rows(stream, _rows(assessment))
    text = stream.getvalue()
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def _rows(assessment: Assessment) -> Iterator[list[object]]:
    cases, overlap = assessment.whole_cohort, assessment.overlap
    classes = cases.bundle.classes
    own = [
        *(
            "source",
            "subject",
            "true_label",
            "outcome",
            "finding",
            "label",
            "code",
            "likeliest",
            "right",
            "certainty",
        ),
        *(f"p_{name}" for name in classes),
        *("fold" if assessment.trained else "in_training", "model", "simulated"),
    ]
    yield [*own, *(f"cohort_{name}" if name in own else name for name in cases.metadata)]
    for at, record in enumerate(cases.records):
        valid = cases.valid[at]
        in_training = None if overlap.unchecked else _flag(overlap.seen[at])
        yield [
            cases.source(at),
            cases.subjects[at],
            cases.names[cases.labels[at]],
            record.outcome,
            record.finding,
            record.label,
            record.code,
            classes[cases.guesses[at]] if valid else None,
            _flag(cases.right[at]) if valid else None,
            record.certainty,
            *((record.probabilities or {}).get(name) for name in classes),
            (int(cases.folds[at]) + 1 or None) if assessment.trained else in_training,
            record.model or cases.bundle.id,
            _flag(record.simulated),
            *(cells[at] for cells in cases.metadata.values()),
        ]


def _flag(value: object) -> str:
    return "true" if value else "false"
