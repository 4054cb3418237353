"""The MPS models as ONNX graphs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from training.fit.spectrum.gtnc import Gtnc
from training.fit.spectrum.ridge import CORE, SITE_DIM, RidgeMps
from training.fit.spectrum.states import TINY, binomial_roots

_OPSET = 18
_IR_VERSION = 8
_Shapes = Mapping[str, Sequence[int | str] | None]


class _Builder:
    """Collects nodes. Inputs are the names of earlier outputs, or arrays, which become constants."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.many(operator, 1, *inputs, **attributes)[0]

    def many(self, operator: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        outputs = [f"{self._name}{len(self._nodes)}_{at}" for at in range(count)]
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def graph(self, inputs: _Shapes, outputs: _Shapes) -> GraphProto:
        sources, results = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in side.items()]
            for side in (inputs, outputs)
        )
        return helper.make_graph(self._nodes, self._name, sources, results, self._constants)

    def model(self, scores: str, bins: int, classes: int) -> bytes:
        self._nodes.append(helper.make_node("Identity", [scores], ["scores"]))
        graph = self.graph({"spectra": ["rows", bins]}, {"scores": ["rows", classes]})
        opset = helper.make_opsetid("", _OPSET)
        return bytes(
            helper.make_model(graph, opset_imports=[opset], ir_version=_IR_VERSION).SerializeToString()
        )

    def _constant(self, values: Any) -> str:
        array = np.asarray(values)
        name = f"{self._name}_constant{len(self._constants)}"
        kind = np.float32 if array.dtype.kind == "f" else np.int64
        self._constants.append(numpy_helper.from_array(array.astype(kind, copy=False), name))
        return name


def ridge_graph(model: RidgeMps) -> bytes:
    """The short chain is unrolled, two sites a step: a step costs more in overhead than in arithmetic."""
    op, encode = _Builder("ridge"), model.encode
    cores, projection = list(model.cores), encode.projection
    if len(cores) % 2:  # a site whose angle is always 0 changes nothing
        cores.insert(0, np.eye(SITE_DIM, 1)[None])
        projection = np.pad(projection, ((0, 0), (1, 0)))
    steps = len(cores) // 2
    scores = op("MatMul", op("Sub", "spectra", encode.mean), projection)
    lengths = op("Sqrt", op("Add", op("ReduceSumSquare", scores, [1]), CORE))
    angles = op("Reshape", op("Mul", scores, op("Div", encode.radius, lengths)), [-1, steps, 2])
    firsts, seconds = op.many("Split", 2, _site_vectors(op, angles, SITE_DIM), axis=2, num_outputs=2)
    pairs = op("Mul", op("Reshape", firsts, [-1, steps, SITE_DIM, 1]), seconds)
    vectors = op.many(
        "Split", steps, op("Reshape", pairs, [-1, steps, SITE_DIM**2]), axis=1, num_outputs=steps
    )
    state = None
    for first, second, vector in zip(cores[::2], cores[1::2], vectors, strict=True):
        # onnxruntime multiplies these constants once, on loading, so the file holds only the smaller factors.
        core = op("MatMul", first.reshape(-1, len(second)), second.reshape(len(second), -1))
        spread = op("MatMul", state, op("Reshape", core, [len(first), -1])) if state else core
        state = op("MatMul", vector, op("Reshape", spread, [-1, SITE_DIM**2, second.shape[2]]))
    return op.model(op("Flatten", state), len(encode.mean), cores[-1].shape[2])


def gtnc_graph(model: Gtnc) -> bytes:
    """A scan along all classes' chains at once, renormalising at every site so that junk stays finite."""
    classes, sites, site_dim = len(model.states), len(model.states[0]), model.states[0][0].shape[1]
    bond_dim = max(len(core) for cores in model.states for core in cores)
    padded = np.zeros((sites, classes, bond_dim, site_dim, bond_dim), np.float32)
    for label, cores in enumerate(model.states):
        for at, core in enumerate(cores):
            padded[at, label, : len(core), :, : core.shape[2]] = core

    step = _Builder("step")
    spread = step("Reshape", step("MatMul", "state", "core"), [classes, -1, site_dim, bond_dim])
    moved = step("Reshape", step("MatMul", "site", spread), [classes, -1, bond_dim])
    length = step("Max", step("ReduceL2", moved, [2]), TINY)
    body = step.graph(
        dict.fromkeys(["state", "core", "site"]), dict.fromkeys([step("Div", moved, length), length])
    )

    op = _Builder("gtnc")
    angles = op("Unsqueeze", op("Transpose", op("Mul", "spectra", model.theta * np.pi / 2)), [2])
    shape = op("Concat", [classes], op("Shape", "spectra", end=1), [bond_dim], axis=0)
    scanned = padded.reshape(sites, classes, bond_dim, -1), _site_vectors(op, angles, site_dim)
    start = op("Expand", np.eye(1, bond_dim), shape)
    _, lengths = op.many("Scan", 2, start, *scanned, body=body, num_scan_inputs=2)
    log_amplitudes = op("ReduceSum", op("Log", lengths), [0, 3], keepdims=0)
    return op.model(op("Transpose", op("Mul", log_amplitudes, 2.0)), sites, classes)


def _site_vectors(op: _Builder, angles: str, site_dim: int) -> str:
    """`states.site_vectors`, by multiplication, since Pow is many times slower."""
    column = op("Unsqueeze", angles, [-1])
    cosines, sines = [op("Cos", column)], [op("Sin", column)]
    for powers in (cosines, sines):
        for _ in range(site_dim - 2):
            powers.append(op("Mul", powers[-1], powers[0]))
    mixed = [op("Mul", cosine, sine) for cosine, sine in zip(cosines[-2::-1], sines[:-1], strict=True)]
    return op("Mul", op("Concat", cosines[-1], *mixed, sines[-1], axis=-1), binomial_roots(site_dim))
