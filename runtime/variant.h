// All that a caller can change about a model and that needs another module.

#ifndef GLINFER_RUNTIME_VARIANT_H_
#define GLINFER_RUNTIME_VARIANT_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "common/compile_options.h"
#include "common/graph.h"
#include "compiler/routine.h"
#include "image/frame.h"
#include "image/texture_output.h"
#include "ops/lower.h"

namespace glinfer {

struct Variant {
  struct Input {
    Shape dims;
    Storage storage;
    std::optional<ImageInput> image;  // Replaces `storage`.
  };
  struct Output {
    Storage storage;
    std::optional<TextureOutput> mask;  // Likewise.
  };

  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<compiler::Carried> carried;  // Pairs that are in one state.
};

bool operator==(const Variant::Input& a, const Variant::Input& b);
bool operator==(const Variant::Output& a, const Variant::Output& b);

struct LoweredVariant {
  compiler::Routine routine;  // An image input becomes several of its inputs.
  std::vector<Shape> output_dims;  // Of the tensors, also where masks follow.
};

absl::StatusOr<LoweredVariant> LowerVariant(const ops::Part& part,
                                            const Variant& variant,
                                            const CompileOptions& options);

// For a finished graph, of which only the storages of the ends can vary.
LoweredVariant LowerVariant(const Graph& graph, const Variant& variant,
                            const CompileOptions& options);

// Whether the model marks an axis of one of the part's inputs as resizable.
bool HasOpenShape(const ops::Part& part);

// The step of a quantized input or output, or 0.
float ScaleOf(const ops::Tensor& tensor);

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_VARIANT_H_
