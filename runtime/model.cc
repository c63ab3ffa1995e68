#include "runtime/model.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <system_error>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/status_macros.h"
#include "ops/bundle.h"
#include "ops/quantization.h"
#include "ops/tensor_values.h"
#include "ops/variables.h"
#include "runtime/device.h"
#include "runtime/executor.h"
#include "runtime/state_table.h"

namespace glinfer {

// What the signatures of a model share.
struct Model::Source {
  std::shared_ptr<const void> memory;
  ops::Bytes bytes;
  ops::ModelFile file;
  CompileOptions options;
  bool defer_guard = false;
  double time_limit = 0;
  std::shared_ptr<Device> device;
  mutable StateTable states;
};

struct Model::Self {
  std::shared_ptr<const Source> source;
  int subgraph;
  Executor executor;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  bool knows_outputs = false;  // For the present shapes of the inputs.
  StateTable variables;
  // What the state of each carried input and output is, by the tensor's index.
  std::map<int, const TensorInfo*> carried_inputs;
  std::map<int, const TensorInfo*> carried_outputs;

  std::vector<const StateTable::Entry*> States() const;
  absl::StatusOr<State*> FindState(absl::string_view name, size_t bytes) const;
  absl::Status KeepVariablesOnGpu();
};

namespace {

absl::Status CannotRead(const std::string& path, absl::string_view why) {
  return absl::NotFoundError(absl::StrCat("cannot read ", path, ": ", why));
}

absl::Status CannotRead(const std::string& path) {
  return CannotRead(path, std::generic_category().message(errno));
}

void SetShape(TensorInfo& info, const Shape& shape) {
  info.shape = shape;
  info.bytes = static_cast<size_t>(Elements(shape)) *
               static_cast<size_t>(ops::TypeBits(info.type) / 8);
}

TensorInfo Describe(const ops::Tensor& tensor) {
  TensorInfo info = {tensor.name, tensor.type};
  SetShape(info, tensor.dims);
  info.scale = ScaleOf(tensor);
  info.zero_point = ops::ZeroPoint(tensor);
  return info;
}

// Describes all of `tensors` but the variables at their end.
std::vector<TensorInfo> Describe(const ops::Part& part,
                                 const std::vector<int>& tensors,
                                 absl::Span<const ops::Signature::Port> names) {
  std::vector<TensorInfo> infos(tensors.size() - part.variables);
  for (size_t i = 0; i < infos.size(); ++i) {
    infos[i] = Describe(part.subgraph->tensors[tensors[i]]);
    const auto* named = absl::c_find_if(
        names, [&](const auto& port) { return port.tensor == tensors[i]; });
    if (named != names.end()) infos[i].name = named->name;
  }
  return infos;
}

absl::Status NoneNamed(absl::string_view what, absl::string_view name,
                       const std::vector<std::string>& names) {
  const auto quote = [](std::string* out, absl::string_view text) {
    *out += Quote(text);
  };
  return absl::NotFoundError(
      absl::StrCat("the model has no ", what, " ", Quote(name), "; it has ",
                   names.empty() ? "none" : absl::StrJoin(names, ", ", quote)));
}

absl::StatusOr<int> Find(absl::string_view what, absl::string_view name,
                         const std::vector<TensorInfo>& infos,
                         const ops::Part& part,
                         const std::vector<int>& tensors) {
  std::vector<std::string> names;
  for (const TensorInfo& info : infos) {
    if (info.name == name) return static_cast<int>(names.size());
    names.push_back(info.name);
  }
  for (size_t i = 0; i < infos.size(); ++i) {
    if (part.subgraph->tensors[tensors[i]].name == name) {
      return static_cast<int>(i);
    }
  }
  return NoneNamed(what, name, names);
}

absl::Status CheckIndex(absl::string_view what, int index,
                        const std::vector<TensorInfo>& infos) {
  if (index >= 0 && static_cast<size_t>(index) < infos.size()) {
    return absl::OkStatus();
  }
  return absl::OutOfRangeError(absl::StrCat("there is no ", what, " ", index,
                                            "; the model has ", infos.size()));
}

absl::Status CheckCount(absl::string_view what, size_t given,
                        const std::vector<TensorInfo>& infos) {
  if (given == 0 || given == infos.size()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "got ", given, " ", what, " pointers; the model has ", infos.size()));
}

}  // namespace

std::vector<const StateTable::Entry*> Model::Self::States() const {
  std::vector<const StateTable::Entry*> all = source->states.entries();
  absl::c_copy(variables.entries(), std::back_inserter(all));
  return all;
}

