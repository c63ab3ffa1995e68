#include "accelerator/model_buffers.h"

#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "accelerator/buffer.h"
#include "common/status_macros.h"

namespace glinfer::litert {
namespace {

void* BufferContext(abi::Context& context) {
  return context.get_external_context(&context, kBufferContext);
}

absl::Status TensorError(const abi::Tensor& tensor, absl::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat(
      "tensor \"",
      absl::Utf8SafeCHexEscape(absl::NullSafeStringView(tensor.name)), "\" ",
      what));
}

// An input or output of a run that is in a buffer.
struct Use {
  bool is_input;
  int port;
  int tensor;
  Buffer* buffer = nullptr;  // Null for one of LiteRT's, in host memory.
  Buffer::Place place = {};
};

absl::Status Bind(Executor& executor, const Use& use, const Binding& binding) {
  return use.is_input ? executor.BindInput(use.port, binding)
                      : executor.BindOutput(use.port, binding);
}

class ModelBuffers : public TensorBuffers {
 public:
  ModelBuffers(const Runtime& runtime, std::shared_ptr<Device> device)
      : runtime_(runtime), device_(std::move(device)) {}

  absl::Status Offer(abi::Context& context, int index) override {
    const abi::Tensor& tensor = context.tensors[index];
    // LiteRT makes buffers of the first kind. It would serve host memory by
    // itself, but could then never go back to ours.
    constexpr int32_t kKinds[] = {kBufferKind, kHostBufferKind};
    void* requirements = nullptr;
    if (runtime_.make_requirements(2, kKinds, tensor.bytes, 0, nullptr,
                                   &requirements) != kOk ||
        runtime_.require(BufferContext(context), &tensor, requirements) !=
            kOk) {
      return TensorError(tensor, "is refused a GPU buffer by LiteRT");
    }
    return absl::OkStatus();
  }

  absl::Status Lend(abi::Context& context, Executor& executor, bool on_gpu,
                    absl::FunctionRef<absl::Status()> run) override {
    std::vector<Use> uses;
    const absl::Cleanup take_back = [&] {
      for (const Use& use : uses) {
        context.tensors[use.tensor].data = nullptr;
        Bind(executor, use, Binding::Host()).IgnoreError();
      }
    };
    RETURN_IF_ERROR(FindUses(context, executor.part(), uses));
    RETURN_IF_ERROR(Place(on_gpu ? device_.get() : nullptr, uses));
    const auto bind_and_run = [&] {
      for (const Use& use : uses) {
        context.tensors[use.tensor].data = use.place.host;
        if (use.place.gl_buffer == 0) continue;
        RETURN_IF_ERROR(
            Bind(executor, use, Binding::Buffer(use.place.gl_buffer)));
      }
      return run();
    };
    // The context is entered once, and not for each binding.
    RETURN_IF_ERROR(on_gpu ? device_->context().Run(bind_and_run)
                           : bind_and_run());
    for (const Use& use : uses) {
      if (use.buffer && !use.is_input) use.buffer->Commit(use.place);
    }
    return absl::OkStatus();
  }

 private:
  // Sets the buffer, or the place of one in host memory.
  absl::Status Find(abi::Context& context, Use& use) const {
    const abi::Tensor& tensor = context.tensors[use.tensor];
    void* found = nullptr;
    if (runtime_.find_buffer(BufferContext(context), &tensor, &found) != kOk) {
      return TensorError(tensor, "has no buffer");
    }
    // The model holds the buffer too.
    const absl::Cleanup release = [&] { runtime_.release_buffer(found); };
    int32_t kind = 0;
    size_t bytes = 0;
    void* handle = nullptr;
    runtime_.get_buffer_kind(found, &kind);
    if (kind == kBufferKind &&
        runtime_.get_buffer_handle(found, &handle) == kOk) {
      use.buffer = static_cast<Buffer*>(handle);
      bytes = use.buffer->bytes();
    } else if (runtime_.get_host_memory(found, &use.place.host) == kOk) {
      runtime_.get_buffer_bytes(found, &bytes);
    }
    if (bytes >= tensor.bytes) return absl::OkStatus();
    return TensorError(tensor,
                       absl::StrCat("needs ", tensor.bytes,
                                    " bytes, but its buffer has ", bytes));
  }

  // Inputs come first.
  absl::Status FindUses(abi::Context& context, const ops::Part& part,
                        std::vector<Use>& uses) const {
    for (const bool is_input : {true, false}) {
      const std::vector<int>& tensors = is_input ? part.inputs : part.outputs;
      for (size_t i = 0; i < tensors.size(); ++i) {
        const abi::Tensor& tensor = context.tensors[tensors[i]];
        if (tensor.allocation_kind != kInBuffer) continue;
        uses.push_back({is_input, static_cast<int>(i), tensors[i]});
        RETURN_IF_ERROR(Find(context, uses.back()));
      }
    }
    return absl::OkStatus();
  }

  static absl::Status Place(Device* device, std::vector<Use>& uses) {
    for (Use& use : uses) {
      if (use.buffer == nullptr) continue;
      const auto reads_it = [&](const Use& other) {
        return other.is_input && other.buffer == use.buffer;
      };
      ASSIGN_OR_RETURN(use.place,
                       use.is_input
                           ? use.buffer->PlaceInput(device)
                           : use.buffer->PlaceOutput(
                                 device, absl::c_any_of(uses, reads_it)));
    }
    return absl::OkStatus();
  }

  const Runtime& runtime_;
  const std::shared_ptr<Device> device_;
};

}  // namespace

std::shared_ptr<TensorBuffers> MakeModelBuffers(
    const Runtime& runtime, std::shared_ptr<Device> device) {
  return std::make_shared<ModelBuffers>(runtime, std::move(device));
}

}  // namespace glinfer::litert
