"""Rewrites models for a batch of 8, and for four times the pixels, samples or tokens.

    python -m benchmarks.enlarge OUT MODEL...

Published models fix their shapes in constants, which this scales as a fresh
export would. A model that the CPU then refuses is reported and left out.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from testing import engines
from testing.net import serialize

OPS = schema.BuiltinOperator
VARIANTS = {"b8": (8, 1), "x4": (1, 2)}


def _enlarged_input(shape: list[int], batch: int, zoom: int) -> list[int]:
    """An image grows along both of its sides, and a sequence along its length."""
    if len(shape) == 4:
        return [shape[0] * batch, shape[1] * zoom, shape[2] * zoom, shape[3]]
    if len(shape) == 3:
        return [shape[0] * batch, shape[1] * zoom**2, shape[2]]
    return [shape[0] * batch, shape[1] * zoom**2] if len(shape) == 2 else [shape[0] * batch * zoom**2]


def _enlarged_target(target: list[int], batch: int, zoom: int) -> list[int]:
    """The axis of a reshape that took the batch or the length takes what there is now."""
    if -1 not in target:
        target[1 if zoom > 1 and len(target) > 2 else 0] = -1
    elif target[0] == 1:
        target[0] = batch
    return target


def enlarge(model: bytes, batch: int, zoom: int) -> bytes:
    """Returns the model at the new size. Raises RuntimeError or ValueError if the CPU cannot run that."""
    root = schema.ModelT.InitFromPackedBuf(model)
    graph = root.subgraphs[0]
    root.metadata = None

    def replace_constant(operator: Any, change: Any) -> None:
        """Gives the node a second input of its own, since others may share the old one."""
        data = root.buffers[graph.tensors[operator.inputs[1]].buffer].data if len(operator.inputs) > 1 else None
        if data is not None and len(data):
            values = np.array(change(np.frombuffer(bytes(data), np.int32).tolist()), np.int32)
            root.buffers.append(schema.BufferT(data=values.view(np.uint8)))
            graph.tensors.append(schema.TensorT([len(values)], schema.TensorType.INT32, len(root.buffers) - 1))
            operator.inputs = [operator.inputs[0], len(graph.tensors) - 1]

    computed = set(graph.inputs)
    for operator in list(graph.operators):
        code = root.operatorCodes[operator.opcodeIndex]
        op = max(code.builtinCode, code.deprecatedBuiltinCode)
        if not computed & set(operator.inputs):
            continue
        computed |= set(operator.outputs)
        if op == OPS.RESHAPE:
            replace_constant(operator, lambda target: _enlarged_target(target, batch, zoom))
        elif op in (OPS.RESIZE_BILINEAR, OPS.RESIZE_NEAREST_NEIGHBOR):
            replace_constant(operator, lambda size: [side * zoom for side in size])
        elif op == OPS.AVERAGE_POOL_2D and list(graph.tensors[operator.outputs[0]].shape[1:3]) == [1, 1]:
            pool = operator.builtinOptions
            pool.strideH, pool.strideW = pool.filterHeight * zoom, pool.filterWidth * zoom
            pool.filterHeight, pool.filterWidth = pool.strideH - zoom + 1, pool.strideW - zoom + 1
        elif code.customCode == b"TFLite_Detection_PostProcess":  # It takes one image, and its anchors are constant.
            graph.operators.remove(operator)
            graph.outputs, root.signatureDefs = operator.inputs[:2], None
    for index, tensor in enumerate(graph.tensors):
        if index in graph.inputs:
            tensor.shape = _enlarged_input(list(tensor.shape), batch, zoom)
        elif tensor.isVariable:
            tensor.shape = [tensor.shape[0] * batch, *tensor.shape[1:]]

    # Other engines trust the shapes in the file, so take the CPU's.
    cpu = engines.Cpu(serialize(root))
    cpu([np.zeros(detail["shape"], detail["dtype"]) for detail in cpu.interpreter.get_input_details()])
    growth = []
    for detail in cpu.interpreter.get_tensor_details():
        if detail["index"] in computed:
            tensor = graph.tensors[detail["index"]]
            growth.append(np.prod(detail["shape"]) / np.prod(tensor.shape))
            tensor.shape, tensor.shapeSignature = detail["shape"], None
    if min(growth) == 0 or np.median(growth) <= 1:
        raise ValueError("its layers do not grow with its input")
    return serialize(root)


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for path in map(Path, sys.argv[2:]):
        for variant, sizes in VARIANTS.items():
            try:
                (folder / f"{path.stem}_{variant}.tflite").write_bytes(enlarge(path.read_bytes(), *sizes))
            except (RuntimeError, ValueError) as error:
                print(f"{path.stem}_{variant} is left out: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
