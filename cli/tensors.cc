#include "cli/tensors.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "ops/tensor_values.h"

namespace glinfer::cli {
namespace {

// The type of the numbers in a tensor. Those of an int64 fit in 32 bits.
DType NumberType(const TensorInfo& tensor) {
  return ops::ValueType({"", tensor.type}, {}).value_or(DType::kFloat32);
}

int64_t NumberCount(const TensorInfo& tensor) {
  return Elements(tensor.shape) *
         (tensor.type == TensorType::kComplex64 ? 2 : 1);
}

template <typename Number>
std::string Store(const TensorInfo& tensor, Number number) {
  std::string bytes(tensor.bytes, '\0');
  const DType type = NumberType(tensor);
  for (int64_t i = 0, count = NumberCount(tensor); i < count; ++i) {
    if (tensor.type == TensorType::kInt64) {
      const int64_t value = number(i);
      std::memcpy(&bytes[i * sizeof(value)], &value, sizeof(value));
    } else {
      StoreElement(number(i), type, i, bytes.data());
    }
  }
  return bytes;
}

}  // namespace

Shape Squeezed(Shape shape) {
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  return shape;
}

std::string Describe(const TensorInfo& tensor) {
  return absl::StrCat(ops::TypeName(tensor.type), ToString(tensor.shape));
}

std::string FromRealValues(absl::Span<const float> values,
                           const TensorInfo& tensor) {
  const DType type = NumberType(tensor);
  return Store(tensor, [&](int64_t i) -> double {
    if (IsFloat(type)) return values[i];
    const double steps =
        std::round(values[i] / (tensor.scale != 0 ? tensor.scale : 1)) +
        tensor.zero_point;
    return std::isnan(steps)
               ? tensor.zero_point
               : std::clamp<double>(steps, Lowest(type), Highest(type));
  });
}

absl::StatusOr<std::string> ToBytes(const Array& array,
                                    const TensorInfo& tensor) {
  const std::vector<double>& values = array.values;
  if (tensor.type == TensorType::kComplex64) {
    return Store(tensor, [&](int64_t i) { return i % 2 ? 0 : values[i / 2]; });
  }
  const auto as_given = [&](int64_t i) { return values[i]; };
  const DType type = NumberType(tensor);
  if (IsFloat(type)) return Store(tensor, as_given);

  const double low = Lowest(type), high = Highest(type);
  const auto unstorable = std::find_if(
      values.begin(), values.end(),
      [&](double x) { return x < low || x > high || x != std::floor(x); });
  if (array.is_float && tensor.scale != 0) {
    // Floats are real values, unless they only make sense as stored ones. The
    // real range is often a step short of a round number such as 1.
    const auto steps = [&](double x) {
      return x / tensor.scale + tensor.zero_point;
    };
    const auto quantized = [&](double x) {
      return std::clamp(std::round(steps(x)), low, high);
    };
    const auto unreal =
        std::find_if(values.begin(), values.end(), [&](double x) {
          return !(steps(x) >= low - 1.5 && steps(x) <= high + 1.5);
        });
    const std::string range = absl::StrCat(
        "real values from ", (low - tensor.zero_point) * tensor.scale, " to ",
        (high - tensor.zero_point) * tensor.scale);
    if (unreal != values.end() && unstorable != values.end()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "holds ", *unreal, ", but the quantized input takes ", range));
    }
    if (unstorable != values.end()) {
      return Store(tensor, [&](int64_t i) { return quantized(values[i]); });
    }
    if (unreal == values.end() &&
        std::any_of(values.begin(), values.end(),
                    [&](double x) { return quantized(x) != x; })) {
      return absl::InvalidArgumentError(absl::StrCat(
          "its whole numbers may be ", range,
          " or already quantized; save them quantized, as ", Name(type)));
    }
  }
  if (unstorable != values.end()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "holds ", *unstorable, ", but the input takes whole numbers from ",
        int64_t(low), " to ", int64_t(high)));
  }
  return Store(tensor, as_given);
}

std::vector<float> RealValues(const std::string& bytes,
                              const TensorInfo& tensor) {
  std::vector<float> values(NumberCount(tensor));
  const DType type = NumberType(tensor);
  const int stride = tensor.type == TensorType::kInt64 ? 2 : 1;
  const bool is_unsigned =
      tensor.type == TensorType::kUint16 || tensor.type == TensorType::kUint32;
  for (size_t i = 0; i < values.size(); ++i) {
    double x = LoadElement(bytes.data(), type, i * stride);
    if (is_unsigned && x < 0) x -= 2 * Lowest(type);
    values[i] = tensor.scale != 0 ? (x - tensor.zero_point) * tensor.scale : x;
  }
  return values;
}

Buffers RandomInputs(const Model& model) {
  std::minstd_rand random;
  Buffers buffers;
  for (const TensorInfo& tensor : model.inputs()) {
    const DType type = NumberType(tensor);
    const bool any = tensor.scale != 0 || type == DType::kUint8;
    const double low = any ? Lowest(type) : 0, high = any ? Highest(type) : 1;
    buffers.push_back(Store(tensor, [&](int64_t) {
      const double fraction = random() / (random.max() + 1.0);
      return IsFloat(type) ? fraction
                           : low + std::floor(fraction * (high - low + 1));
    }));
  }
  return buffers;
}

Buffers AllocateOutputs(absl::Span<const TensorInfo> outputs) {
  Buffers buffers;
  for (const TensorInfo& output : outputs)
    buffers.emplace_back(output.bytes, '\0');
  return buffers;
}

std::vector<const void*> Pointers(const Buffers& buffers) {
  std::vector<const void*> pointers;
  for (const std::string& buffer : buffers) {
    pointers.push_back(buffer.empty() ? nullptr : buffer.data());
  }
  return pointers;
}

std::vector<void*> MutablePointers(Buffers& buffers) {
  std::vector<void*> pointers;
  for (std::string& buffer : buffers) pointers.push_back(buffer.data());
  return pointers;
}

}  // namespace glinfer::cli
