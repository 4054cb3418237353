"""A one-against-one RBF SVM behind a linear map, in scikit-learn and as an ONNX graph."""

import warnings
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn.svm import SVC

from models.records.samples import Floats, Ints

PAPER_SETTINGS = {"C": 100, "gamma": 1 / 32}
_LEAST_CONFIDENCE = 0.01  # keeps the votes apart when no class wins all of its contests


@dataclass(frozen=True, eq=False)
class Machine:
    """A class's score is its margin in its closest contest, so only one that wins them all is above 0.

    With `by_votes`, the score is the votes by which a class trails, times the best such margin. The vote
    winner then leads, tied classes score the same, and a narrow win is less certain than a wide one.
    """

    centre: Floats
    projection: Floats  # (width, inputs of the SVM)
    svc: SVC
    by_votes: bool

    def score_rows(self, rows: Floats) -> Floats:
        decisions = self.svc.decision_function((rows - self.centre) @ self.projection)
        margins = (decisions.reshape(len(rows), -1) @ self._contests()).reshape(len(rows), self._classes, -1)
        closest: Floats = margins.min(axis=2)
        if not self.by_votes:
            return closest
        votes = (margins > 0).sum(axis=2)
        confidence = np.maximum(closest.max(axis=1, keepdims=True), _LEAST_CONFIDENCE)
        return np.asarray((votes - votes.max(axis=1, keepdims=True)) * confidence)

    def to_onnx(self) -> bytes:
        """skl2onnx converts the SVM. Its own label would give a tie to the first class, so it is dropped."""
        from onnx import TensorProto, helper, numpy_helper
        from skl2onnx import to_onnx

        example = np.zeros((1, self.projection.shape[1]), np.float32)
        with warnings.catch_warnings():  # skl2onnx reads attributes that scikit-learn is retiring
            warnings.filterwarnings("ignore", "Attribute `prob[AB]_`", FutureWarning)
            converted = to_onnx(self.svc, example, options={"zipmap": False}, target_opset=17)
        (svm,) = (node for node in converted.graph.node if node.op_type == "SVMClassifier")
        svm.input[:], svm.output[:] = ["inputs"], ["unused_label", "decisions"]
        contests = self._contests()
        if self._classes == 2:  # onnxruntime gives one contest as two columns, of which the first is ours
            contests = np.r_[contests, np.zeros_like(contests)]
        constants: dict[str, Floats | Ints] = {
            "centre": self.centre.astype(np.float32),
            "projection": self.projection.astype(np.float32),
            "contests": contests.astype(np.float32),
            "by_class": np.array([-1, self._classes, self._classes - 1], np.int64),
        }
        node = helper.make_node
        nodes = [
            node("Sub", ["rows", "centre"], ["centred"]),
            node("MatMul", ["centred", "projection"], ["inputs"]),
            svm,
            node("MatMul", ["decisions", "contests"], ["signed"]),
            node("Reshape", ["signed", "by_class"], ["margins"]),
            node("ReduceMin", ["margins"], ["closest" if self.by_votes else "scores"], axes=[2], keepdims=0),
        ]
        if self.by_votes:
            constants |= {"least": np.array(_LEAST_CONFIDENCE, np.float32), "last": np.array([2], np.int64)}
            nodes += [
                node("Relu", ["margins"], ["leads"]),
                node("Sign", ["leads"], ["wins"]),
                node("ReduceSum", ["wins", "last"], ["votes"], keepdims=0),
                node("ReduceMax", ["votes"], ["most"], axes=[1]),
                node("Sub", ["votes", "most"], ["behind"]),
                node("ReduceMax", ["closest"], ["best"], axes=[1]),
                node("Max", ["best", "least"], ["confidence"]),
                node("Mul", ["behind", "confidence"], ["scores"]),
            ]
        graph = helper.make_graph(
            nodes,
            "fractal_svm",
            [helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, len(self.centre)])],
            [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [None, self._classes])],
            [numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())

    @property
    def _classes(self) -> int:
        return len(self.svc.classes_)

    def _contests(self) -> Floats:
        """(pairs, classes × rivals): takes libsvm's decision values to each class's margins."""
        count = self._classes
        pairs = list(combinations(range(count), 2))
        signs = np.zeros((len(pairs), count, count))
        for at, (first, second) in enumerate(pairs):
            signs[at, first, second], signs[at, second, first] = 1, -1
        # scikit-learn turns the sign round when there are two classes.
        return np.asarray(signs[:, ~np.eye(count, dtype=bool)] * (-1 if count == 2 else 1))


def fit_paper(rows: Floats, labels: Ints) -> Machine:
    """What R's e1071 fits, given the paper's C and γ."""
    centre, spread = rows.mean(axis=0), rows.std(axis=0, ddof=1)
    if not np.ptp(rows, axis=0).all():  # e1071 scales no column if any is constant
        centre, spread = np.zeros_like(centre), np.ones_like(spread)
    svc = SVC(**PAPER_SETTINGS, decision_function_shape="ovo").fit((rows - centre) / spread, labels)
    return Machine(centre, np.diag(1 / spread), svc, by_votes=True)
