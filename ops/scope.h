// The values of one subgraph's tensors while its nodes are lowered in turn.

#ifndef GLINFER_OPS_SCOPE_H_
#define GLINFER_OPS_SCOPE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "common/builder.h"
#include "ops/subgraph.h"

namespace glinfer::ops {

// Holds `node` to its row of the op table: version, options, operands, types.
absl::Status CheckNode(const Subgraph& subgraph, const Node& node);

class Scope {
 public:
  // `model` holds the subgraphs that Call can reach, and may be empty.
  Scope(Builder& g, const Subgraph& subgraph, absl::Span<const Subgraph> model);

  Builder& builder() const { return g_; }
  const Subgraph& subgraph() const { return subgraph_; }
  const std::vector<Value>& values() const { return values_; }

  // The tensor as it is stored. Fails the builder if it has no value.
  Value Get(int tensor);
  // Checks `value` against the tensor's type and the limits.
  absl::Status Set(int tensor, Value value);

  // Lowers one node. A refusal is returned, and the builder forgets it.
  absl::Status Run(int node);
  // Stops at the first refusal, and puts the node's name before it.
  absl::Status RunAll(absl::Span<const int> nodes);

  // Another subgraph of the model, or why it cannot be had.
  absl::StatusOr<const Subgraph*> Callee(int subgraph) const;
  // The scope of the subgraph at which the run starts.
  Scope& outermost() const { return *outermost_; }
  // The present values of all the model's resource variables.
  std::vector<Value> GetResources() const;
  void SetResources(const std::vector<Value>& values) const;

  // Lowers another subgraph in place, and returns its outputs.
  absl::StatusOr<std::vector<Value>> Call(int subgraph,
                                          const std::vector<Value>& inputs);

 private:
  absl::Status RunCalled();

  Builder& g_;
  const Subgraph& subgraph_;
  absl::Span<const Subgraph> model_;
  std::vector<Value> values_;
  int depth_ = 0;
  int64_t called_nodes_ = 0;  // In all the calls below this scope.
  int64_t called_tensors_ = 0;
  const Scope* caller_ = nullptr;
  Scope* outermost_ = this;
};

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_SCOPE_H_
