#include "delegate/c_api.h"

#include <cstdio>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "common/version.h"
#include "delegate/c_support.h"
#include "delegate/delegate.h"
#include "delegate/guard.h"
#include "ops/model_file.h"
#include "runtime/device.h"
#include "runtime/executable.h"
#include "runtime/tuning/peaks.h"

namespace glinfer {
namespace {

// Not a string, so that running out of memory can be reported.
thread_local char last_error[2048];

absl::StatusOr<Binding> ToBinding(GlinferMemory memory, uint32_t id,
                                  size_t offset) {
  switch (memory) {
    case GLINFER_HOST:
      return Binding::Host();
    case GLINFER_BUFFER:
      return Binding::Buffer(id, offset);
    case GLINFER_TEXTURE:
      return Binding::Texture(id);
  }
  return absl::InvalidArgumentError(
      absl::StrCat(static_cast<int>(memory), " is no kind of memory"));
}

GlinferModel* NewModel(std::initializer_list<const void*> required,
                       absl::FunctionRef<absl::StatusOr<Model>()> make) {
  GlinferModel* handle = nullptr;
  Try(required, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(Model model, make());
    handle = new GlinferModel{std::move(model)};
    return absl::OkStatus();
  });
  return handle;
}

absl::Status CheckIndex(int index, size_t count) {
  if (index >= 0 && static_cast<size_t>(index) < count) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("there is no tensor ", index, " among ", count));
}

absl::Status Describe(absl::Span<const TensorInfo> infos, int index,
                      GlinferTensor& tensor) {
  RETURN_IF_ERROR(CheckIndex(index, infos.size()));
  const TensorInfo& info = infos[index];
  tensor = {info.name.c_str(), ops::TypeName(info.type).data(),
            info.shape.data(), static_cast<int>(info.shape.size()),
            info.zero_point,   info.scale,
            info.bytes};
  return absl::OkStatus();
}

template <typename T>
absl::Span<T> List(T* pointers, int count) {
  return {pointers, pointers ? static_cast<size_t>(count) : 0};
}

template <typename T>
absl::Status Store(absl::StatusOr<T> result, T& target) {
  ASSIGN_OR_RETURN(target, std::move(result));
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> OptionWords(const char* const* options) {
  std::vector<std::string> words;
  for (; options && *options; ++options) words.emplace_back(*options);
  return words;
}

int Try(std::initializer_list<const void*> required,
        absl::FunctionRef<absl::Status()> work) noexcept {
  const auto report = [](absl::string_view message) {
    std::snprintf(last_error, sizeof(last_error), "%.*s",
                  static_cast<int>(message.size()), message.data());
  };
  if (absl::c_linear_search(required, nullptr)) {
    report("a required argument is null");
    return 0;
  }
  return Guard(work, report) ? 1 : 0;
}

TfLiteDelegate* NewDelegate(
    absl::FunctionRef<std::vector<std::string>()> options) noexcept {
  TfLiteDelegate* handle = nullptr;
  Try({}, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Options parsed, ParseOptions(options()));
    ASSIGN_OR_RETURN(auto delegate, Delegate::Create(parsed));
    handle = delegate.release()->get();
    return absl::OkStatus();
  });
  return handle;
}

// With C linkage, these are the functions of the header, whatever the
// namespace.
extern "C" {

const char* glinfer_version() { return kVersion; }
const char* glinfer_last_error() { return last_error; }

TfLiteDelegate* glinfer_delegate_create(const char* const* options) {
  return NewDelegate([&] { return OptionWords(options); });
}

void glinfer_delegate_destroy(TfLiteDelegate* delegate) {
  delete Delegate::From(delegate);
}

int glinfer_delegate_set_log(TfLiteDelegate* delegate,
                             void (*log)(void*, const char*), void* user) {
  return Try({delegate, reinterpret_cast<void*>(log)}, [&] {
    Delegate::From(delegate)->SetLog([log, user](absl::string_view line) {
      log(user, std::string(line).c_str());
    });
    return absl::OkStatus();
  });
}

int glinfer_delegate_node_count(TfLiteDelegate* delegate) {
  return delegate ? Delegate::From(delegate)->node_count() : 0;
}

int glinfer_delegate_partition_count(TfLiteDelegate* delegate) {
  return delegate ? Delegate::From(delegate)->partition_count() : 0;
}

int glinfer_delegate_bind(TfLiteDelegate* delegate, const char* tensor,
                          GlinferMemory memory, uint32_t id, size_t offset) {
  return Try({delegate, tensor}, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Binding binding, ToBinding(memory, id, offset));
    return Delegate::From(delegate)->Bind(tensor, binding);
  });
}

