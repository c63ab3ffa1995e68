// Makes one product of the fully connected layers that share an input.

#ifndef GLINFER_COMPILER_PASSES_MERGE_PRODUCTS_H_
#define GLINFER_COMPILER_PASSES_MERGE_PRODUCTS_H_

#include <optional>

#include "common/graph.h"

namespace glinfer::compiler {

// An equal graph in which such layers, as attention's queries, keys and values
// are, take slices of one result. Their weights, scales and biases are laid end
// to end. Only layers whose results are next reshaped are merged, since those
// lose no epilogue by it. There is no result if there are none.
std::optional<Graph> MergeProducts(const Graph& graph);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_MERGE_PRODUCTS_H_
