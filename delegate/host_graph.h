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

// A node as the interpreter holds it, with its CPU kernel. The pointers last as
// long as the interpreter.
struct HostKernel {
  abi::Node node;
  decltype(abi::Kernel::init) init;
  decltype(abi::Kernel::free) free;
  decltype(abi::Kernel::prepare) prepare;
  decltype(abi::Kernel::invoke) invoke;
};

struct HostGraph {
  // Tensors have the interpreter's numbers. It does not tell its inputs and
  // outputs, so the inputs are what no node writes, and there are no outputs.
  ops::Subgraph subgraph;
  // All subgraphs of the model, if this one calls any and they can be found.
  std::vector<ops::Subgraph> callable;
  std::vector<int> node_ids;        // The interpreter's number for each node.
  std::vector<HostKernel> kernels;  // For each node.
  // Tensors that nodes list but that none reads. They may have no data.
  std::vector<int> ignored_tensors;
  // The same for all subgraphs of a model. Null if this one has no constants.
  const void* model = nullptr;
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