int glinfer_delegate_wait(TfLiteDelegate* delegate) {
  return Try({delegate}, [&] { return Delegate::From(delegate)->Wait(); });
}

GlinferModel* glinfer_model_load(const char* path, const char* const* options) {
  return NewModel({path}, [&]() -> absl::StatusOr<Model> {
    ASSIGN_OR_RETURN(const Options parsed, ParseOptions(OptionWords(options)));
    return Model::Load(path, parsed);
  });
}

GlinferModel* glinfer_model_from_bytes(const void* bytes, size_t size,
                                       const char* const* options) {
  return NewModel({bytes}, [&]() -> absl::StatusOr<Model> {
    ASSIGN_OR_RETURN(const Options parsed, ParseOptions(OptionWords(options)));
    return Model::FromBytes({static_cast<const char*>(bytes), size}, parsed);
  });
}

void glinfer_model_destroy(GlinferModel* model) { delete model; }

const char* glinfer_model_device_name(GlinferModel* model) {
  return model ? model->model.device()->info().name.c_str() : nullptr;
}

const char* glinfer_model_signature_key(GlinferModel* model, int index) {
  if (model == nullptr) return nullptr;
  const auto& signatures = model->model.file().signatures;
  const bool valid = static_cast<size_t>(index) < signatures.size();
  return valid ? signatures[index].key.c_str() : nullptr;
}

GlinferModel* glinfer_model_signature(GlinferModel* model, const char* key) {
  return NewModel({model, key}, [&] { return model->model.Signature(key); });
}

int glinfer_model_input_count(GlinferModel* model) {
  return model ? static_cast<int>(model->model.inputs().size()) : 0;
}

int glinfer_model_output_count(GlinferModel* model) {
  if (model == nullptr) return 0;
  const Model& loaded = model->model;
  return static_cast<int>(
      loaded.file().subgraphs[loaded.subgraph()].outputs.size());
}

int glinfer_model_input(GlinferModel* model, int index, GlinferTensor* tensor) {
  return Try({model, tensor},
             [&] { return Describe(model->model.inputs(), index, *tensor); });
}

int glinfer_model_output(GlinferModel* model, int index,
                         GlinferTensor* tensor) {
  return Try({model, tensor}, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto outputs, model->model.outputs());
    return Describe(outputs, index, *tensor);
  });
}

int glinfer_model_resize(GlinferModel* model, int input, const int* shape,
                         int rank) {
  return Try({model}, [&] {
    if (rank < 0 || (rank > 0 && shape == nullptr)) {
      return absl::InvalidArgumentError("the shape is null or has no rank");
    }
    return model->model.Resize(input, Shape(shape, shape + rank));
  });
}

int glinfer_model_compile(GlinferModel* model) {
  return Try({model}, [&] { return model->model.Compile(); });
}

int glinfer_model_run(GlinferModel* model, const void* const* inputs,
                      void* const* outputs) {
  return Try({model}, [&] {
    return model->model.Run(List(inputs, glinfer_model_input_count(model)),
                            List(outputs, glinfer_model_output_count(model)));
  });
}

int glinfer_model_start(GlinferModel* model, const void* const* inputs) {
  return Try({model}, [&] {
    return model->model.Start(List(inputs, glinfer_model_input_count(model)));
  });
}

int glinfer_model_wait(GlinferModel* model, void* const* outputs) {
  return Try({model}, [&] {
    return model->model.Wait(List(outputs, glinfer_model_output_count(model)));
  });
}

int glinfer_model_cancel(GlinferModel* model) {
  return Try({model}, [&] {
    model->model.Cancel();
    return absl::OkStatus();
  });
}

int glinfer_model_set_interrupt(GlinferModel* model, int (*interrupt)(void*),
                                void* user) {
  return Try({model}, [&] {
    model->model.SetInterrupt(
        [=] { return interrupt != nullptr && interrupt(user) != 0; });
    return absl::OkStatus();
  });
}

