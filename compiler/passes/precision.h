// Chooses which float32 values are stored as halves.

#ifndef GLINFER_COMPILER_PASSES_PRECISION_H_
#define GLINFER_COMPILER_PASSES_PRECISION_H_

#include <vector>

#include "common/compile_options.h"
#include "common/kernel.h"

namespace glinfer::compiler {

// Whether a Reduce is a sum of products of two different values.
bool IsContraction(const Graph& graph, const Node& reduce);

// The type in which each node would be stored. Under fp16 that is half, except
// for plain sums, which may pass its range; for what comes from or turns into
// an integer, which must stay exact; for bottlenecks, whose rounding a network
// magnifies most; and for small tensors, which gain nothing.
// Under any precision it is half where that loses nothing.
std::vector<DType> StoredTypes(const Graph& graph, Precision precision);

// Marks the values that reach a logarithm with no exponential or plain sum on
// the way, as a spectrum does. Their smallest elements count as much as their
// largest, and halves would flush those to zero.
std::vector<bool> FeedsLogarithm(const Graph& graph);

// Whether `tensor` holds halves of values that may be past their range.
bool MayNotFit(const Graph& graph, const Tensor& tensor);

// Whether a Reduce is a contraction of enough terms for fp16 to halve its
// weights and products. A shorter one has few weights and waits on memory, and
// it comes early in a network, which then magnifies its rounding.
bool IsLongLayer(const Graph& graph, const Node& reduce);

// Whether a constant is a large one of float32, in a range that halves hold
// well.
bool SuitsHalves(const Node& constant);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_PRECISION_H_