absl::StatusOr<State*> Model::Self::FindState(absl::string_view name,
                                              size_t bytes) const {
  std::vector<std::string> names;
  for (const StateTable::Entry* entry : States()) {
    const TensorInfo& info = entry->info;
    names.push_back(info.name);
    if (info.name != name) continue;
    if (info.bytes == bytes) return entry->state.get();
    return absl::InvalidArgumentError(absl::StrCat(
        "the state ", Quote(name), " is ", ops::TypeName(info.type),
        ToString(info.shape), ", of ", info.bytes, " bytes and not ", bytes));
  }
  return NoneNamed("state", name, names);
}

absl::Status Model::Self::KeepVariablesOnGpu() {
  const ops::Part& part = executor.part();
  for (int i = part.variables; i > 0; --i) {
    const int input = static_cast<int>(part.inputs.size()) - i;
    const int output = static_cast<int>(part.outputs.size()) - i;
    const ops::Tensor& tensor = part.subgraph->tensors[part.inputs[input]];
    RETURN_IF_ERROR(ops::ValueType(tensor, tensor.dims).status());
    TensorInfo info = Describe(tensor);
    const auto resource = part.subgraph->resources.find(tensor.name);
    const bool is_shared = resource != part.subgraph->resources.end() &&
                           resource->second == part.inputs[input];
    // The names of tensors need not differ.
    while (!is_shared && variables.Find(info.name))
      absl::StrAppend(&info.name, "#", input);
    StateTable& table = is_shared ? source->states : variables;
    const auto& state = table.Add(*source->device, info).state;
    executor.CarryInput(input, state);
    RETURN_IF_ERROR(executor.CarryOutput(output, state));
  }
  return absl::OkStatus();
}

Model::Model(std::unique_ptr<Self> self) : self_(std::move(self)) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

absl::StatusOr<Model> Model::Load(const std::string& path,
                                  const Options& options,
                                  std::shared_ptr<Device> device) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return CannotRead(path);
  const absl::Cleanup close_file = [file] { close(file); };
  struct stat status = {};
  if (fstat(file, &status) != 0) return CannotRead(path);
  if (!S_ISREG(status.st_mode)) return CannotRead(path, "it is not a file");
  if (status.st_size == 0) return CannotRead(path, "it is empty");
  const auto size = static_cast<size_t>(status.st_size);
  void* const memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (memory == MAP_FAILED) return CannotRead(path);
  const auto unmap = [size](void* mapped) { munmap(mapped, size); };
  return Open({memory, unmap}, size, options, std::move(device));
}

absl::StatusOr<Model> Model::FromBytes(std::string bytes,
                                       const Options& options,
                                       std::shared_ptr<Device> device) {
  const auto kept = std::make_shared<std::string>(std::move(bytes));
  return Open({kept, kept->data()}, kept->size(), options, std::move(device));
}

absl::StatusOr<Model> Model::Open(std::shared_ptr<const void> memory,
                                  size_t size, const Options& options,
                                  std::shared_ptr<Device> device) {
  auto source = std::make_shared<Source>();
  ASSIGN_OR_RETURN(
      source->bytes,
      ops::FindModel({static_cast<const uint8_t*>(memory.get()), size},
                     options.member));
  source->memory = std::move(memory);
  // A bundle need not align its models.
  if (reinterpret_cast<uintptr_t>(source->bytes.data()) % alignof(uint32_t) !=
      0) {
    const auto copy = std::make_shared<std::vector<uint8_t>>(
        source->bytes.begin(), source->bytes.end());
    source->bytes = *copy;
    source->memory = copy;
  }
  ASSIGN_OR_RETURN(source->file, ops::ReadModelFile(source->bytes));
  source->options = options.compile;
  source->defer_guard = options.defer_guard;
  source->time_limit = options.time_limit;
  source->device = std::move(device);
  if (!source->device) {
    ASSIGN_OR_RETURN(source->device, Device::Create(options.device));
  }
  ASSIGN_OR_RETURN(auto initial, ops::InitialValues(source->file));
  const ops::Subgraph& first = source->file.subgraphs[0];
  for (auto& [name, bytes] : initial) {
    source->states.Add(*source->device,
                       Describe(first.tensors[first.resources.at(name)]),
                       std::move(bytes));
  }
  const std::vector<ops::Signature>& signatures = source->file.signatures;
  return Enter(source, signatures.empty() ? nullptr : signatures.data());
}

