#include "ops/tensor_values.h"

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "ops/limits.h"
#include "ops/sparse.h"

namespace glinfer::ops {
namespace {

std::optional<DType> TypeThatHolds(TensorType type) {
  switch (type) {
    case TensorType::kFloat32:
    case TensorType::kComplex64:
      return DType::kFloat32;
    case TensorType::kFloat16:
      return DType::kFloat16;
    case TensorType::kInt64:
    case TensorType::kInt32:
    case TensorType::kResource:  // A handle: see ops/variables.h.
    case TensorType::kUint32:
      return DType::kInt32;
    case TensorType::kInt16:
    case TensorType::kUint16:
      return DType::kInt16;
    case TensorType::kInt8:
      return DType::kInt8;
    case TensorType::kUint8:
    case TensorType::kUint4:
      return DType::kUint8;
    case TensorType::kInt4:
    case TensorType::kInt2:
      return DType::kInt4;
    case TensorType::kBool:
      return DType::kBool;
    default:
      return std::nullopt;
  }
}

// A byte for each of the values in `packed`, whose first are in the low bits.
std::vector<uint8_t> Unpack(Bytes packed, TensorType type) {
  const int bits = TypeBits(type);
  const int sign = type == TensorType::kUint4 ? 0 : 1 << (bits - 1);
  std::vector<uint8_t> values;
  values.reserve(packed.size() * 8 / bits);
  for (const int byte : packed) {
    for (int shift = 0; shift < 8; shift += bits) {
      const int value = (byte >> shift) & ((1 << bits) - 1);
      values.push_back(static_cast<uint8_t>((value ^ sign) - sign));
    }
  }
  return values;
}

std::vector<uint8_t> PackInt4(Bytes values) {
  std::vector<uint8_t> packed(CeilDiv<size_t>(values.size(), 2));
  for (size_t i = 0; i < values.size(); ++i) {
    packed[i / 2] |= (values[i] & 15) << (i % 2 * 4);
  }
  return packed;
}

Value Narrow(Builder& g, const Tensor& tensor, const uint8_t* data) {
  const bool is_bias = tensor.quantization.present();
  std::vector<double> values(Elements(tensor.dims));
  for (size_t i = 0; i < values.size(); ++i) {
    int64_t value = 0;
    std::memcpy(&value, data + i * sizeof(value), sizeof(value));
    if (!is_bias && value != static_cast<int32_t>(value)) {
      return g.Fail(absl::UnimplementedError(kPast32Bits));
    }
    values[i] = static_cast<double>(value);
  }
  return g.Constant(is_bias ? DType::kFloat32 : DType::kInt32, tensor.dims,
                    values);
}

// The upper word of an int64 whose value is `low`.
Value HighWord(Value low) { return Apply(Function::kShiftRight, {low, 31}); }

}  // namespace

absl::StatusOr<DType> ValueType(const Tensor& tensor, const Shape& dims) {
  const std::optional<DType> type = TypeThatHolds(tensor.type);
  if (!type) {
    return absl::UnimplementedError(
        absl::StrCat("type ", TypeName(tensor.type), " is not supported"));
  }
  if (tensor.quantization.unknown) {
    return absl::UnimplementedError(
        "a tensor's kind of quantization is unknown");
  }
  if (dims.size() > kMaxTensorRank) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "a tensor has rank ", dims.size(), "; the limit is ", kMaxTensorRank));
  }
  if (absl::c_any_of(dims, [](int size) { return size < 0; })) {
    return absl::InvalidArgumentError(
        absl::StrCat("the shape ", ToString(dims), " has a negative size"));
  }
  // An empty tensor's other sizes count too, so that no product can overflow.
  Shape sizes = dims;
  absl::c_replace(sizes, 0, 1);
  if (Elements(sizes) > kMaxTensorElements) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "a tensor of shape ", ToString(dims), " is past the limit of ",
        kMaxTensorElements, " elements"));
  }
  return *type;
}

Shape DimsOf(const Tensor& tensor, Value x) {
  Shape dims = x.shape();
  if (tensor.type == TensorType::kComplex64 && !dims.empty()) dims.pop_back();
  return dims;
}

Value LoadConstant(Builder& g, const Tensor& tensor, DType type) {
  if (tensor.type == TensorType::kResource) {
    return g.Fail(absl::InvalidArgumentError("a resource cannot be constant"));
  }
  Shape shape = tensor.dims;
  if (tensor.type == TensorType::kComplex64) shape.push_back(2);
  if (Elements(shape) == 0) return g.Fill(type, shape, 0);

  Bytes data = *tensor.data;
  const bool is_usable_as_stored =
      tensor.type == TensorType::kInt4 && !tensor.sparsity &&
      static_cast<int64_t>(data.size()) >= HostBytes(type, Elements(shape));
  if (is_usable_as_stored) {
    return g.Constant(
        type, shape,
        std::shared_ptr<const void>(std::shared_ptr<void>(), data.data()));
  }
  std::shared_ptr<std::vector<uint8_t>> owned;
  const auto own = [&](std::vector<uint8_t> bytes) {
    owned = std::make_shared<std::vector<uint8_t>>(std::move(bytes));
    data = *owned;
  };
  const int size = CeilDiv(TypeBits(tensor.type), 8);
  if (TypeBits(tensor.type) < 8) own(Unpack(data, tensor.type));
  if (tensor.sparsity) {
    auto dense = Densify(*tensor.sparsity, tensor.dims, data, size);
    if (!dense.ok()) return g.Fail(dense.status());
    own(*std::move(dense));
  }
  if (static_cast<int64_t>(data.size()) < Elements(tensor.dims) * size) {
    return g.Fail(absl::InvalidArgumentError(absl::StrCat(
        "a constant ", TypeName(tensor.type), ToString(tensor.dims),
        " has only ", tensor.data->size(), " bytes")));
  }
  if (tensor.type == TensorType::kInt64) return Narrow(g, tensor, data.data());
  if (type == DType::kInt4) own(PackInt4(data));
  return g.Constant(type, shape,
                    std::shared_ptr<const void>(owned, data.data()));
}

Value FromBorder(Builder& g, const Tensor& tensor, Value bytes) {
  if (tensor.type != TensorType::kInt64 || bytes.rank() == 0) return bytes;
  Shape dims = bytes.shape();
  dims.pop_back();
  const Value low = g.Reshape(g.Slice(bytes, -1, 0, 1), dims);
  const Value high = g.Reshape(g.Slice(bytes, -1, 1, 1), dims);
  g.Check(Not(Equal(high, HighWord(low))), kPast32Bits);
  return low;
}

Value ToBorder(Builder& g, const Tensor& tensor, Value x) {
  if (TypeBits(tensor.type) < 8 ||
      (tensor.type == TensorType::kInt64 && x.type() != DType::kInt32)) {
    return g.Fail(absl::UnimplementedError(absl::StrCat(
        "quantized ", TypeName(tensor.type), " cannot be an output")));
  }
  if (tensor.type != TensorType::kInt64) return x;
  Shape column = x.shape();
  column.push_back(1);
  const Value low = g.Reshape(x, column);
  return g.Concat({low, HighWord(low)}, -1);
}

}  // namespace glinfer::ops
