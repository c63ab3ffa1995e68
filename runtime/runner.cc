#include "runtime/runner.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "gl/buffer.h"
#include "gl/texture.h"
#include "runtime/device.h"
#include "runtime/frame_feeder.h"

namespace glinfer {

Runner::Runner(std::shared_ptr<Device> device, CompileOptions options,
               ops::Part part)
    : device_(std::move(device)),
      options_(std::move(options)),
      part_(std::move(part)),
      inputs_(part_.inputs.size()),
      outputs_(part_.outputs.size()),
      feeders_(inputs_.size()),
      targets_(outputs_.size()) {
  for (const int tensor : part_.inputs) {
    variant_.inputs.push_back({part_.subgraph->tensors[tensor].dims});
  }
  variant_.outputs.resize(outputs_.size());
}

Runner::~Runner() = default;

template <typename T>
void Runner::Change(T& setting, const T& value) {
  if (setting == value) return;
  setting = value;
  plan_ = nullptr;
  bound_ = nullptr;
  running_ = false;
  for (std::unique_ptr<FrameFeeder>& feeder : feeders_) feeder.reset();
}

void Runner::Resize(int input, const Shape& dims) {
  Change(variant_.inputs[input].dims, dims);
}

void Runner::SetImageInput(int input, const ImageInput& image) {
  Variant::Input& setting = variant_.inputs[input];
  Change(setting, {setting.dims, {}, image});
  inputs_[input] = Binding::Host();
}

// Also checks that the object exists, unless the executable is about to.
absl::StatusOr<Storage> Runner::StorageFor(const Binding& binding,
                                           const Storage& present) const {
  gl::Context& context = device_->context();
  if (binding.kind == Binding::kTexture) {
    ASSIGN_OR_RETURN(const gl::GlTexture texture,
                     gl::GlTexture::Borrow(context, binding.id));
    return Storage{Memory::kTexture, texture.spec().width,
                   texture.spec().format == gl::TextureFormat::kRgba8};
  }
  const bool stays = bound_ != nullptr && present.memory == Memory::kBuffer;
  if (binding.kind == Binding::kBuffer && (!stays || binding.id == 0)) {
    RETURN_IF_ERROR(gl::GlBuffer::Borrow(context, binding.id).status());
  }
  return Storage();
}

absl::Status Runner::BindInput(int input, const Binding& binding) {
  Variant::Input& setting = variant_.inputs[input];
  ASSIGN_OR_RETURN(const Storage storage, StorageFor(binding, setting.storage));
  // Spares the copy of the shape where one buffer follows another.
  if (setting.image || storage.memory != Memory::kBuffer ||
      setting.storage.memory != Memory::kBuffer) {
    Change(setting, {setting.dims, storage});
  }
  if (bound_ != nullptr) {
    RETURN_IF_ERROR(bound_->BindInput(plan_->lowered.first_inputs[input],
                                      binding.id, binding.offset));
  }
  inputs_[input] = binding;
  return absl::OkStatus();
}

absl::Status Runner::BindOutput(int output, const Binding& binding,
                                const std::optional<TextureOutput>& mask) {
  Variant::Output& setting = variant_.outputs[output];
  ASSIGN_OR_RETURN(const Storage storage, StorageFor(binding, setting.storage));
  Change(setting, {storage, mask});
  if (bound_ != nullptr) {
    RETURN_IF_ERROR(bound_->BindOutput(output, binding.id, binding.offset));
  }
  outputs_[output] = binding;
  return absl::OkStatus();
}

bool Runner::outputs_stay_on_gpu() const {
  return absl::c_none_of(
      outputs_, [](const Binding& to) { return to.kind == Binding::kHost; });
}

absl::StatusOr<const LoweredVariant*> Runner::Lower() {
  if (plan_ != nullptr) return &plan_->lowered;
  const auto known = absl::c_find_if(plans_, [&](const Plan& plan) {
    return plan.variant.inputs == variant_.inputs &&
           plan.variant.outputs == variant_.outputs;
  });
  if (known != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, known);
  } else {
    ASSIGN_OR_RETURN(LoweredVariant lowered,
                     LowerVariant(part_, variant_, options_));
    plans_.remove_if([](const Plan& old) { return !old.executable; });
    if (plans_.size() == kMaxPlans) plans_.pop_back();
    plans_.push_front({variant_, std::move(lowered)});
  }
  plan_ = &plans_.front();
  return &plan_->lowered;
}

