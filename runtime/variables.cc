#include "runtime/variables.h"

#include <algorithm>
#include <utility>

#include "common/status_macros.h"
#include "ops/quantization.h"
#include "ops/tensor_values.h"
#include "runtime/device.h"

namespace glinfer {
namespace {

absl::StatusOr<std::shared_ptr<const gl::GlBuffer>> MakeBuffer(
    Device& device, const ops::Tensor& tensor) {
  ASSIGN_OR_RETURN(const DType type, ops::ValueType(tensor, tensor.dims));
  const int64_t count = RoundUp<int64_t>(Elements(tensor.dims) + 1, 4);
  std::vector<char> zeros(count * std::max(ops::TypeBits(tensor.type) / 8, 1));
  for (int64_t i = 0; i < count; ++i) {
    StoreElement(ops::ZeroPoint(tensor), type, i, zeros.data());
  }
  const auto bytes = static_cast<int64_t>(zeros.size());
  ASSIGN_OR_RETURN(auto buffer, device.pool().AcquireBuffer(bytes));
  RETURN_IF_ERROR(buffer->Write(zeros.data(), bytes));
  return buffer;
}

}  // namespace

absl::Status Variables::Bind(Device& device, Runner& runner) {
  const ops::Part& part = runner.part();
  for (int i = 0; i < part.variables; ++i) {
    const int input = static_cast<int>(part.inputs.size()) - part.variables + i;
    const int output =
        static_cast<int>(part.outputs.size()) - part.variables + i;
    if (static_cast<size_t>(i) == pairs_.size()) {
      const ops::Tensor& tensor = part.subgraph->tensors[part.inputs[input]];
      Pair pair;
      ASSIGN_OR_RETURN(pair.read, MakeBuffer(device, tensor));
      ASSIGN_OR_RETURN(pair.written, MakeBuffer(device, tensor));
      pairs_.push_back(std::move(pair));
    }
    const auto& [read, written] = pairs_[i];
    RETURN_IF_ERROR(runner.BindInput(input, Binding::Buffer(read->id())));
    RETURN_IF_ERROR(runner.BindOutput(output, Binding::Buffer(written->id())));
  }
  return absl::OkStatus();
}

void Variables::Advance() {
  for (Pair& pair : pairs_) std::swap(pair.read, pair.written);
}

}  // namespace glinfer
