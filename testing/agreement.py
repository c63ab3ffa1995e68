"""When a whole model's outputs count as the CPU's, and the inputs to try."""

from __future__ import annotations

import dataclasses
import runpy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from PIL import Image

from testing import engines
from testing.dequantize import dequantized
from testing.tensors import Array

_TOLERANCES = runpy.run_path(str(engines.ROOT / "python/glinfer/_tolerances.py"))
FLOAT_TOLERANCE = _TOLERANCES["FP32"]
HALF_TOLERANCE = _TOLERANCES["FP16"]
QUANTIZED_TOLERANCE = _TOLERANCES["QUANTIZED"]
LENIENT_TOLERANCE = 0.25


def distance(actual: Array, expected: Array) -> float:
    """Returns the relative L2 distance, which is NaN for a value not finite."""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    return float(np.linalg.norm(actual - expected) / max(np.linalg.norm(expected), 1e-30))


def sample_inputs(model: bytes, photo: Path) -> list[Array]:
    """Returns the photo for each image input, and seeded values for the rest."""
    rng = np.random.default_rng(0)
    inputs = []
    for detail in engines.Cpu(model).interpreter.get_input_details():
        shape, dtype = tuple(detail["shape"]), np.dtype(detail["dtype"])
        if len(shape) == 4 and shape[3] in (1, 3, 4) and min(shape[1:3]) >= 32:
            mode = {1: "L", 3: "RGB", 4: "RGBX"}[shape[3]]
            # A batch is the tiles of one tall copy.
            image = Image.open(photo).convert(mode).resize((shape[2], shape[0] * shape[1]), Image.Resampling.BILINEAR)
            unit = np.array(image).reshape(shape) / 255
            unit[..., 3:] = 0  # A fourth channel holds the previous mask.
        else:
            unit = rng.uniform(0, 1, shape)
        if dtype.kind == "f":
            values = unit
        elif dtype.kind == "b":
            values = unit > 0.8
        elif dtype.itemsize > 2:
            values = unit * 100  # Token numbers.
        else:
            limits = np.iinfo(dtype)
            values = np.rint(limits.min + unit * (limits.max - limits.min))
        inputs.append(values.astype(dtype))
    return inputs


@dataclasses.dataclass
class _Traits:
    quantized: bool  # Some activation is.
    last_ops: set[int | bytes]  # The ops that write the outputs.


def _traits(model: bytes) -> _Traits:
    root = schema.ModelT.InitFromPackedBuf(model)
    graph = root.subgraphs[0]
    traits = _Traits(False, set())
    for operator in graph.operators:
        code = root.operatorCodes[operator.opcodeIndex]
        if set(operator.outputs) & set(graph.outputs):
            traits.last_ops.add(code.customCode or max(code.builtinCode, code.deprecatedBuiltinCode))
        for tensor in (graph.tensors[i] for i in operator.outputs):
            narrow = tensor.type in (schema.TensorType.INT8, schema.TensorType.UINT8, schema.TensorType.INT16)
            traits.quantized |= narrow and tensor.quantization is not None and tensor.quantization.scale is not None
    return traits


def _detection_distance(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """Matches each clear detection of the CPU with the nearest of its class.

    Detections whose scores nearly tie may come in any order, and those that
    nearly tie with the last may give way to others.
    """
    (boxes, classes, scores), (cpu_boxes, cpu_classes, cpu_scores) = (
        [array[0] for array in outputs[:3]] for outputs in (actual, expected)
    )
    rows, cpu_rows = np.column_stack([boxes, scores]), np.column_stack([cpu_boxes, cpu_scores])
    clear = cpu_scores >= min(cpu_scores[0], cpu_scores[-1] + 2 * QUANTIZED_TOLERANCE)
    gaps = np.linalg.norm(cpu_rows[:, None] - rows, axis=2) + 10 * (cpu_classes[:, None] != classes)
    matched = float(np.linalg.norm(gaps.min(axis=1)[clear]) / np.linalg.norm(cpu_rows[clear]))
    return max(matched, distance(scores, cpu_scores))


def _ranking_distance(actual: Array, expected: Array, scores: Array, tolerance: float) -> float:
    """Returns 1 if a choice stands where the CPU's scores put it clearly apart."""
    scores = scores.ravel().astype(np.float64)
    score_of = dict(zip(expected.ravel(), scores, strict=True))
    theirs = np.array([score_of.get(choice, scores[-1]) for choice in actual.ravel()])
    distinct = len(set(actual.ravel())) == actual.size
    return float(not distinct or np.abs(theirs - scores).max() > tolerance * np.abs(scores).max())


class Expectation:
    """The CPU's outputs for a model and inputs, and how near one must come.

    A float model is within 1e-3 (relative L2), or 2e-2 in half precision. A
    quantized one is within 5%, or twice the distance between the CPU's
    reference kernels and XNNPACK if that is more.
    """

    def __init__(self, model: bytes, inputs: Sequence[Array], half: bool = False) -> None:
        model = dequantized(model)
        self._traits = _traits(model)
        self._floor = HALF_TOLERANCE if half else FLOAT_TOLERANCE
        cpu = engines.Cpu(model, engines.XNNPACK)
        self.outputs = cpu(inputs)
        self._zeros = [detail["quantization"][1] for detail in cpu.interpreter.get_output_details()]
        self.tolerances = [self._floor] * len(self.outputs)
        if self._traits.quantized:
            xnnpack, self.outputs = self.outputs, engines.Cpu(model, engines.REFERENCE)(inputs)
            self.tolerances = [max(QUANTIZED_TOLERANCE, 2 * spread) for spread in self.distances(xnnpack)]

    def distances(self, outputs: Sequence[Array]) -> list[float]:
        """Returns each output's distance from the CPU's."""
        shapes = [[(array.dtype, array.shape) for array in arrays] for arrays in (outputs, self.outputs)]
        assert shapes[0] == shapes[1]
        if b"TFLite_Detection_PostProcess" in self._traits.last_ops:
            return [_detection_distance(outputs, self.outputs)] * len(outputs)
        result = []
        for actual, expected, zero in zip(outputs, self.outputs, self._zeros, strict=True):
            if expected.dtype == np.int32 and schema.BuiltinOperator.TOPK_V2 in self._traits.last_ops:
                scores = next(array for array in self.outputs if array.dtype.kind == "f")
                result.append(_ranking_distance(actual, expected, scores, self._floor))
            else:
                result.append(distance(actual.astype(np.float64) - zero, expected.astype(np.float64) - zero))
        return result

    def check(self, outputs: Sequence[Array], lenient: bool = False) -> float:
        """Asserts that the outputs agree, and returns the largest distance.

        `lenient` is for other engines, which only have to show that they
        compute the model.
        """
        distances = self.distances(outputs)
        limits = [max(limit, LENIENT_TOLERANCE if lenient else 0) for limit in self.tolerances]
        if not all(d <= limit for d, limit in zip(distances, limits, strict=True)):
            raise AssertionError(f"distances {distances} from the CPU, with limits {limits}")
        return max(distances)
