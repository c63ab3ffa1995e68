// The executor's settings, and the module that follows from them. Its runs are
// in executor_run.cc.

#include "runtime/executor.h"

#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "compiler/compile.h"

namespace glinfer {
namespace {

// Such as `input 0 ("image")`.
std::string NameEnd(const char* kind, size_t index, absl::string_view tensor) {
  if (tensor.empty()) return absl::StrCat(kind, " ", index);
  return absl::StrCat(kind, " ", index, " (\"",
                      absl::Utf8SafeCHexEscape(tensor), "\")");
}

// Shaders are compiled for the width and format of a texture.
absl::StatusOr<Storage> StorageFor(gl::Context& context,
                                   const Binding& binding) {
  if (binding.kind != Binding::kTexture) return Storage();
  ASSIGN_OR_RETURN(const gl::GlTexture texture,
                   gl::GlTexture::Borrow(context, binding.id));
  return Storage{Memory::kTexture, texture.spec().width,
                 texture.spec().format == gl::TextureFormat::kRgba8};
}

}  // namespace

Executor::Executor(std::shared_ptr<Device> device,
                   const CompileOptions& options, ops::Part part)
    : device_(std::move(device)),
      part_(std::move(part)),
      modules_(*device_, options,
               [this](const Variant& variant, const CompileOptions& chosen) {
                 return LowerVariant(part_, variant, chosen);
               }) {
  const std::vector<ops::Tensor>& tensors = part_.subgraph->tensors;
  for (const int i : part_.inputs) AddInput(tensors[i].dims, tensors[i].name);
  for (const int i : part_.outputs) AddOutput(tensors[i].name);
}

Executor::Executor(std::shared_ptr<Device> device,
                   const CompileOptions& options, const Graph& graph)
    : device_(std::move(device)),
      modules_(*device_, options,
               [graph](const Variant& variant, const CompileOptions& chosen) {
                 return LowerVariant(graph, variant, chosen);
               }) {
  for (const NodeId id : graph.inputs) AddInput(graph[id].shape, "");
  while (outputs_.size() < graph.outputs.size()) AddOutput("");
}

void Executor::AddInput(const Shape& dims, absl::string_view name) {
  inputs_.emplace_back(*device_, gl::HostAccess::kWrite,
                       NameEnd("input", inputs_.size(), name));
  variant_.inputs.push_back({dims});
  feeders_.emplace_back();
}

void Executor::AddOutput(absl::string_view name) {
  outputs_.emplace_back(*device_, gl::HostAccess::kRead,
                        NameEnd("output", outputs_.size(), name));
  variant_.outputs.emplace_back();
}

template <typename Setting>
void Executor::Change(Setting& setting, const Setting& wanted) {
  if (setting == wanted) return;
  setting = wanted;
  entry_ = nullptr;
  commands_.reset();
  running_ = false;
  if (doubt_ != Doubt::kNone) doubt_ = Doubt::kUntilNextRun;
  for (const std::unique_ptr<FrameFeeder>& feeder : feeders_) {
    if (feeder != nullptr) feeder->ForgetFrame();
  }
}

void Executor::Resize(int input, const Shape& dims) {
  Change(variant_.inputs[input].dims, dims);
}

void Executor::SetImageInput(int input, const ImageInput& image) {
  if (feeders_[input] == nullptr) {
    feeders_[input] =
        std::make_unique<FrameFeeder>(*device_, inputs_[input].name());
  }
  Variant::Input& setting = variant_.inputs[input];
  Change(setting, {setting.dims, {}, image});
  inputs_[input].binding = Binding::Host();
  inputs_[input].state = nullptr;
}

// The object's size can be checked only against a module that is compiled.
template <typename Setting>
absl::Status Executor::Bind(End& end, const Binding& binding, Setting& setting,
                            const Setting& wanted) {
  if (commands_ && setting == wanted) {
    RETURN_IF_ERROR(end.Check(binding));
  } else if (binding.kind == Binding::kBuffer) {
    RETURN_IF_ERROR(
        gl::GlBuffer::Borrow(device_->context(), binding.id).status());
  }
  Change(setting, wanted);
  end.binding = binding;
  end.state = nullptr;
  return absl::OkStatus();
}

absl::Status Executor::BindInput(int input, const Binding& binding) {
  ASSIGN_OR_RETURN(const Storage storage,
                   StorageFor(device_->context(), binding));
  Variant::Input& setting = variant_.inputs[input];
  return Bind(inputs_[input], binding, setting, {setting.dims, storage});
}

absl::Status Executor::BindOutput(int output, const Binding& binding,
                                  const std::optional<TextureOutput>& mask) {
  ASSIGN_OR_RETURN(const Storage storage,
                   StorageFor(device_->context(), binding));
  return Bind(outputs_[output], binding, variant_.outputs[output],
              {storage, mask});
}

bool Executor::outputs_stay_on_gpu() const {
  return absl::c_none_of(outputs_,
                         [](const End& output) { return output.is_on_host(); });
}

absl::Status Executor::CheckApartFrom(const Executor& other) const {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const auto check = [&](const std::vector<End>& ends,
                           const std::vector<int>& tensors) {
      for (size_t j = 0; j < ends.size(); ++j) {
        if (tensors[j] == part_.outputs[i]) continue;
        RETURN_IF_ERROR(ends[j].CheckApartFrom(outputs_[i]));
      }
      return absl::OkStatus();
    };
    if (outputs_[i].binding.kind == Binding::kHost) continue;
    RETURN_IF_ERROR(check(other.inputs_, other.part_.inputs));
    RETURN_IF_ERROR(check(other.outputs_, other.part_.outputs));
  }
  return absl::OkStatus();
}