void* glinfer_model_input_memory(GlinferModel* model, int index) {
  absl::Span<char> memory;
  Try({model}, [&] { return Store(model->model.LendInput(index), memory); });
  return memory.data();
}

const void* glinfer_model_output_memory(GlinferModel* model, int index) {
  absl::Span<const char> memory;
  Try({model}, [&] { return Store(model->model.LendOutput(index), memory); });
  return memory.data();
}

int glinfer_model_bind_input(GlinferModel* model, int index,
                             GlinferMemory memory, uint32_t id, size_t offset) {
  return Try({model}, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Binding binding, ToBinding(memory, id, offset));
    return model->model.BindInput(index, binding);
  });
}

int glinfer_model_bind_output(GlinferModel* model, int index,
                              GlinferMemory memory, uint32_t id,
                              size_t offset) {
  return Try({model}, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Binding binding, ToBinding(memory, id, offset));
    return model->model.BindOutput(index, binding);
  });
}

int glinfer_model_carry_input(GlinferModel* model, int index,
                              const char* state) {
  return Try({model, state},
             [&] { return model->model.CarryInput(index, state); });
}

int glinfer_model_carry_output(GlinferModel* model, int index,
                               const char* state) {
  return Try({model, state},
             [&] { return model->model.CarryOutput(index, state); });
}

int glinfer_model_state_count(GlinferModel* model) {
  size_t count = 0;
  Try({model}, [&] {
    count = model->model.states().size();
    return absl::OkStatus();
  });
  return static_cast<int>(count);
}

int glinfer_model_state(GlinferModel* model, int index, GlinferTensor* tensor) {
  return Try({model, tensor}, [&] {
    const std::vector<const TensorInfo*> states = model->model.states();
    RETURN_IF_ERROR(CheckIndex(index, states.size()));
    return Describe({states[index], 1}, 0, *tensor);
  });
}

int glinfer_model_read_state(GlinferModel* model, const char* state, void* to,
                             size_t bytes) {
  return Try({model, state, to}, [&] {
    return model->model.ReadState(state, {static_cast<char*>(to), bytes});
  });
}

int glinfer_model_write_state(GlinferModel* model, const char* state,
                              const void* from, size_t bytes) {
  return Try({model, state, from}, [&] {
    return model->model.WriteState(state,
                                   {static_cast<const char*>(from), bytes});
  });
}

int glinfer_model_reset_state(GlinferModel* model) {
  return Try({model}, [&] {
    model->model.ResetState();
    return absl::OkStatus();
  });
}

int glinfer_model_summary(GlinferModel* model, GlinferSummary* summary) {
  return Try({model, summary}, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Executable* executable, model->model.executable());
    const Summary described = executable->Describe();
    *summary = {static_cast<int>(described.kernels.size()),
                described.weight_bytes, described.activation_bytes,
                described.live_bytes};
    return absl::OkStatus();
  });
}

int glinfer_model_time_resident(GlinferModel* model, int runs,
                                double* seconds) {
  return Try({model, seconds}, [&]() -> absl::Status {
    if (runs < 1) return absl::InvalidArgumentError("runs must be positive");
    ASSIGN_OR_RETURN(Executable* const executable, model->model.executable());
    return Store(executable->TimeResident(runs), *seconds);
  });
}

int glinfer_model_profile(GlinferModel* model, int runs,
                          void (*each)(void*, const char*, const char*, double),
                          void* user) {
  return Try({model, reinterpret_cast<void*>(each)}, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(Executable* const executable, model->model.executable());
    const std::vector<KernelInfo> kernels = executable->Describe().kernels;
    std::vector<double> seconds(kernels.size());
    if (runs > 0) {
      ASSIGN_OR_RETURN(seconds, executable->Profile(runs));
    }
    for (size_t i = 0; i < kernels.size(); ++i) {
      each(user, kernels[i].name.c_str(), kernels[i].schedule.c_str(),
           seconds[i]);
    }
    return absl::OkStatus();
  });
}

int glinfer_model_peaks(GlinferModel* model, GlinferPeaks* peaks) {
  return Try({model, peaks}, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Peaks measured, MeasurePeaks(model->model.device()));
    *peaks = {measured.dispatch_seconds, measured.bytes_per_second,
              measured.flops_per_second};
    return absl::OkStatus();
  });
}

}  // extern "C"
}  // namespace glinfer
