"""The MPS models as ONNX graphs."""

from math import comb
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from training.mps.ridge import MAX_ANGLE, RidgeMps

_OPSET = 18
_IR_VERSION = 8


class _Builder:
    """Collects nodes. Inputs are the names of earlier outputs, or arrays, which become constants."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.many(operator, 1, *inputs, **attributes)[0]

    def many(self, operator: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        outputs = [f"n{len(self.nodes)}_{at}" for at in range(count)]
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def constant(self, values: Any) -> str:
        array = np.asarray(values)
        name = f"c{len(self.constants)}"
        kind = np.float32 if array.dtype.kind == "f" else np.int64
        self.constants.append(numpy_helper.from_array(array.astype(kind), name))
        return name

    def finish(self, scores: str, bins: int, classes: int) -> bytes:
        self.nodes.append(helper.make_node("Identity", [scores], ["scores"]))
        graph = helper.make_graph(
            self.nodes,
            "mps",
            [helper.make_tensor_value_info("spectra", TensorProto.FLOAT, ["rows", bins])],
            [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["rows", classes])],
            self.constants,
        )
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION
        )
        return bytes(model.SerializeToString())


def ridge_graph(model: RidgeMps) -> bytes:
    sites, bond_dim, site_dim, _ = model.cores.shape
    op = _Builder()
    angles = op(
        "Clip", op("MatMul", op("Sub", "spectra", model.mean), model.projection), -MAX_ANGLE, MAX_ANGLE
    )
    vectors = op.many("Split", sites, _site_vectors(op, angles, site_dim), axis=1, num_outputs=sites)
    unfolded = op.constant([-1, site_dim, bond_dim])
    state = op("MatMul", vectors[0], model.cores[0, 0])
    for core, site in zip(model.cores[1:], vectors[1:], strict=True):
        state = op("MatMul", site, op("Reshape", op("MatMul", state, core.reshape(bond_dim, -1)), unfolded))
    return op.finish(op("MatMul", op("Flatten", state), model.head), len(model.mean), model.head.shape[1])


def _site_vectors(op: _Builder, angles: str, site_dim: int) -> str:
    """`states.site_vectors`, by multiplication, since Pow is many times slower."""
    column = op("Unsqueeze", angles, [-1])
    cosines, sines = [op("Cos", column)], [op("Sin", column)]
    for powers in (cosines, sines):
        for _ in range(site_dim - 2):
            powers.append(op("Mul", powers[-1], powers[0]))
    mixed = [op("Mul", cosine, sine) for cosine, sine in zip(cosines[-2::-1], sines[:-1], strict=True)]
    weights = np.sqrt([comb(site_dim - 1, power) for power in range(site_dim)])
    return op("Mul", op("Concat", cosines[-1], *mixed, sines[-1], axis=-1), weights)
