#include "runtime/model.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/status_macros.h"
#include "ops/quantization.h"
#include "ops/tensor_values.h"
#include "runtime/device.h"
#include "runtime/executor.h"

namespace glinfer {

// What the signatures of a model share.
struct Model::Source {
  std::shared_ptr<const void> memory;
  ops::Bytes bytes;
  ops::ModelFile file;
  CompileOptions options;
  bool defer_guard = false;
  std::shared_ptr<Device> device;
};

struct Model::State {
  std::shared_ptr<const Source> source;
  int subgraph;
  Executor executor;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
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

// Describes all of `tensors` but the variables at their end.
std::vector<TensorInfo> Describe(const ops::Part& part,
                                 const std::vector<int>& tensors,
                                 absl::Span<const ops::Signature::Port> names) {
  std::vector<TensorInfo> infos(tensors.size() - part.variables);
  for (size_t i = 0; i < infos.size(); ++i) {
    const ops::Tensor& tensor = part.subgraph->tensors[tensors[i]];
    const auto* named = absl::c_find_if(
        names, [&](const auto& port) { return port.tensor == tensors[i]; });
    TensorInfo& info = infos[i];
    info.name = named != names.end() ? named->name : tensor.name;
    info.type = tensor.type;
    SetShape(info, tensor.dims);
    info.scale = ScaleOf(tensor);
    info.zero_point = ops::ZeroPoint(tensor);
  }
  return infos;
}

void KeepVariablesOnGpu(Executor& executor) {
  const ops::Part& part = executor.part();
  for (int i = part.variables; i > 0; --i) {
    const int input = static_cast<int>(part.inputs.size()) - i;
    const int output = static_cast<int>(part.outputs.size()) - i;
    executor.Carry(output, input,
                   ops::ZeroPoint(part.subgraph->tensors[part.inputs[input]]));
  }
}

absl::Status NoneNamed(absl::string_view what, absl::string_view name,
                       const std::vector<std::string>& names) {
  const auto quote = [](std::string* out, absl::string_view text) {
    absl::StrAppend(out, "\"", absl::Utf8SafeCHexEscape(text), "\"");
  };
  std::string message = absl::StrCat("the model has no ", what, " ");
  quote(&message, name);
  return absl::NotFoundError(
      absl::StrCat(message, "; it has ",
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

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}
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
  source->bytes = {static_cast<const uint8_t*>(memory.get()), size};
  source->memory = std::move(memory);
  ASSIGN_OR_RETURN(source->file, ops::ReadModelFile(source->bytes));
  source->options = options.compile;
  source->defer_guard = options.defer_guard;
  source->device = std::move(device);
  if (!source->device) {
    ASSIGN_OR_RETURN(source->device, Device::Create(options.device));
  }
  const std::vector<ops::Signature>& signatures = source->file.signatures;
  return Enter(source, signatures.empty() ? nullptr : signatures.data());
}

absl::StatusOr<Model> Model::Enter(std::shared_ptr<const Source> source,
                                   const ops::Signature* signature) {
  const ops::Signature unnamed;
  if (signature == nullptr) signature = &unnamed;
  const ops::Part part = ops::WholeSubgraph(source->file, signature->subgraph);
  Model model(std::unique_ptr<State>(
      new State{source,
                signature->subgraph,
                {source->device, source->options, part},
                Describe(part, part.inputs, signature->inputs),
                Describe(part, part.outputs, signature->outputs)}));
  KeepVariablesOnGpu(model.state_->executor);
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
    if (signature.key == key) return Enter(state_->source, &signature);
  }
  return NoneNamed("signature", key, signatures());
}

const std::vector<TensorInfo>& Model::inputs() const { return state_->inputs; }

absl::StatusOr<absl::Span<const TensorInfo>> Model::outputs() {
  ASSIGN_OR_RETURN(const LoweredVariant* lowered, state_->executor.Lower());
  for (size_t i = 0; i < state_->outputs.size(); ++i) {
    SetShape(state_->outputs[i], lowered->output_dims[i]);
  }
  return absl::MakeConstSpan(state_->outputs);
}

absl::StatusOr<int> Model::InputIndex(absl::string_view name) const {
  const ops::Part& part = state_->executor.part();
  return Find("input", name, state_->inputs, part, part.inputs);
}

absl::StatusOr<int> Model::OutputIndex(absl::string_view name) const {
  const ops::Part& part = state_->executor.part();
  return Find("output", name, state_->outputs, part, part.outputs);
}

absl::Status Model::Resize(int input, const Shape& shape) {
  RETURN_IF_ERROR(CheckIndex("input", input, state_->inputs));
  const ops::Part& part = state_->executor.part();
  const ops::Tensor& tensor = part.subgraph->tensors[part.inputs[input]];
  RETURN_IF_ERROR(ops::ValueType(tensor, shape).status());
  state_->executor.Resize(input, shape);
  SetShape(state_->inputs[input], shape);
  return absl::OkStatus();
}

absl::Status Model::Compile() { return state_->executor.CheckBindings(); }

absl::Status Model::Run(absl::Span<const void* const> inputs,
                        absl::Span<void* const> outputs) {
  RETURN_IF_ERROR(CheckCount("output", outputs.size(), state_->outputs));
  RETURN_IF_ERROR(CheckCount("input", inputs.size(), state_->inputs));
  return state_->executor.Run(inputs, outputs);
}

absl::Status Model::Start(absl::Span<const void* const> inputs) {
  RETURN_IF_ERROR(CheckCount("input", inputs.size(), state_->inputs));
  return state_->executor.Start(inputs, state_->source->defer_guard);
}

absl::Status Model::Wait(absl::Span<void* const> outputs) {
  RETURN_IF_ERROR(CheckCount("output", outputs.size(), state_->outputs));
  return state_->executor.Wait(outputs);
}

absl::StatusOr<absl::Span<char>> Model::LendInput(int input) {
  RETURN_IF_ERROR(CheckIndex("input", input, state_->inputs));
  return state_->executor.LendInput(input);
}

absl::StatusOr<absl::Span<const char>> Model::LendOutput(int output) {
  RETURN_IF_ERROR(CheckIndex("output", output, state_->outputs));
  return state_->executor.LendOutput(output);
}

absl::Status Model::BindInput(int input, const Binding& binding) {
  RETURN_IF_ERROR(CheckIndex("input", input, state_->inputs));
  return state_->executor.BindInput(input, binding);
}

absl::Status Model::BindOutput(int output, const Binding& binding) {
  RETURN_IF_ERROR(CheckIndex("output", output, state_->outputs));
  return state_->executor.BindOutput(output, binding);
}

absl::Status Model::SetImageInput(int input, const ImageInput& image) {
  RETURN_IF_ERROR(CheckIndex("input", input, state_->inputs));
  state_->executor.SetImageInput(input, image);
  return absl::OkStatus();
}

absl::StatusOr<FrameMatrix> Model::SetFrame(int input, const Frame& frame) {
  RETURN_IF_ERROR(CheckIndex("input", input, state_->inputs));
  return state_->executor.SetFrame(input, frame);
}

absl::Status Model::SetTextureOutput(int output, const TextureOutput& mask,
                                     uint32_t texture) {
  RETURN_IF_ERROR(CheckIndex("output", output, state_->outputs));
  return state_->executor.BindOutput(output, Binding::Texture(texture), mask);
}

void Model::ResetState() { state_->executor.ResetState(); }

const std::shared_ptr<Device>& Model::device() const {
  return state_->source->device;
}
const ops::ModelFile& Model::file() const { return state_->source->file; }
absl::Span<const uint8_t> Model::file_bytes() const {
  return state_->source->bytes;
}
int Model::subgraph() const { return state_->subgraph; }

absl::StatusOr<Executable*> Model::executable() {
  RETURN_IF_ERROR(Compile());
  return &state_->executor;
}

}  // namespace glinfer
