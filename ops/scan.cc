// CUMSUM.

#include <vector>

#include "ops/context.h"
#include "ops/ordering.h"

namespace glinfer::ops {
namespace {

Value RunningSum(OpContext& op, Value x, int axis) {
  if (!op.g.status().ok()) return {};
  const Shape shape = x.shape();
  const auto moved = [&](Value v, bool flip, int delay) {
    Coords at = Axes(shape);
    at[axis] = at[axis] - delay;
    if (flip) at[axis] = shape[axis] - 1 - at[axis];
    return op.g.View(v, shape, at, 0);
  };
  const bool reverse = op.options.Bool("reverse");
  x = moved(x, reverse, op.options.Bool("exclusive") ? 1 : 0);
  return moved(Scan(op.g, Function::kAdd, x, axis), reverse, 0);
}

// An axis that arrives at run time picks among the sums along all axes.
Value RunningSum(OpContext& op, Value x) {
  const int rank = x.rank();
  const Value axis = op.g.Reshape(op.Indices(1), {});
  if (op.g.IsStatic(axis)) return RunningSum(op, x, op.g.Axis(op.Int(1), rank));
  op.CheckIndices(axis + rank, 2 * rank);
  Value y = RunningSum(op, x, 0);
  for (int i = 1; i < rank; ++i) {
    y = Select(Or(Equal(axis, i), Equal(axis, i - rank)), RunningSum(op, x, i),
               y);
  }
  return y;
}

absl::Status Cumsum(OpContext& op) {
  const Value x = op.In(0);
  REQUIRE(x.rank() > 0, "a scalar has no axis to sum along");
  const Value y = RunningSum(op, x);
  if (op.output().type == TensorType::kInt64) {
    op.CheckNoWrap(y, RunningSum(op, op.g.Cast(x, DType::kFloat32)));
  }
  return op.Out(y);
}

}  // namespace

std::vector<OpDef> ScanOps() {
  return {
      OpDef(128, "CUMSUM", 1, Cumsum)
          .Inputs(2)
          .Types(kFloats | kIntegers)
          .With(102,
                {{"exclusive", Field::kBool, 0}, {"reverse", Field::kBool, 1}}),
  };
}

}  // namespace glinfer::ops