absl::StatusOr<Model> Model::Enter(std::shared_ptr<const Source> source,
                                   const ops::Signature* signature) {
  const ops::Signature unnamed;
  if (signature == nullptr) signature = &unnamed;
  const ops::Part part = ops::WholeSubgraph(source->file, signature->subgraph);
  Model model(std::unique_ptr<Self>(
      new Self{source,
               signature->subgraph,
               {source->device, source->options, part},
               Describe(part, part.inputs, signature->inputs),
               Describe(part, part.outputs, signature->outputs)}));
  model.self_->executor.watchdog().time_limit = source->time_limit;
  RETURN_IF_ERROR(model.self_->KeepVariablesOnGpu());
  // A model that is meant to be resized need not work as it is declared.
  if (!HasOpenShape(part)) RETURN_IF_ERROR(model.outputs().status());
  return model;
}

std::vector<std::string> Model::signatures() const {
  std::vector<std::string> keys;
  for (const ops::Signature& signature : file().signatures) {
    keys.push_back(signature.key);
  }
  return keys;
}

absl::StatusOr<Model> Model::Signature(absl::string_view key) const {
  for (const ops::Signature& signature : file().signatures) {
    if (signature.key == key) return Enter(self_->source, &signature);
  }
  return NoneNamed("signature", key, signatures());
}

const std::vector<TensorInfo>& Model::inputs() const { return self_->inputs; }

absl::StatusOr<absl::Span<const TensorInfo>> Model::outputs() {
  if (self_->knows_outputs) return absl::MakeConstSpan(self_->outputs);
  ASSIGN_OR_RETURN(const LoweredVariant* lowered, self_->executor.Lower());
  self_->knows_outputs = true;
  for (size_t i = 0; i < self_->outputs.size(); ++i) {
    SetShape(self_->outputs[i], lowered->output_dims[i]);
  }
  return absl::MakeConstSpan(self_->outputs);
}

absl::StatusOr<int> Model::InputIndex(absl::string_view name) const {
  const ops::Part& part = self_->executor.part();
  return Find("input", name, self_->inputs, part, part.inputs);
}

absl::StatusOr<int> Model::OutputIndex(absl::string_view name) const {
  const ops::Part& part = self_->executor.part();
  return Find("output", name, self_->outputs, part, part.outputs);
}

absl::Status Model::Resize(int input, const Shape& shape) {
  RETURN_IF_ERROR(CheckIndex("input", input, self_->inputs));
  const ops::Part& part = self_->executor.part();
  const ops::Tensor& tensor = part.subgraph->tensors[part.inputs[input]];
  RETURN_IF_ERROR(ops::ValueType(tensor, shape).status());
  self_->executor.Resize(input, shape);
  self_->knows_outputs = false;
  SetShape(self_->inputs[input], shape);
  return absl::OkStatus();
}

absl::Status Model::Compile() {
  RETURN_IF_ERROR(CheckStatesFit());
  return self_->executor.CheckBindings();
}

absl::Status Model::Run(absl::Span<const void* const> inputs,
                        absl::Span<void* const> outputs) {
  RETURN_IF_ERROR(CheckCount("output", outputs.size(), self_->outputs));
  RETURN_IF_ERROR(CheckCount("input", inputs.size(), self_->inputs));
  RETURN_IF_ERROR(CheckStatesFit());
  return self_->executor.Run(inputs, outputs);
}

absl::Status Model::Start(absl::Span<const void* const> inputs) {
  RETURN_IF_ERROR(CheckCount("input", inputs.size(), self_->inputs));
  RETURN_IF_ERROR(CheckStatesFit());
  return self_->executor.Start(inputs, self_->source->defer_guard);
}

absl::Status Model::Wait(absl::Span<void* const> outputs) {
  RETURN_IF_ERROR(CheckCount("output", outputs.size(), self_->outputs));
  return self_->executor.Wait(outputs);
}

void Model::Cancel() { self_->executor.watchdog().Cancel(); }

void Model::SetInterrupt(std::function<bool()> interrupt) {
  self_->executor.watchdog().interrupt = std::move(interrupt);
}

absl::StatusOr<absl::Span<char>> Model::LendInput(int input) {
  RETURN_IF_ERROR(CheckIndex("input", input, self_->inputs));
  return self_->executor.LendInput(input);
}

absl::StatusOr<absl::Span<const char>> Model::LendOutput(int output) {
  RETURN_IF_ERROR(CheckIndex("output", output, self_->outputs));
  return self_->executor.LendOutput(output);
}

