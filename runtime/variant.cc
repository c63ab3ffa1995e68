#include "runtime/variant.h"

#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "common/builder.h"
#include "common/status_macros.h"
#include "image/frame_graph.h"
#include "image/mask_graph.h"
#include "ops/quantization.h"
#include "ops/tensor_values.h"

namespace glinfer {
namespace {

// Each names every field, so a new field is a compile error until it is added.
auto Fields(const Storage& storage) {
  const auto& [a, b, c, d] = storage;
  return std::tie(a, b, c, d);
}
auto Fields(const ImageInput& image) {
  const auto& [a, b, c, d, e, f, g, h, i, j, k, l] = image;
  return std::tie(a, b, c, d, e, f, g, h, i, j, k, l);
}
auto Fields(const TextureOutput& mask) {
  const auto& [a, b, c, d, e, f, g, h] = mask;
  return std::tie(a, b, c, d, e, f, g, h);
}

template <typename T>
bool Same(const std::optional<T>& a, const std::optional<T>& b) {
  return a && b ? Fields(*a) == Fields(*b) : !a && !b;
}

absl::StatusOr<Value> AddInput(Builder& g, const ops::Tensor& tensor,
                               const Variant::Input& input,
                               std::vector<Storage>& storages) {
  if (!input.image) {
    storages.push_back(input.storage);
    return ops::MakeInput(g, tensor, input.dims);
  }
  ASSIGN_OR_RETURN(const DType type, ops::ValueType(tensor, input.dims));
  absl::c_copy(StoragesOf(*input.image), std::back_inserter(storages));
  return BuildImageInput(
      g, *input.image,
      {type, input.dims, ScaleOf(tensor), ops::ZeroPoint(tensor)});
}

Value MakeMask(Builder& g, const ops::Tensor& tensor, Value x,
               const TextureOutput& mask) {
  x = ops::IsQuantized(tensor) ? ops::Dequantize(g, tensor, x)
                               : g.Cast(x, DType::kFloat32);
  return BuildTextureOutput(g, x, mask);
}

}  // namespace

bool operator==(const Variant::Input& a, const Variant::Input& b) {
  return a.dims == b.dims && Fields(a.storage) == Fields(b.storage) &&
         Same(a.image, b.image);
}

bool operator==(const Variant::Output& a, const Variant::Output& b) {
  return Fields(a.storage) == Fields(b.storage) && Same(a.mask, b.mask);
}

absl::StatusOr<LoweredVariant> LowerVariant(const ops::Part& part,
                                            const Variant& variant,
                                            const CompileOptions& options) {
  const std::vector<ops::Tensor>& tensors = part.subgraph->tensors;
  CompileOptions chosen = options;
  chosen.inputs.clear();
  chosen.outputs.clear();
  Builder g;
  g.AllowLoops();
  std::vector<int> ports;  // Where each input starts among those of the graph.
  std::vector<Value> inputs(part.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    ports.push_back(static_cast<int>(chosen.inputs.size()));
    ASSIGN_OR_RETURN(inputs[i], AddInput(g, tensors[part.inputs[i]],
                                         variant.inputs[i], chosen.inputs));
  }
  ASSIGN_OR_RETURN(ops::Lowered lowered, ops::Lower(g, part, inputs));
  for (size_t i = 0; i < part.outputs.size(); ++i) {
    const int tensor = part.outputs[i];
    const auto& [storage, mask] = variant.outputs[i];
    g.Output(mask ? MakeMask(g, tensors[tensor], lowered.tensors[tensor], *mask)
                  : lowered.outputs[i]);
    chosen.outputs.push_back(mask ? StorageOf(*mask) : storage);
  }
  std::vector<compiler::Carried> carried = variant.carried;
  for (compiler::Carried& ends : carried) ends.input = ports[ends.input];
  ASSIGN_OR_RETURN(Graph graph, std::move(g).Build());
  return LoweredVariant{
      compiler::MakeRoutine(std::move(graph), chosen, carried),
      std::move(lowered.output_dims)};
}

LoweredVariant LowerVariant(const Graph& graph, const Variant& variant,
                            const CompileOptions& options) {
  CompileOptions chosen = options;
  chosen.inputs.clear();
  chosen.outputs.clear();
  for (const Variant::Input& input : variant.inputs) {
    chosen.inputs.push_back(input.storage);
  }
  std::vector<Shape> output_dims;
  for (size_t i = 0; i < variant.outputs.size(); ++i) {
    chosen.outputs.push_back(variant.outputs[i].storage);
    output_dims.push_back(graph[graph.outputs[i]].shape);
  }
  return {compiler::MakeRoutine(graph, chosen, variant.carried),
          std::move(output_dims)};
}

bool HasOpenShape(const ops::Part& part) {
  return absl::c_any_of(part.inputs, [&](int i) {
    return absl::c_linear_search(part.subgraph->tensors[i].dims_signature, -1);
  });
}

float ScaleOf(const ops::Tensor& tensor) {
  const std::vector<float>& scales = tensor.quantization.scales;
  return ops::IsQuantized(tensor) && !scales.empty() ? scales[0] : 0;
}

}  // namespace glinfer
