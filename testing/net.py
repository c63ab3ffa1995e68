"""Builds .tflite models for tests.

net = Net()
x = net.add(f32(1, 8))
y = net.op("ADD", [x, f32(8).const()], fused_activation_function="RELU")
model = net.build(net.op("MUL", [x, y]), y)
"""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers

from testing.op_options import set_options
from testing.tensors import Array, Tensor, f16

# A description adds a tensor, an index names one, and None leaves one out.
Operand = Tensor | int | None

BUILTIN_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if isinstance(code, int)}


def serialize(model: Any) -> bytes:
    """Returns the file that holds a ModelT."""
    builder = flatbuffers.Builder(1024)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _operator_code(op: str, version: int) -> Any:
    code = getattr(schema.BuiltinOperator, op, schema.BuiltinOperator.CUSTOM)
    return schema.OperatorCodeT(
        deprecatedBuiltinCode=min(code, 127),
        builtinCode=code,
        customCode=op if code == schema.BuiltinOperator.CUSTOM else None,
        version=version,
    )


@functools.cache
def newest_version(op: str) -> int:
    """Returns the last version of `op` that the reference kernels know."""
    if not hasattr(schema.BuiltinOperator, op):
        return 1
    for version in range(24, 1, -1):
        net = Net()
        net.model.operatorCodes.append(_operator_code(op, version))
        try:
            Interpreter(
                model_content=net.build(),
                experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
            )
        except ValueError:
            continue
        return version
    return 1


def _stored_bytes(tensor: Tensor, values: Array) -> Array:
    data = np.frombuffer(values.tobytes(), np.uint8)
    if tensor.type not in ("INT4", "INT2"):
        return data
    bits = np.unpackbits(data[:, None], axis=1, count=int(tensor.type[-1]), bitorder="little")
    return np.packbits(bits, bitorder="little")


class Net:
    """One subgraph under construction, and the model that it belongs to."""

    def __init__(self, seed: int = 0, parent: Net | None = None) -> None:
        """Starts a model, or with `parent` a further subgraph of its model."""
        self.rng = np.random.default_rng(seed)
        self.model: Any = (
            parent.model
            if parent
            else schema.ModelT(
                version=3,
                operatorCodes=[],
                subgraphs=[],
                buffers=[schema.BufferT()],
                signatureDefs=[],
            )
        )
        self.index = len(self.model.subgraphs)
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)
        self.tensors: list[Tensor] = []

    def add(self, tensor: Tensor) -> int:
        """Adds an input, a constant or a variable, and returns its index."""
        index = self._declare(tensor)
        if tensor.role == "input":
            self.graph.inputs.append(index)
        elif tensor.role == "constant":
            data = _stored_bytes(tensor, tensor.sample(self.rng))
            self.graph.tensors[index].buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(data=data))
        return index

    def op(
        self,
        op: str,
        inputs: Sequence[Operand],
        /,
        out: Tensor | Sequence[Tensor] | None = None,
        *,
        version: int | None = None,
        custom: bytes | Mapping[str, Any] | None = None,
        intermediates: Sequence[Tensor] = (),
        **options: Any,
    ) -> Any:
        """Adds a node, and returns its output's index, or a list for a list.

        The output is by default of the first input's type and quantization. An
        `op` that is no builtin is custom, with raw or FlexBuffer options.
        """
        operands = [self._operand(operand) for operand in inputs]
        if out is None:
            out = self.tensors[operands[0]].like()
        results = [self._declare(t) for t in ([out] if isinstance(out, Tensor) else out)]
        operator = schema.OperatorT(
            opcodeIndex=len(self.model.operatorCodes),
            inputs=operands,
            outputs=results,
            intermediates=[self._declare(t) for t in intermediates] or None,
        )
        set_options(operator, op, options)
        if custom is not None:
            raw = custom if isinstance(custom, bytes) else flexbuffers.Dumps(custom)
            operator.customOptions = np.frombuffer(raw, np.uint8)
        code = _operator_code(op, version or newest_version(op))
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return results[0] if isinstance(out, Tensor) else results

    def signature(self, key: str, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> None:
        """Names this subgraph and its tensors, and sets its outputs."""

        def entries(tensors: Mapping[str, int]) -> list[Any]:
            return [schema.TensorMapT(name, index) for name, index in tensors.items()]

        self.graph.outputs = list(outputs.values())
        self.model.signatureDefs.append(schema.SignatureDefT(entries(inputs), entries(outputs), key, self.index))

    def build(self, *outputs: int) -> bytes:
        """Sets this subgraph's outputs, if given, and returns the whole model."""
        self.graph.outputs = list(outputs) or self.graph.outputs
        return serialize(self.model)

    def sample_inputs(self) -> list[Array]:
        """Returns values for the inputs: fresh random ones at each call."""
        return [self.tensors[index].sample(self.rng) for index in self.graph.inputs]

    def _operand(self, operand: Operand) -> int:
        if isinstance(operand, Tensor):
            return self.add(operand)
        return -1 if operand is None else operand

    def _declare(self, tensor: Tensor) -> int:
        quantization = self._quantization(tensor)
        index = len(self.tensors)
        self.tensors.append(tensor)
        self.graph.tensors.append(
            schema.TensorT(
                shape=list(tensor.shape),
                type=getattr(schema.TensorType, tensor.type),
                name=tensor.name or f"t{index}",
                quantization=quantization,
                isVariable=tensor.role == "variable",
                sparsity=tensor.sparsity,
            )
        )
        return index

    def _quantization(self, tensor: Tensor) -> Any:
        if tensor.scale is None:
            return None
        if tensor.block:
            scales = f16().const(tensor.scale)
            return schema.QuantizationParametersT(
                detailsType=schema.QuantizationDetails.BlockwiseQuantization,
                details=schema.BlockwiseQuantizationT(self.add(scales), -1, tensor.block),
            )
        scale = np.atleast_1d(np.asarray(tensor.scale, np.float32))
        return schema.QuantizationParametersT(
            scale=scale,
            zeroPoint=np.broadcast_to(tensor.zero, scale.shape).astype(np.int64),
            quantizedDimension=tensor.axis,
        )
