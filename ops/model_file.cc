#include "ops/model_file.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "ops/flat_table.h"
#include "ops/limits.h"
#include "ops/op_table.h"
#include "ops/variables.h"

namespace glinfer::ops {
namespace {

// The slots that we read in each table of the format.
// clang-format off
namespace model { enum { kVersion, kCodes, kSubgraphs, kBuffers = 4, kMetadata = 6, kSignatures }; }
namespace code { enum { kOldNumber, kCustomName, kVersion, kNumber }; }
namespace buffer { enum { kData, kPosition, kSize }; }
namespace subgraph { enum { kTensors, kInputs, kOutputs, kNodes, kName }; }
namespace tensor { enum { kDims, kType, kBuffer, kName, kQuantization, kIsVariable, kSparsity,
                          kDimsSignature, kExternalBuffer = 10 }; }
namespace quantization { enum { kScales = 2, kZeroPoints, kSchemeTag, kScheme, kAxis }; }
namespace blockwise { enum { kScales, kZeroPoints, kBlockSize, kBlockShape }; }
namespace sparsity { enum { kOrder, kBlockMap, kLevels }; }
namespace level { enum { kFormat, kSize, kSegmentsTag, kSegments, kIndicesTag, kIndices }; }
namespace node { enum { kCode, kInputs, kOutputs, kOptionsTag, kOptions, kCustomOptions,
                        kIntermediates = 8, kCustomPosition, kCustomSize, kOptions2Tag, kOptions2 }; }
namespace handle { enum { kContainer, kName }; }
namespace signature { enum { kInputs, kOutputs, kKey, kSubgraph = 4 }; }
namespace entry { enum { kName, kIndex }; }  // Of metadata and of signatures.
// clang-format on

constexpr int kFormatVersion = 3;
constexpr int kBlockwiseTag = 2;

template <typename... Args>
absl::Status Damaged(const Args&... args) {
  return absl::InvalidArgumentError(
      absl::StrCat("the model is damaged: ", args...));
}

absl::Status CheckLimit(size_t count, int64_t limit, const char* what) {
  if (count <= static_cast<uint64_t>(limit)) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the model has ", count, " ", what, "; the limit is ", limit));
}

absl::Status CheckIndex(int64_t index, size_t count, const char* what) {
  if (index >= 0 && static_cast<size_t>(index) < count) return absl::OkStatus();
  return Damaged("it refers to ", what, " ", index, " of ", count);
}

absl::StatusOr<std::vector<int>> ReadTensorIndices(const FlatTable& table,
                                                   int slot, size_t count,
                                                   bool may_be_absent) {
  std::vector<int> indices = table.Vector<int>(slot);
  for (const int index : indices) {
    if (index == -1 && may_be_absent) continue;
    RETURN_IF_ERROR(CheckIndex(index, count, "tensor"));
  }
  return indices;
}

absl::StatusOr<Quantization> ReadQuantization(const FlatTable& table,
                                              size_t tensor_count) {
  Quantization q;
  q.scales = table.Vector<float>(quantization::kScales);
  for (const int64_t zero : table.Vector<int64_t>(quantization::kZeroPoints)) {
    q.zero_points.push_back(static_cast<int32_t>(zero));
  }
  q.axis = table.Scalar<int32_t>(quantization::kAxis);
  const int scheme = table.Scalar<uint8_t>(quantization::kSchemeTag);
  q.unknown = scheme != 0 && scheme != kBlockwiseTag;
  if (scheme == kBlockwiseTag) {
    const FlatTable blocks = table.Table(quantization::kScheme);
    q.block_size = blocks.Scalar<int32_t>(blockwise::kBlockSize);
    q.scale_tensor = blocks.Scalar<int32_t>(blockwise::kScales);
    q.zero_point_tensor = blocks.Scalar<int32_t>(blockwise::kZeroPoints);
    q.unknown = q.block_size <= 0 || blocks.Has(blockwise::kBlockShape);
    RETURN_IF_ERROR(CheckIndex(q.scale_tensor, tensor_count, "tensor"));
    if (q.zero_point_tensor != -1) {
      RETURN_IF_ERROR(CheckIndex(q.zero_point_tensor, tensor_count, "tensor"));
    }
  }
  return q;
}

// A union of lists of 32-, 16- and 8-bit numbers, whose tag precedes `slot`.
std::vector<int32_t> ReadNumbers(const FlatTable& table, int slot) {
  const auto widen = [](const auto& values) {
    return std::vector<int32_t>(values.begin(), values.end());
  };
  const FlatTable list = table.Table(slot);
  switch (table.Scalar<uint8_t>(slot - 1)) {
    case 1:
      return list.Vector<int32_t>(0);
    case 2:
      return widen(list.Vector<uint16_t>(0));
    case 3:
      return widen(list.Vector<uint8_t>(0));
    default:
      return {};
  }
}

Sparsity ReadSparsity(const FlatTable& table) {
  Sparsity result = {table.Vector<int32_t>(sparsity::kOrder),
                     table.Vector<int32_t>(sparsity::kBlockMap),
                     {}};
  for (const FlatTable& one : table.Tables(sparsity::kLevels)) {
    result.levels.push_back({one.Scalar<uint8_t>(level::kFormat) == 0,
                             one.Scalar<int32_t>(level::kSize),
                             ReadNumbers(one, level::kSegments),
                             ReadNumbers(one, level::kIndices)});
  }
  return result;
}

absl::StatusOr<std::vector<Signature::Port>> ReadPorts(const FlatTable& table,
                                                       int slot,
                                                       const Subgraph& graph) {
  std::vector<Signature::Port> ports;
  for (const FlatTable& port : table.Tables(slot)) {
    const int index = port.Scalar<int32_t>(entry::kIndex);
    RETURN_IF_ERROR(CheckIndex(index, graph.tensors.size(), "tensor"));
    ports.push_back({port.String(entry::kName), index});
  }
  return ports;
}

absl::StatusOr<Signature> ReadSignature(const FlatTable& table,
                                        const std::vector<Subgraph>& graphs) {
  Signature result;
  result.key = table.String(signature::kKey);
  result.subgraph = table.Scalar<int32_t>(signature::kSubgraph);
  RETURN_IF_ERROR(CheckIndex(result.subgraph, graphs.size(), "subgraph"));
  const Subgraph& graph = graphs[result.subgraph];
  ASSIGN_OR_RETURN(result.inputs, ReadPorts(table, signature::kInputs, graph));
  ASSIGN_OR_RETURN(result.outputs,
                   ReadPorts(table, signature::kOutputs, graph));
  return result;
}

std::string VariableName(const FlatTable& options) {
  const std::string container = options.String(handle::kContainer);
  return absl::StrCat(container, container.empty() ? "" : "/",
                      options.String(handle::kName));
}

class Parser {
 public:
  explicit Parser(Bytes file) : file_(file) {}