void Executor::CarryInput(int input, std::shared_ptr<State> state) {
  Variant::Input& setting = variant_.inputs[input];
  Change(setting, {setting.dims});
  inputs_[input].binding = Binding::Host();
  inputs_[input].state = std::move(state);
}

absl::Status Executor::CarryOutput(int output, std::shared_ptr<State> state) {
  End& end = outputs_[output];
  for (const End& other : outputs_) {
    if (other.state != state || &other == &end) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(other.name(), " and ", end.name(),
                     " cannot both go to the state ", state->name()));
  }
  Change(variant_.outputs[output], {});
  end.binding = Binding::Host();
  end.state = std::move(state);
  return absl::OkStatus();
}

absl::StatusOr<const LoweredVariant*> Executor::Lower() {
  if (entry_ == nullptr) {
    ASSIGN_OR_RETURN(entry_, modules_.Find(variant_));
  }
  return &entry_->lowered;
}

absl::Status Executor::CheckCompilable() {
  ASSIGN_OR_RETURN(const LoweredVariant* lowered, Lower());
  if (entry_->loaded != nullptr) return absl::OkStatus();
  return compiler::CheckCompilable(lowered->graph, device_->info(),
                                   lowered->options);
}

absl::Status Executor::Compile() {
  if (commands_) return absl::OkStatus();
  RETURN_IF_ERROR(Lower().status());
  RETURN_IF_ERROR(modules_.Compile(*entry_));
  return MakeCommands();
}

absl::Status Executor::MakeCommands() {
  const compiler::Module& module = entry_->loaded->module;
  if (module.is_guarded && !guard_) {
    ASSIGN_OR_RETURN(guard_, gl::GlCounter::CreateMapped(device_->context()));
  }
  ListEnds(module);
  ASSIGN_OR_RETURN(commands_, CommandList::Create(*device_, entry_->loaded));
  if (guard_) commands_->SetGuard(guard_->id());
  return absl::OkStatus();
}

void Executor::ListEnds(const compiler::Module& module) {
  ends_.clear();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (const std::optional<ImageInput>& image = variant_.inputs[i].image) {
      feeders_[i]->AppendEnds(*image, ends_);
    } else {
      ends_.push_back(&inputs_[i]);
    }
  }
  for (End& output : outputs_) ends_.push_back(&output);
  const size_t checks = module.end_bytes.size() - ends_.size();
  while (checks_.size() < checks) {
    checks_.emplace_back(*device_, gl::HostAccess::kRead, "a check");
  }
  for (size_t i = 0; i < checks; ++i) ends_.push_back(&checks_[i]);
  for (size_t i = 0; i < ends_.size(); ++i) {
    ends_[i]->SetTensor(module.tensors[i], module.end_bytes[i]);
  }
}

absl::Status Executor::CheckBindings() {
  RETURN_IF_ERROR(Compile());
  for (const End* end : ends_) RETURN_IF_ERROR(end->Check(end->binding));
  return absl::OkStatus();
}

}  // namespace glinfer
