"""The only analysis path: sample, checks, features, scores, decision.

Validation during training, `evaluate`, `analyze` and the daemon all decide here.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from models.analysis.bundle import Bundle, read_bundle
from models.analysis.drift import DISTANT, UNSURE, closeness, unusual_signs
from models.analysis.runtime import Graph
from models.assays.recipe import Features
from models.assays.table import ASSAYS
from models.errors import BundleError, InputError, naming
from models.records.codes import Rejection, describe, describe_result
from models.records.record import Record
from models.records.samples import Assay, Floats, Sample

_NO_SCORE = Rejection("not_finite", "the model gave no score")


class Model:
    """A bundle, ready to run."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        try:
            self.graph = Graph(bundle.graph)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise BundleError("onnxruntime cannot load its graph", "damaged") from error

    def analyze(self, samples: Sequence[Sample]) -> list[Record]:
        """One record for each sample. Raises InputError for a sample of the other assay."""
        if isinstance(samples, Sample) or not all(isinstance(sample, Sample) for sample in samples):
            raise InputError("analyze takes a list of samples, such as make_spectra gives", "wrong_kind")
        for sample in samples:
            if sample.assay != self.bundle.assay:
                raise InputError(
                    f"it is a {sample.assay} sample, but the model is for the {self.bundle.assay} assay",
                    "wrong_kind",
                )
        return self.decide(self.bundle.recipe.extract(samples), [sample.simulated for sample in samples])

    def decide(self, extracted: Sequence[Features | Rejection], simulated: Sequence[bool]) -> list[Record]:
        """The rest of the path, for features that are already extracted."""
        bundle = self.bundle
        sound = [item for item in extracted if isinstance(item, Features)]
        marks = [bundle.simulated or bool(mark) for mark in simulated]
        sound_marks = [
            mark for item, mark in zip(extracted, marks, strict=True) if isinstance(item, Features)
        ]
        judged = self._judge(sound, sound_marks)
        return [
            _invalid(item, bundle.assay, bundle.id, mark) if isinstance(item, Rejection) else next(judged)
            for item, mark in zip(extracted, marks, strict=True)
        ]

    def scores(self, features: Sequence[Features]) -> Floats:
        """(tests, classes)."""
        return mean_by_test(self.graph.score_rows(stack_rows(features)), features)

    def _judge(self, features: list[Features], simulated: list[bool]) -> Iterator[Record]:
        bundle = self.bundle
        screened, screening = bundle.recipe.screen(bundle.arrays, features), bundle.policy.screening
        scores = self.scores(features)
        finite = np.asarray(np.isfinite(scores).all(axis=1))
        scores = np.where(finite[:, None], scores, 0.0)
        belief, unsure = bundle.policy.believe(scores), closeness(scores).tolist()
        decisions = bundle.policy.decide(belief, bundle.recipe.doubts(bundle.arrays, features))
        probabilities, certainty = np.exp(belief.log_probabilities).tolist(), belief.certainty().tolist()
        explanations = bundle.recipe.explain(bundle.arrays, self.graph.score_rows, features, belief.leaders)
        for at, (finding, leader, code) in enumerate(decisions):
            rejection = screened[at].rejection or self._check_acquisitions(features[at])
            if rejection or not finite[at]:
                yield _invalid(rejection or _NO_SCORE, bundle.assay, bundle.id, simulated[at])
                continue
            label = None if leader is None else bundle.classes[leader]
            chance = screening.chances.get(finding) if screening and finding else None
            yield Record(
                assay=bundle.assay,
                outcome="refer" if code else "result",
                finding=finding,
                label=label,
                chance_of_disease=chance,
                prevalence=screening.prevalence if screening and chance is not None else None,
                probabilities=dict(zip(bundle.classes, probabilities[at], strict=True)),
                certainty=certainty[at],
                code=code,
                message=describe(code) if code else describe_result(finding, label),
                model=bundle.id,
                simulated=simulated[at],
                explanation=explanations[at],
                unusual=unusual_signs(bundle.drift, {UNSURE: unsure[at], DISTANT: screened[at].distance}),
            )

    def _check_acquisitions(self, features: Features) -> Rejection | None:
        if (count := len(features.rows)) >= (needed := self.bundle.policy.min_acquisitions):
            return None
        return Rejection("few_acquisitions", f"the test has {count}, and the model needs at least {needed}")


def load_model(path: Path) -> Model:
    """Raises InputError, naming the file."""
    bundle = read_bundle(path)
    with naming(path):
        return Model(bundle)


def collect(sample: Sample) -> Record:
    """The record of a sample taken with no model installed: checked for quality, never labelled."""
    assay, simulated = sample.assay, sample.simulated
    (extracted,) = ASSAYS[assay].recipe_type().for_collection(sample).extract([sample])
    if isinstance(extracted, Rejection):
        return _invalid(extracted, assay, None, simulated)
    message = describe("collected")
    return Record(
        assay=assay, outcome="refer", code="collected", message=message, model=None, simulated=simulated
    )


def stack_rows(features: Sequence[Features]) -> Floats:
    return np.concatenate([item.rows for item in features])


def mean_by_test(by_row: Floats, features: Sequence[Features]) -> Floats:
    """Combines the acquisitions of each test: (rows, n) -> (tests, n)."""
    if len(by_row) == len(features):
        return by_row
    sizes = np.array([len(item.rows) for item in features])
    return np.asarray(np.add.reduceat(by_row, np.cumsum(sizes) - sizes) / sizes[:, None])


def _invalid(rejection: Rejection, assay: Assay, model: str | None, simulated: bool) -> Record:
    code, message = rejection.code, describe(rejection.code, rejection.detail)
    return Record(
        assay=assay, outcome="invalid", code=code, message=message, model=model, simulated=simulated
    )