  absl::StatusOr<ModelFile> ReadModel(const FlatTable& root) {
    RETURN_IF_ERROR(CheckVersionAndSize(root));
    codes_ = root.Tables(model::kCodes);
    buffers_ = root.Tables(model::kBuffers);
    ModelFile result;
    for (const FlatTable& table : root.Tables(model::kSubgraphs)) {
      ASSIGN_OR_RETURN(result.subgraphs.emplace_back(), ReadSubgraph(table));
    }
    if (result.subgraphs.empty()) return Damaged("it has no subgraph");
    for (const FlatTable& table : root.Tables(model::kSignatures)) {
      ASSIGN_OR_RETURN(result.signatures.emplace_back(),
                       ReadSignature(table, result.subgraphs));
    }
    for (const FlatTable& table : root.Tables(model::kMetadata)) {
      ASSIGN_OR_RETURN(result.metadata[table.String(entry::kName)],
                       ReadBuffer(table.Scalar<uint32_t>(entry::kIndex)));
    }
    RETURN_IF_ERROR(AddResourceVariables(result));
    return result;
  }

 private:
  static absl::Status CheckVersionAndSize(const FlatTable& root) {
    const auto version = root.Scalar<uint32_t>(model::kVersion);
    if (version != kFormatVersion) {
      return absl::UnimplementedError(
          absl::StrCat("the model has format version ", version, ", not 3"));
    }
    RETURN_IF_ERROR(
        CheckLimit(root.Count(model::kSubgraphs), kMaxSubgraphs, "subgraphs"));
    size_t nodes = 0;
    size_t tensors = 0;
    for (const FlatTable& table : root.Tables(model::kSubgraphs)) {
      nodes += table.Count(subgraph::kNodes);
      tensors += table.Count(subgraph::kTensors);
    }
    RETURN_IF_ERROR(CheckLimit(nodes, kMaxNodes, "nodes"));
    return CheckLimit(tensors, kMaxTensors, "tensors");
  }