absl::Status Model::BindInput(int input, const Binding& binding) {
  RETURN_IF_ERROR(CheckIndex("input", input, self_->inputs));
  RETURN_IF_ERROR(self_->executor.BindInput(input, binding));
  self_->carried_inputs.erase(input);
  return absl::OkStatus();
}

absl::Status Model::BindOutput(int output, const Binding& binding) {
  RETURN_IF_ERROR(CheckIndex("output", output, self_->outputs));
  RETURN_IF_ERROR(self_->executor.BindOutput(output, binding));
  self_->carried_outputs.erase(output);
  return absl::OkStatus();
}

absl::Status Model::SetImageInput(int input, const ImageInput& image) {
  RETURN_IF_ERROR(CheckIndex("input", input, self_->inputs));
  self_->executor.SetImageInput(input, image);
  self_->carried_inputs.erase(input);
  return absl::OkStatus();
}

absl::StatusOr<FrameMatrix> Model::SetFrame(int input, const Frame& frame) {
  RETURN_IF_ERROR(CheckIndex("input", input, self_->inputs));
  return self_->executor.SetFrame(input, frame);
}

absl::Status Model::SetTextureOutput(int output, const TextureOutput& mask,
                                     uint32_t texture) {
  RETURN_IF_ERROR(CheckIndex("output", output, self_->outputs));
  RETURN_IF_ERROR(
      self_->executor.BindOutput(output, Binding::Texture(texture), mask));
  self_->carried_outputs.erase(output);
  return absl::OkStatus();
}

absl::Status Model::CarryInput(int input, absl::string_view state) {
  RETURN_IF_ERROR(CheckIndex("input", input, self_->inputs));
  TensorInfo info = self_->inputs[input];
  info.name = std::string(state);
  const StateTable::Entry& entry = self_->source->states.Add(*device(), info);
  RETURN_IF_ERROR(CheckFits("input", self_->inputs[input], entry.info));
  self_->executor.CarryInput(input, entry.state);
  self_->carried_inputs[input] = &entry.info;
  return absl::OkStatus();
}

absl::Status Model::CarryOutput(int output, absl::string_view state) {
  RETURN_IF_ERROR(CheckIndex("output", output, self_->outputs));
  RETURN_IF_ERROR(outputs().status());
  TensorInfo info = self_->outputs[output];
  info.name = std::string(state);
  const StateTable::Entry& entry = self_->source->states.Add(*device(), info);
  RETURN_IF_ERROR(CheckFits("output", self_->outputs[output], entry.info));
  RETURN_IF_ERROR(self_->executor.CarryOutput(output, entry.state));
  self_->carried_outputs[output] = &entry.info;
  return absl::OkStatus();
}

// A tensor may have been resized since it was first carried.
absl::Status Model::CheckStatesFit() {
  for (const auto& [input, state] : self_->carried_inputs) {
    RETURN_IF_ERROR(CheckFits("input", self_->inputs[input], *state));
  }
  for (const auto& [output, state] : self_->carried_outputs) {
    RETURN_IF_ERROR(outputs().status());
    RETURN_IF_ERROR(CheckFits("output", self_->outputs[output], *state));
  }
  return absl::OkStatus();
}

std::vector<const TensorInfo*> Model::states() const {
  std::vector<const TensorInfo*> infos;
  for (const auto* entry : self_->States()) infos.push_back(&entry->info);
  return infos;
}

absl::Status Model::ReadState(absl::string_view name, absl::Span<char> to) {
  ASSIGN_OR_RETURN(State* const state, self_->FindState(name, to.size()));
  return state->Read(to.data());
}

absl::Status Model::WriteState(absl::string_view name,
                               absl::Span<const char> from) {
  ASSIGN_OR_RETURN(State* const state, self_->FindState(name, from.size()));
  return state->Write(from.data());
}

void Model::ResetState() {
  for (const auto* entry : self_->States()) entry->state->Reset();
}

const std::shared_ptr<Device>& Model::device() const {
  return self_->source->device;
}
const ops::ModelFile& Model::file() const { return self_->source->file; }
absl::Span<const uint8_t> Model::file_bytes() const {
  return self_->source->bytes;
}
int Model::subgraph() const { return self_->subgraph; }

absl::StatusOr<Executable*> Model::executable() {
  RETURN_IF_ERROR(Compile());
  return &self_->executor;
}

}  // namespace glinfer
