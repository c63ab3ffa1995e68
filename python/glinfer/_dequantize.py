"""The float copy of a model with integer weights on float activations.

For such "hybrid" ops the CPU also rounds the activations to 8 bits, which
glinfer does not. The copy is the oracle for what the weights really say.
"""

from __future__ import annotations

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

_Op = schema.BuiltinOperator
_Type = schema.TensorType

# The kernels of these read weights that are declared uint8 as int8.
_RECURRENT = {
    _Op.LSTM,
    _Op.UNIDIRECTIONAL_SEQUENCE_LSTM,
    _Op.BIDIRECTIONAL_SEQUENCE_LSTM,
    _Op.RNN,
    _Op.UNIDIRECTIONAL_SEQUENCE_RNN,
    _Op.BIDIRECTIONAL_SEQUENCE_RNN,
    _Op.SVDF,
}
_HYBRID = _RECURRENT | {
    _Op.CONV_2D,
    _Op.DEPTHWISE_CONV_2D,
    _Op.TRANSPOSE_CONV,
    _Op.FULLY_CONNECTED,
    _Op.BATCH_MATMUL,
}


def _real_values(model: Any, graph: Any, tensor: Any, op: int) -> NDArray[np.float32]:
    data = np.asarray(model.buffers[tensor.buffer].data, np.uint8)
    values: NDArray[Any]
    if tensor.type == _Type.INT4:
        values = np.stack([data << 4, data], axis=1).view(np.int8).ravel() >> 4
    else:
        signed = tensor.type == _Type.INT8 or op in _RECURRENT
        values = data.view(np.int8) if signed else data
    real = values[: np.prod(tensor.shape)].reshape(tensor.shape).astype(np.float32)
    quantization = tensor.quantization
    if quantization.detailsType == schema.QuantizationDetails.BlockwiseQuantization:
        stored = model.buffers[graph.tensors[quantization.details.scales].buffer].data
        scales = np.repeat(stored.view(np.float16), quantization.details.blockSize)
        return np.asarray(real * scales.reshape(real.shape), np.float32)
    along = [1] * real.ndim
    along[quantization.quantizedDimension] = -1
    if op not in _RECURRENT and quantization.zeroPoint is not None:
        real -= np.reshape(quantization.zeroPoint, along)
    return np.asarray(real * np.reshape(quantization.scale, along), np.float32)


def dequantized(file: bytes) -> bytes:
    """Returns the model with float weights in each of its hybrid ops."""
    model = schema.ModelT.InitFromPackedBuf(file)
    for buffer in model.buffers:
        if buffer.offset > 1:  # Some converters put the weights after the FlatBuffer.
            buffer.data = np.frombuffer(file, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
    changed = False
    for graph in model.subgraphs:
        for operator in graph.operators or ():
            code = model.operatorCodes[operator.opcodeIndex]
            op = max(code.builtinCode, code.deprecatedBuiltinCode)
            if op not in _HYBRID:
                continue
            data = operator.inputs[2 if op == _Op.TRANSPOSE_CONV else 0]
            if graph.tensors[data].type != _Type.FLOAT32:
                continue
            for tensor in (graph.tensors[i] for i in operator.inputs if i >= 0):
                narrow = tensor.type in (_Type.INT8, _Type.UINT8, _Type.INT4)
                stored = model.buffers[tensor.buffer].data is not None
                if not narrow or not stored or tensor.sparsity:
                    continue
                values = _real_values(model, graph, tensor, op)
                tensor.type, tensor.quantization = _Type.FLOAT32, None
                tensor.buffer = len(model.buffers)
                model.buffers.append(schema.BufferT(data=values.ravel().view(np.uint8)))
                changed = True
    if not changed:
        return file
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
