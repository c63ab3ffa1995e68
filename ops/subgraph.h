// A TFLite subgraph as plain data. The file reader and the delegate both fill
// it, so that one lowering serves both. Constants and custom options are
// borrowed: their memory must outlive the subgraph and graphs lowered from it.

#ifndef GLINFER_OPS_SUBGRAPH_H_
#define GLINFER_OPS_SUBGRAPH_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "ops/options.h"
#include "ops/tensor_type.h"

namespace glinfer::ops {

using Bytes = absl::Span<const uint8_t>;

// real = scale * (stored - zero point).
struct Quantization {
  // One entry, or one for each index along `axis`.
  std::vector<float> scales;
  std::vector<int32_t> zero_points;
  int axis = 0;

  // If positive, each run of this many values along the last axis has its own
  // scale and zero point, which are held by other tensors (-1 for none).
  int block_size = 0;
  int scale_tensor = -1;
  int zero_point_tensor = -1;

  // A scheme other than these two. Nodes that touch the tensor are refused.
  bool unknown = false;

  bool present() const { return !scales.empty() || block_size > 0; }
};

// A constant that stores only some of its values, as a tree with one level for
// each axis and one more for each axis that is cut into blocks.
struct Sparsity {
  // A dense level has `size` children under each parent. In a compressed one,
  // parent p has the children indices[segments[p]..segments[p + 1]).
  struct Level {
    bool dense = true;
    int size = 0;
    std::vector<int32_t> segments;
    std::vector<int32_t> indices;
  };
  std::vector<int32_t> traversal_order;  // The axis that each level walks.
  std::vector<int32_t> block_map;        // The axes that are cut into blocks.
  std::vector<Level> levels;
};

struct Tensor {
  std::string name;
  TensorType type = TensorType::kFloat32;
  // As declared. Lowering infers the shapes of computed tensors afresh.
  std::vector<int> dims;
  // Like `dims`, with -1 for axes that are meant to be resized. May be empty.
  std::vector<int> dims_signature;
  Quantization quantization;
  std::optional<Sparsity> sparsity;
  std::optional<Bytes> data;  // Present exactly for constants.
  bool is_variable = false;   // Keeps its value from one run to the next.
};

inline constexpr int kCustomCode = 32;

struct Node {
  int code = 0;             // The builtin's number, or kCustomCode.
  std::string custom_name;  // Of a custom op, or of the variable of VAR_HANDLE.
  int version = 1;
  // Indices of tensors; -1 for an optional operand that is left out.
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<int> intermediates;
  // An error here refuses this node only. See ReadHostOptions in op_table.h.
  absl::StatusOr<Options> options = Options();
};

struct Subgraph {
  std::string name;
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;  // In the order in which they run.
  std::vector<int> inputs;
  std::vector<int> outputs;
  // An interpreter keeps its control flow and its resources to itself.
  bool is_from_file = false;
  std::map<std::string, int> resources;  // See ops/variables.h.
};

// A RESHAPE takes its shape from its options unless its second input is a
// vector, and old converters leave such an input without data. This removes
// those inputs from their nodes, and returns the tensors that no node reads
// now.
std::vector<int> DropIgnoredInputs(Subgraph& subgraph);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_SUBGRAPH_H_