  // Bytes lie in the vector at `slot` or, in large models, after the
  // FlatBuffer, at a position and size that stand in two further slots.
  absl::StatusOr<Bytes> ReadBytes(const FlatTable& table, int slot,
                                  int position_slot, int size_slot) const {
    const auto position = table.Scalar<uint64_t>(position_slot);
    if (position <= 1) return table.Borrow(slot);  // 1 is a placeholder.
    const auto size = table.Scalar<uint64_t>(size_slot);
    if (position > file_.size() || size > file_.size() - position) {
      return absl::InvalidArgumentError(
          "the model is cut off: a buffer lies past the end of the file");
    }
    return file_.subspan(position, size);
  }

  absl::StatusOr<Bytes> ReadBuffer(uint32_t index) const {
    if (index == 0 && buffers_.empty()) return Bytes();
    RETURN_IF_ERROR(CheckIndex(index, buffers_.size(), "buffer"));
    return ReadBytes(buffers_[index], buffer::kData, buffer::kPosition,
                     buffer::kSize);
  }

  absl::StatusOr<Tensor> ReadTensor(const FlatTable& table,
                                    size_t tensor_count) const {
    if (table.Scalar<uint32_t>(tensor::kExternalBuffer) != 0) {
      return absl::UnimplementedError(
          "the model keeps its weights in other files");
    }
    Tensor result;
    result.name = table.String(tensor::kName);
    result.type = std::min(TensorType{table.Scalar<uint8_t>(tensor::kType)},
                           TensorType::kUnknown);
    result.dims = table.Vector<int>(tensor::kDims);
    result.dims_signature = table.Vector<int>(tensor::kDimsSignature);
    result.is_variable = table.Scalar<uint8_t>(tensor::kIsVariable) != 0;
    ASSIGN_OR_RETURN(
        result.quantization,
        ReadQuantization(table.Table(tensor::kQuantization), tensor_count));
    if (const FlatTable sparse = table.Table(tensor::kSparsity)) {
      result.sparsity = ReadSparsity(sparse);
    }
    const auto index = table.Scalar<uint32_t>(tensor::kBuffer);
    ASSIGN_OR_RETURN(const Bytes data, ReadBuffer(index));
    const bool has_values = (index != 0 && !data.empty()) || result.sparsity;
    if (has_values && !result.is_variable) result.data = data;
    return result;
  }

