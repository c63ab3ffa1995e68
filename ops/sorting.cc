// TOPK_V2.

#include <algorithm>
#include <vector>

#include "ops/context.h"
#include "ops/ordering.h"

namespace glinfer::ops {
namespace {

absl::Status TopK(OpContext& op) {
  Builder& g = op.g;
  const Value x = op.Stored(0);
  const int k = std::max(op.Int(1), 0);
  REQUIRE(x.rank() > 0, "a scalar has no axis to sort");
  const int n = x.dim(-1);
  REQUIRE(k <= n, "it cannot take the greatest ", k, " of ", n, " values");

  Shape shape = x.shape();
  shape.back() = 1;
  const int rows = op.Size(Elements(shape));
  shape.back() = k;
  const Value order =
      g.Reshape(GreatestFirst(g, g.Reshape(x, {rows, n}), k), shape);
  Coords at = Axes(shape);
  at.back() = Builder::Lookup(shape, 0);
  RETURN_IF_ERROR(op.OutStored(g.Gather(x, shape, {order}, at), 0));
  return op.Out(order, 1);
}

}  // namespace

std::vector<OpDef> SortingOps() {
  return {
      OpDef(48, "TOPK_V2", 3, TopK)
          .Inputs(2)
          .Outputs(2)
          .Types(kNumbers)
          .Limits("k is constant"),
  };
}

}  // namespace glinfer::ops
