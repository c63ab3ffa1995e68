"""An op's options, from the schema's snake_case names to its Python classes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ai_edge_litert import schema_py_generated as schema

# Ops whose table of options is not named after them.
_SHARED_TABLES = {
    "Pool2D": "AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D",
    "L2Norm": "L2_NORMALIZATION",
    "Reducer": "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL",
    "SequenceRNN": "UNIDIRECTIONAL_SEQUENCE_RNN",
    "MaximumMinimum": "MAXIMUM MINIMUM",
    "Conv3D": "CONV_3D_TRANSPOSE",
    "Random": "RANDOM_STANDARD_NORMAL RANDOM_UNIFORM MULTINOMIAL",
}
_ENUMS = (
    schema.Padding,
    schema.ActivationFunctionType,
    schema.TensorType,
    schema.MirrorPadMode,
    schema.LSTMKernelType,
    schema.FullyConnectedOptionsWeightsFormat,
    schema.CombinerType,
    schema.LSHProjectionType,
    schema.ReduceWindowFunction,
    schema.StablehloComparisonDirection,
)
# Fields whose default in the schema is zero, which no model can use.
_DEFAULT_TO_ONE = ("strideW", "strideH", "strideD", "depthMultiplier")


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


_TABLES = {_folded(name): name for union in (schema.BuiltinOptions, schema.BuiltinOptions2) for name in vars(union)} | {
    _folded(f"{op}Options"): f"{table}Options" for table, ops in _SHARED_TABLES.items() for op in ops.split()
}


def _value(value: Any) -> Any:
    """Replaces the name of an enum's member, such as "SAME", by its number."""
    if not isinstance(value, str):
        return value
    return next((getattr(e, value) for e in _ENUMS if hasattr(e, value)), value)


def table_name(op: str) -> str | None:
    """Returns the name of the table that holds the options of `op`, such as "Pool2DOptions"."""
    return _TABLES.get(_folded(f"{op}Options"))


def set_options(operator: Any, op: str, options: Mapping[str, Any]) -> None:
    """Gives an OperatorT the table of options that belongs to `op`."""
    name = table_name(op)
    if name is None:
        if options:
            raise TypeError(f"{op} takes no options")
        return
    table = getattr(schema, f"{name}T")()
    fields = {_folded(field): field for field in vars(table)}
    for field in set(_DEFAULT_TO_ONE) & set(vars(table)):
        setattr(table, field, 1)
    for key, value in options.items():
        if _folded(key) not in fields:
            raise TypeError(f"{name} has no {key}, only {list(vars(table))}")
        setattr(table, fields[_folded(key)], _value(value))
    if hasattr(schema.BuiltinOptions, name):
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, name)
        operator.builtinOptions = table
    else:
        operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, name)
        operator.builtinOptions2 = table