absl::Status Runner::Precompile() {
  RETURN_IF_ERROR(Lower().status());
  if (plan_->executable) return absl::OkStatus();
  // Without its graph, the plan is of no use unless this succeeds.
  Plan* const plan = std::exchange(plan_, nullptr);
  std::list<Plan> taken;
  taken.splice(taken.begin(), plans_, plans_.begin());
  ASSIGN_OR_RETURN(plan->executable,
                   Executable::Compile(device_, std::move(plan->lowered.graph),
                                       plan->lowered.options));
  plans_.splice(plans_.begin(), taken);
  plan_ = plan;
  return absl::OkStatus();
}

absl::StatusOr<Executable*> Runner::Compile() {
  if (bound_ != nullptr) return bound_;
  RETURN_IF_ERROR(Precompile());
  Executable& executable = *plan_->executable;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (variant_.inputs[i].image) continue;
    RETURN_IF_ERROR(executable.BindInput(plan_->lowered.first_inputs[i],
                                         inputs_[i].id, inputs_[i].offset));
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    RETURN_IF_ERROR(executable.BindOutput(static_cast<int>(i), outputs_[i].id,
                                          outputs_[i].offset));
  }
  sources_.assign(executable.graph().inputs.size(), nullptr);
  return bound_ = &executable;
}

absl::StatusOr<absl::Span<char>> Runner::LendInput(int input) {
  if (variant_.inputs[input].image) {
    return absl::FailedPreconditionError(
        absl::StrCat("input ", input, " takes frames"));
  }
  RETURN_IF_ERROR(Compile().status());
  return bound_->LendInput(plan_->lowered.first_inputs[input]);
}

absl::StatusOr<FrameMatrix> Runner::SetFrame(int input, const Frame& frame) {
  const Variant::Input& setting = variant_.inputs[input];
  if (!setting.image) {
    return absl::FailedPreconditionError(
        absl::StrCat("input ", input, " has not been made an image input"));
  }
  RETURN_IF_ERROR(Compile().status());
  std::unique_ptr<FrameFeeder> feeder = std::move(feeders_[input]);
  if (!feeder) {
    feeder =
        std::make_unique<FrameFeeder>(device_, *setting.image, setting.dims);
  }
  ASSIGN_OR_RETURN(
      const FrameMatrix matrix,
      feeder->Feed(frame, *bound_, plan_->lowered.first_inputs[input]));
  feeders_[input] = std::move(feeder);
  return matrix;
}

absl::Status Runner::TakeInputs(absl::Span<const void* const> inputs) {
  running_ = false;
  RETURN_IF_ERROR(Compile().status());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!variant_.inputs[i].image) {
      const bool used = i < inputs.size() && inputs_[i].kind == Binding::kHost;
      sources_[plan_->lowered.first_inputs[i]] = used ? inputs[i] : nullptr;
    } else if (!feeders_[i]) {
      return absl::FailedPreconditionError(absl::StrCat(
          "input ", i, " has had no frame since the model last changed"));
    }
  }
  return absl::OkStatus();
}

void Runner::TakeOutputs(absl::Span<void* const> outputs) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const bool used = i < outputs.size() && outputs_[i].kind == Binding::kHost;
    targets_[i] = used ? outputs[i] : nullptr;
  }
}

absl::Status Runner::Run(absl::Span<const void* const> inputs,
                         absl::Span<void* const> outputs) {
  RETURN_IF_ERROR(TakeInputs(inputs));
  TakeOutputs(outputs);
  return bound_->Run(sources_, targets_);
}

absl::Status Runner::Start(absl::Span<const void* const> inputs,
                           bool defer_guard) {
  RETURN_IF_ERROR(TakeInputs(inputs));
  RETURN_IF_ERROR(bound_->Start(sources_, defer_guard));
  running_ = true;
  return absl::OkStatus();
}

absl::Status Runner::Wait(absl::Span<void* const> outputs) {
  if (!std::exchange(running_, false)) {
    return absl::FailedPreconditionError(
        "no run has started since the last wait or change of the model");
  }
  TakeOutputs(outputs);
  return bound_->Wait(targets_);
}

}  // namespace glinfer
