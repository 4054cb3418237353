"""Running a bundle's ONNX graph."""

import numpy as np
import onnxruntime

from models.records.samples import Floats


class Graph:
    """An ONNX graph with one input of (rows, width) and a first output of (rows, classes) scores."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # The graphs are tiny: a thread pool would only spin on a battery, and an arena only hoard memory.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        (source,) = self._session.get_inputs()
        self._input: str = source.name
        self._dtype = np.float64 if source.type == "tensor(double)" else np.float32
        self._outputs = [self._session.get_outputs()[0].name]

    def score_rows(self, rows: Floats) -> Floats:
        (scores,) = self._session.run(self._outputs, {self._input: np.asarray(rows, self._dtype)})
        return np.asarray(scores, np.float64)
