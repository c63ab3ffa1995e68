// The executor's settings, and the module that follows from them. Its runs are
// in executor_run.cc.

#include "runtime/executor.h"

#include <map>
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
  ForgetModule();
}

void Executor::SetState(End& end, std::shared_ptr<State> state) {
  if (end.state == state) return;
  end.state = std::move(state);
  ForgetModule();
}

void Executor::ForgetModule() {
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
  SetState(inputs_[input], nullptr);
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
  SetState(end, nullptr);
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
  SetState(inputs_[input], std::move(state));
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
  SetState(end, std::move(state));
  return absl::OkStatus();
}

// A state that two inputs read is left out, since it cannot be overwritten.
std::vector<compiler::Carried> Executor::FindCarried() const {
  std::multimap<const State*, int> readers;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].state) readers.emplace(inputs_[i].state.get(), i);
  }
  std::vector<compiler::Carried> carried;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const State* state = outputs_[i].state.get();
    if (readers.count(state) != 1) continue;
    carried.push_back({readers.find(state)->second, static_cast<int>(i)});
  }
  return carried;
}

absl::StatusOr<const LoweredVariant*> Executor::Lower() {
  if (entry_ == nullptr) {
    variant_.carried = FindCarried();
    ASSIGN_OR_RETURN(entry_, modules_.Find(variant_));
  }
  return &entry_->lowered;
}

absl::Status Executor::CheckCompilable() {
  ASSIGN_OR_RETURN(const LoweredVariant* lowered, Lower());
  if (!entry_->loaded.empty()) return absl::OkStatus();
  for (const compiler::Block& block : lowered->routine.blocks) {
    RETURN_IF_ERROR(
        compiler::CheckCompilable(block.graph, device_->info(), block.options));
  }
  return absl::OkStatus();
}

absl::Status Executor::Compile() {
  if (commands_) return absl::OkStatus();
  RETURN_IF_ERROR(Lower().status());
  RETURN_IF_ERROR(modules_.Compile(*entry_));
  return MakeCommands();
}

absl::Status Executor::MakeCommands() {
  ASSIGN_OR_RETURN(CommandTree commands,
                   CommandTree::Create(*device_, routine(), entry_->loaded));
  if (commands.is_guarded() && !guard_) {
    ASSIGN_OR_RETURN(guard_, gl::GlCounter::CreateMapped(device_->context()));
  }
  if (guard_) commands.SetGuard(*guard_);
  commands_ = std::move(commands);
  ListEnds();
  return absl::OkStatus();
}

void Executor::ListEnds() {
  ends_.clear();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (const std::optional<ImageInput>& image = variant_.inputs[i].image) {
      feeders_[i]->AppendEnds(*image, ends_);
    } else {
      ends_.push_back(&inputs_[i]);
    }
  }
  first_output_ = ends_.size();
  updated_.clear();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const compiler::InPlacePlan::Kind kind = routine().state.outputs[i];
    outputs_[i].is_in_place = kind != compiler::InPlacePlan::kCopied;
    if (kind == compiler::InPlacePlan::kUpdated)
      updated_.push_back(outputs_[i].state);
    ends_.push_back(&outputs_[i]);
  }
  const size_t checks = routine().blocks.back().graph.checks.size();
  while (checks_.size() < checks) {
    checks_.emplace_back(*device_, gl::HostAccess::kRead, "a check");
  }
  for (size_t i = 0; i < checks; ++i) ends_.push_back(&checks_[i]);
  // The last module has inputs of its own between the graph's and the outputs.
  const compiler::Module& module = commands_->last_module();
  for (size_t i = 0; i < ends_.size(); ++i) {
    const size_t at = i < first_output_ ? i : i - first_output_ + module.inputs;
    ends_[i]->SetTensor(module.tensors[at], module.end_bytes[at]);
  }
}

absl::Status Executor::CheckBindings() {
  RETURN_IF_ERROR(Compile());
  for (const End* end : ends_) RETURN_IF_ERROR(end->Check(end->binding));
  return absl::OkStatus();
}

}  // namespace glinfer
