// Copies an interpreter's subgraph into the description that lowering reads.

#ifndef GLINFER_DELEGATE_HOST_GRAPH_H_
#define GLINFER_DELEGATE_HOST_GRAPH_H_

#include <cstdlib>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "delegate/tflite_abi.h"
#include "ops/subgraph.h"

namespace glinfer {

struct HostGraph {
  // Tensors have the interpreter's numbers. It does not tell its inputs and
  // outputs, so the inputs are what no node writes, and there are no outputs.
  ops::Subgraph subgraph;
  std::vector<int> node_ids;  // The interpreter's number for each node.
};

// Works only while the interpreter is applying a delegate.
absl::StatusOr<HostGraph> ReadHostGraph(abi::Context& context);

// An array that the interpreter may take over.
using OwnedInts = std::unique_ptr<abi::Ints, decltype(&std::free)>;
OwnedInts MakeInts(absl::Span<const int> values);

template <typename T>
std::vector<T> ToVector(const abi::Array<T>* array) {
  const absl::Span<const T> items = abi::Items(array);
  return {items.begin(), items.end()};
}

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_HOST_GRAPH_H_