  absl::StatusOr<Node> ReadNode(const FlatTable& table,
                                size_t tensor_count) const {
    const auto index = table.Scalar<uint32_t>(node::kCode);
    RETURN_IF_ERROR(CheckIndex(index, codes_.size(), "operator code"));
    const FlatTable& op = codes_[index];
    Node result;
    // Old files fill only the 8-bit field. New ones cap it at 127.
    result.code = std::max<int>(op.Scalar<int8_t>(code::kOldNumber),
                                op.Scalar<int32_t>(code::kNumber));
    result.custom_name = op.String(code::kCustomName);
    if (result.code == kVarHandleCode)
      result.custom_name = VariableName(table.Table(node::kOptions));
    result.version = op.Scalar<int32_t>(code::kVersion, 1);
    ASSIGN_OR_RETURN(result.inputs, ReadTensorIndices(table, node::kInputs,
                                                      tensor_count, true));
    ASSIGN_OR_RETURN(result.outputs, ReadTensorIndices(table, node::kOutputs,
                                                       tensor_count, true));
    ASSIGN_OR_RETURN(
        result.intermediates,
        ReadTensorIndices(table, node::kIntermediates, tensor_count, true));
    ASSIGN_OR_RETURN(const Bytes custom,
                     ReadBytes(table, node::kCustomOptions,
                               node::kCustomPosition, node::kCustomSize));
    if (const OpDef* def = FindOp(result); def != nullptr && def->lower) {
      result.options = result.code == kCustomCode
                           ? ReadCustomOptions(def->format, custom)
                           : ReadBuiltinOptions(def->format, table);
    }
    return result;
  }

  static absl::StatusOr<Options> ReadBuiltinOptions(const OptionsFormat& format,
                                                    const FlatTable& table) {
    if (const int tag = table.Scalar<uint8_t>(node::kOptions2Tag)) {
      return ReadOptionsTable(format, OptionsFormat::kSecondUnion + tag,
                              table.Table(node::kOptions2));
    }
    return ReadOptionsTable(format, table.Scalar<uint8_t>(node::kOptionsTag),
                            table.Table(node::kOptions));
  }

  absl::StatusOr<Subgraph> ReadSubgraph(const FlatTable& table) const {
    Subgraph result;
    result.name = table.String(subgraph::kName);
    result.is_from_file = true;
    const std::vector<FlatTable> tensors = table.Tables(subgraph::kTensors);
    const size_t count = tensors.size();
    result.tensors.reserve(count);
    for (const FlatTable& one : tensors) {
      ASSIGN_OR_RETURN(result.tensors.emplace_back(), ReadTensor(one, count));
    }
    for (const FlatTable& one : table.Tables(subgraph::kNodes)) {
      ASSIGN_OR_RETURN(result.nodes.emplace_back(), ReadNode(one, count));
    }
    ASSIGN_OR_RETURN(result.inputs,
                     ReadTensorIndices(table, subgraph::kInputs, count, false));
    ASSIGN_OR_RETURN(
        result.outputs,
        ReadTensorIndices(table, subgraph::kOutputs, count, false));
    // An input is the caller's to fill, even if the file gives it values.
    for (const int input : result.inputs) result.tensors[input].data.reset();
    DropIgnoredInputs(result);
    return result;
  }

  Bytes file_;
  std::vector<FlatTable> codes_;
  std::vector<FlatTable> buffers_;
};

}  // namespace

absl::StatusOr<ModelFile> ReadModelFile(Bytes file) {
  if (file.size() < 2 * sizeof(uint32_t) ||
      !flatbuffers::BufferHasIdentifier(file.data(), "TFL3")) {
    return absl::InvalidArgumentError(
        "not a TFLite model: it lacks the identifier TFL3");
  }
  RETURN_IF_ERROR(CheckLimit(file.size(), kMaxFileBytes, "bytes"));
  if (reinterpret_cast<uintptr_t>(file.data()) % alignof(uint32_t) != 0) {
    return absl::InvalidArgumentError(
        "the model's memory is not aligned to 4 bytes");
  }
  FlatReader reader(file);
  absl::StatusOr<ModelFile> result = Parser(file).ReadModel(reader.Root());
  if (!reader.ok()) {
    return absl::InvalidArgumentError(
        "the model is cut off or damaged: its FlatBuffer does not verify");
  }
  return result;
}

}  // namespace glinfer::ops
