#include "ops/context.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/algorithm/container.h"
#include "ops/limits.h"
#include "ops/quantization.h"
#include "ops/tensor_values.h"

namespace glinfer::ops {
namespace {

constexpr DType kFloat = DType::kFloat32;

bool HoldsFloats(const Tensor& tensor) {
  return tensor.type == TensorType::kFloat32 ||
         tensor.type == TensorType::kFloat16;
}

// Whether `x` is a constant that has a value too large for a float32 to hold.
bool IsPastFloats(const Builder& g, Value x) {
  return absl::c_any_of(
      g.StaticValue(x).value_or(std::vector<double>()),
      [](double v) { return std::abs(v) > kLargestExactFloat; });
}

}  // namespace

OpContext::OpContext(Scope& scope, const Node& node)
    : g(scope.builder()), options(*node.options), scope(scope), node_(node) {}

const Tensor& OpContext::Describe(const std::vector<int>& indices,
                                  int i) const {
  static const Tensor kAbsent;
  const bool present = i < static_cast<int>(indices.size()) && indices[i] >= 0;
  return present ? scope.subgraph().tensors[indices[i]] : kAbsent;
}

Value OpContext::Stored(int i) {
  if (!Has(i)) return g.Fail(Refusal("input ", i, " is missing"));
  return scope.Get(node_.inputs[i]);
}

Value OpContext::In(int i) {
  const Value x = Stored(i);
  if (input(i).quantization.block_size > 0) return Blockwise(i);
  if (IsQuantized(input(i))) return Dequantize(g, input(i), x);
  if (x.type() == DType::kBool) return x;
  return g.Cast(x, IsFloat(x.type()) ? kFloat : DType::kInt32);
}

Value OpContext::Blockwise(int i) {
  const Quantization& q = input(i).quantization;
  const Shape dims = Dims(i);
  if (Channels(dims) % q.block_size != 0) {
    return g.Fail(
        Refusal("blocks of ", q.block_size, " do not divide ", ToString(dims)));
  }
  Shape blocks = dims;
  Coords at = Axes(dims);
  if (!dims.empty()) {
    blocks.back() /= q.block_size;
    at.back() = at.back() / q.block_size;
  }
  const auto for_each_value = [&](int tensor) {
    return g.View(g.Cast(g.Reshape(scope.Get(tensor), blocks), kFloat), dims,
                  at);
  };
  Value x = g.Cast(Stored(i), kFloat);
  if (q.zero_point_tensor >= 0) x = x - for_each_value(q.zero_point_tensor);
  return x * for_each_value(q.scale_tensor);
}

Value OpContext::StoredLikeOutput(int i) {
  if (!IsQuantized(input(i)) || !IsQuantized(output()) ||
      SameQuantization(input(i), output())) {
    return Stored(i);
  }
  return ToStored(In(i), output());
}

Value OpContext::Indices(int i) {
  const Value x = Stored(i);
  if (IsFloat(x.type()) || x.type() == DType::kBool) {
    return g.Fail(Refusal("input ", i, " must hold integers, not ",
                          TypeName(input(i).type)));
  }
  return g.Cast(x, DType::kInt32);
}

Factor OpContext::FactorOf(int i, int channels) {
  const Tensor& tensor = input(i);
  const Quantization& q = tensor.quantization;
  if (!IsQuantized(tensor) || q.block_size > 0 ||
      (q.scales.size() > 1 && q.axis != channels)) {
    return {In(i), g.Scalar(kFloat, 1)};
  }
  const Value x = Stored(i);
  const Value scales = Scales(g, tensor, x.shape());
  const Value scale =
      scales.rank() > 1 ? g.Reshape(scales, {scales.dim(0)}) : scales;
  if (tensor.type == TensorType::kUint8 && HoldsFloats(output())) {
    // Early converters labelled the int8 weights of float ops as uint8.
    return {g.Cast(g.Cast(x, DType::kInt8), kFloat), scale};
  }
  return {g.Cast(x, kFloat) - ZeroPoints(g, tensor, x.shape()), scale,
          TypeBits(tensor.type) <= 8 ? &tensor : nullptr, channels == 0};
}

Shape OpContext::Dims(int i) { return DimsOf(input(i), Stored(i)); }

std::vector<double> OpContext::Numbers(int i) {
  const Tensor& tensor = input(i);
  // An int64 may hold "as far as it goes", which need not fit in 32 bits.
  if (tensor.type == TensorType::kInt64 && tensor.data && !tensor.sparsity &&
      tensor.dims.size() == 1 &&
      tensor.data->size() == tensor.dims[0] * sizeof(int64_t)) {
    std::vector<int64_t> values(tensor.dims[0]);
    std::copy(tensor.data->begin(), tensor.data->end(),
              reinterpret_cast<uint8_t*>(values.data()));
    return {values.begin(), values.end()};
  }
  const Value x = In(i);
  if (!x || Elements(x.shape()) == 0) return {};
  if (auto values = g.StaticValue(x)) return *std::move(values);
  g.Fail(absl::UnimplementedError(kShapeDependsOnData));
  return {};
}

std::vector<int> OpContext::Ints(int i) {
  if (HoldsFloats(input(i)) || IsQuantized(input(i))) {
    g.Fail(Refusal("input ", i, " must hold integers"));
    return {};
  }
  constexpr double kMost = std::numeric_limits<int>::max();
  std::vector<int> values;
  for (const double value : Numbers(i)) {
    values.push_back(static_cast<int>(std::clamp(value, -kMost, kMost)));
  }
  return values;
}

double OpContext::Number(int i) {
  const std::vector<double> values = Numbers(i);
  if (values.size() == 1) return values[0];
  g.Fail(Refusal("input ", i, " must hold one number"));
  return 0;
}

int OpContext::Int(int i) {
  const std::vector<int> values = Ints(i);
  if (values.size() == 1) return values[0];
  g.Fail(Refusal("input ", i, " must hold one integer"));
  return 0;
}

Value OpContext::ToStored(Value y, const Tensor& tensor) {
  const DType type = ValueType(tensor, {}).value_or(kFloat);
  const bool is_real = y.type() == kFloat;
  if ((y.type() == DType::kBool) != (type == DType::kBool) ||
      (IsFloat(type) && !is_real) || tensor.type == TensorType::kComplex64) {
    return g.Fail(Refusal("its result is ", Name(y.type()),
                          ", but its output is ", TypeName(tensor.type)));
  }
  return is_real && !IsFloat(type) ? Quantize(g, tensor, type, y)
                                   : g.Cast(y, type);
}

absl::Status OpContext::Out(Value y, int i) {
  return OutStored(ToStored(y, output(i)), i);
}

absl::Status OpContext::OutStored(Value y, int i) {
  if (i >= output_count() || node_.outputs[i] < 0) return g.status();
  return scope.Set(node_.outputs[i], y);
}

absl::Status OpContext::OutSteps(Value steps) {
  // The activation clamps, so it only narrows the range that saturates.
  const auto limit = [&](double real) {
    return g.Cast(ToStored(Activate(g.Scalar(kFloat, real)), output()), kFloat);
  };
  const Value stored =
      Clamp(steps + ZeroPoint(output()), limit(-INFINITY), limit(INFINITY));
  return OutStored(g.Cast(stored, ValueType(output(), {}).value_or(kFloat)));
}

absl::Status OpContext::OutSum(Value sum, Value scale, int bias) {
  if (Has(bias)) {
    const Value b = g.Reshape(Stored(bias), {sum.dim(-1)});
    if (HoldsFloats(input(bias)))
      return Out(Activate(g.Cast(sum, kFloat) * scale + g.Cast(b, kFloat)));
    // An integer bias counts in units of the sum, whatever scale it declares.
    if (b.type() != DType::kInt32) {
      sum = g.Cast(sum, kFloat);
    } else if (TypeBits(output().type) == 8 && IsPastFloats(g, b)) {
      sum = g.Cast(sum, DType::kInt32);
    }
    sum = sum + g.Cast(b, sum.type());
  }
  sum = g.Cast(sum, kFloat);
  return IsQuantized(output()) ? OutSteps(StepsOfSum(g, output(), sum, scale))
                               : Out(Activate(sum * scale));
}

absl::Status OpContext::SetVariable(int i, Value y) {
  if (!input(i).is_variable) return Refusal("input ", i, " is no variable");
  return scope.Set(node_.inputs[i], ToStored(g.Reshape(y, Dims(i)), input(i)));
}

Value OpContext::Limit(Value x, double lo, double hi) const {
  // Only floats that stay floats can show a NaN.
  if (!IsFloat(x.type()) || !HoldsFloats(output())) {
    return hi == INFINITY ? Max(x, lo) : Clamp(x, lo, hi);
  }
  return lo == 0 && hi == INFINITY ? Apply(Function::kRelu, {x})
                                   : Apply(Function::kClamp, {x, lo, hi});
}

Value OpContext::Saturate(Value x) const {
  constexpr double kLargest = std::numeric_limits<float>::max();
  return IsFloat(x.type()) ? Limit(x, -kLargest, kLargest) : x;
}

Value OpContext::Activate(Value x, int activation) {
  switch (activation) {
    case static_cast<int>(Activation::kNone):
      return x;
    case static_cast<int>(Activation::kRelu):
      return Limit(x, 0, INFINITY);
    case static_cast<int>(Activation::kReluN1To1):
      return Limit(x, -1, 1);
    case static_cast<int>(Activation::kRelu6):
      return Limit(x, 0, 6);
    default:
      // The CPU kernels, outside the recurrent ops, skip the other kinds.
      return g.Fail(absl::UnimplementedError(
          absl::StrCat("fused activation ", activation, " is not supported")));
  }
}

int OpContext::Size(int64_t size) {
  if (size >= 0 && size <= kMaxTensorElements) return static_cast<int>(size);
  g.Fail(Refusal("an axis cannot have the size ", size));
  return 0;
}

void OpContext::CheckIndices(Value indices, Operand size) {
  g.Check(Or(Less(indices, 0), LessEqual(size, indices)),
          absl::StrCat(OpName(node_), ": an index is out of range"));
}

void OpContext::CheckNoWrap(Value result, Value estimate) {
  // Wrapping moves a result by 2^32 or more; rounding by far less.
  const Value error =
      Apply(Function::kAbs, {estimate - g.Cast(result, kFloat)});
  g.Check(Not(Less(error, 0x1p31)),
          absl::StrCat(OpName(node_), ": ", kPast32Bits));
}

}  // namespace glinfer::ops
