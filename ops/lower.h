// Turns TFLite nodes into the op graph.
//
//   const Part part = WholeSubgraph(file, 0);
//   Builder g;
//   std::vector<Value> inputs;
//   for (const int i : part.inputs) {
//     const Tensor& tensor = part.subgraph->tensors[i];
//     inputs.push_back(MakeInput(g, tensor, tensor.dims));
//   }
//   ASSIGN_OR_RETURN(const Lowered lowered, Lower(g, part, inputs));
//   for (const Value output : lowered.outputs) g.Output(output);
//
// Inputs and outputs have exactly the bytes of the TFLite tensors. For that, an
// int64 or a complex64 crosses as two 32-bit numbers on an extra last axis.

#ifndef GLINFER_OPS_LOWER_H_
#define GLINFER_OPS_LOWER_H_

#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "common/builder.h"
#include "ops/model_file.h"
#include "ops/subgraph.h"

namespace glinfer::ops {

// Some nodes of a subgraph, which must outlive this, and the tensors that cross
// their border.
struct Part {
  const Subgraph* subgraph = nullptr;
  // All subgraphs of the model, where they are known. Composites need them.
  absl::Span<const Subgraph> model;
  std::vector<int> nodes;
  std::vector<int> inputs;
  std::vector<int> outputs;
  // Both lists end with the same `variables` variable tensors. What one run
  // puts out is the next one's input. They start at their zero point.
  int variables = 0;
};

Part WholeSubgraph(const ModelFile& file, int index);

// The part that computes `outputs` with `nodes`. It takes in other nodes too
// where they only decode the constants that it reads, so that weights never
// cross a border. Its inputs are what is left to read.
Part PartOf(const Subgraph& subgraph, absl::Span<const int> nodes,
            absl::Span<const int> outputs,
            absl::Span<const Subgraph> model = {});

// Adds an input for `tensor`, resized to `dims`. Fails the builder if the type
// is not supported or the size is past the limits.
Value MakeInput(Builder& g, const Tensor& tensor, const Shape& dims);

struct Lowered {
  std::vector<Value> outputs;  // For part.outputs.
  std::vector<Shape> output_dims;
  // What each tensor of the subgraph became; empty for those outside the part.
  std::vector<Value> tensors;
};

// `inputs` are for part.inputs: each from MakeInput, or else any value of the
// same type. An error names the first node that is refused, and says why.
absl::StatusOr<Lowered> Lower(Builder& g, const Part& part,
                              absl::Span<const Value> inputs);

// A reason for refusing a node that only follows from the refusal of another.
inline absl::Status Consequence(absl::string_view reason) {
  return absl::AbortedError(reason);
}
inline bool IsConsequence(const absl::Status& reason) {
  return absl::IsAborted(reason);
}

struct Survey {
  // For each of part.nodes: OK, or why it is refused. The text does not name
  // it.
  std::vector<absl::Status> refusals;
  // For each tensor: its shape, unless that depends on data. Past a refused
  // node, shapes start again from those that the model declares, or that
  // are inferred for it.
  std::vector<std::optional<Shape>> dims;
  // For each tensor: whether its value follows from constants and shapes.
  std::vector<bool> is_static;
};

// Sets the `dims` of a refused node's outputs from those of its inputs, or
// returns false.
using InferShapes =
    std::function<bool(int node, std::vector<std::optional<Shape>>& dims)>;

// Tries every node, going on past those that are refused. `input_dims` are for
// part.inputs; inputs past its end have their declared shapes. `infer` is asked
// where the model does not fix the shapes of a refused node's outputs.
Survey SurveyPart(const Part& part, absl::Span<const Shape> input_dims = {},
                  const InferShapes& infer = nullptr);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_LOWER_H_
