// Chooses which float32 values are stored as halves.

#ifndef GLINFER_COMPILER_PRECISION_H_
#define GLINFER_COMPILER_PRECISION_H_

#include <vector>

#include "common/compile_options.h"
#include "common/graph.h"

namespace glinfer::compiler {

// Whether a Reduce is a sum of products of two different values.
bool IsContraction(const Graph& graph, const Node& reduce);

// The type in which each node would be stored. Under fp16 that is half, except
// for plain sums, which may pass its range; for what comes from or turns into
// an integer, which must stay exact; for bottlenecks, whose rounding a network
// magnifies most; and for small tensors, which gain nothing.
// Under any precision it is half where that loses nothing.
std::vector<DType> StoredTypes(const Graph& graph, Precision precision);

// Likewise for a constant inside a Reduce, unless its values do not suit half.
DType WeightType(const Node& constant, Precision precision);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PRECISION_H_
