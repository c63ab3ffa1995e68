#include "runtime/executable.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "runtime/describe.h"
#include "runtime/stopwatch.h"
#include "runtime/stored_plan.h"
#include "runtime/tuner.h"

namespace glinfer {
namespace {

// Below this many stages, searching again costs less than a file does.
constexpr size_t kStagesWorthStoring = 4;

absl::Status CheckCount(size_t given, size_t wanted, const char* what) {
  if (given == 0 || given == wanted) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("wanted ", wanted, " ", what, ", but was given ", given));
}

absl::Status CheckIndex(int index, const std::vector<NodeId>& ends,
                        const char* what) {
  if (index >= 0 && index < static_cast<int>(ends.size()))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("there is no ", what, " ", index, " among ", ends.size()));
}

}  // namespace

struct Executable::State {
  absl::StatusOr<compiler::StagedGraph> Stage(Memory memory) const {
    CompileOptions chosen = options;
    chosen.activations = memory;
    return compiler::MakeStages(graph, device->info(), chosen);
  }

  // Adopts the stored plan, which is legal, or else the cost model's.
  absl::Status Load(compiler::StagedGraph staged,
                    const std::optional<StoredPlan>& stored) {
    const auto compile = [&](const LoadedProgram::Shared& program) {
      ASSIGN_OR_RETURN(compiler::Plan plan,
                       stored ? stored->plan : GuessPlan(*program));
      return Adopt({program, std::move(plan)});
    };
    return LoadedProgram::Create(*device, std::move(staged), compile).status();
  }

  // Compiles `graph` as `options` say.
  absl::Status Build() {
    ASSIGN_OR_RETURN(compiler::StagedGraph staged,
                     compiler::MakeStages(graph, device->info(), options));
    key = absl::StrCat(PlanKey(staged), options.activations ? " fixed" : "");
    const std::optional<std::string> text = device->cache().Get(key);
    std::optional<StoredPlan> stored =
        text ? ParseStoredPlan(*text) : std::nullopt;
    if (stored && !options.activations &&
        stored->activations != staged.activations) {
      ASSIGN_OR_RETURN(staged, Stage(stored->activations));
    }
    if (stored && !MakeKernels(staged, stored->plan)) stored.reset();
    RETURN_IF_ERROR(Load(std::move(staged), stored));
    tuned_seconds = stored ? stored->tuned_seconds : 0;
    if (!stored && planned.program->stages.size() >= kStagesWorthStoring)
      StorePlan();
    return absl::OkStatus();
  }

  // Changes to the plain form if a finished run has raised the guard's flag.
  // Returns whether it did.
  absl::StatusOr<bool> HeedGuard() {
    if (!planned.program->is_guarded) return false;
    ASSIGN_OR_RETURN(const bool is_raised, ports->guard->IsRaised());
    if (!is_raised) return false;
    options.fast_forms = false;
    const Planned fast = planned;
    const absl::Status status = Build();
    if (!status.ok()) planned = fast;
    RETURN_IF_ERROR(status);
    plain_form_took_over = true;
    return true;
  }

  // Waits for a guarded run that nobody has looked at, and queues it again in
  // the plain form if it needs that. Returns whether it did.
  absl::StatusOr<bool> RepeatIfOutOfRange() {
    if (!std::exchange(is_unconfirmed, false)) return false;
    if (device->context().busy()) RETURN_IF_ERROR(device->context().Finish());
    ASSIGN_OR_RETURN(const bool repeats, HeedGuard());
    if (!repeats) return false;
    ASSIGN_OR_RETURN(const auto dispatches, Dispatches());
    RETURN_IF_ERROR(gl::Submit(device->context(), dispatches));
    return true;
  }

  absl::Status Bind(int port, uint32_t id, size_t offset) {
    if (!defers_guard) RETURN_IF_ERROR(RepeatIfOutOfRange().status());
    is_unconfirmed = false;
    is_linked = false;
    return ports->Bind(port, id, static_cast<int64_t>(offset));
  }

  absl::Status Adopt(Planned chosen) {
    ASSIGN_OR_RETURN(Pipeline made,
                     MakePipeline(*device, chosen, Device::Disk::kUse));
    pipeline = std::make_unique<Pipeline>(std::move(made));
    planned = std::move(chosen);
    is_linked = false;
    return absl::OkStatus();
  }

  bool StorePlan() {
    return device->cache().Put(key, Serialize({planned.program->activations,
                                               tuned_seconds, planned.plan}));
  }

  absl::StatusOr<absl::Span<const gl::Dispatch>> Dispatches() {
    if (!is_linked) RETURN_IF_ERROR(pipeline->Link(*ports));
    is_linked = true;
    return absl::MakeConstSpan(pipeline->dispatches());
  }

  // Calls `use` with dispatches whose ends are all in GPU memory. Those that
  // cross to the host are replaced by copies.
  template <typename T>
  absl::StatusOr<T> WithResident(
      absl::FunctionRef<absl::StatusOr<T>(absl::Span<const gl::Dispatch>)>
          use) {
    Ports resident(*device, *planned.program);
    std::vector<std::shared_ptr<const gl::GlBuffer>> copies;
    for (int port = 0; port < resident.size(); ++port) {
      ASSIGN_OR_RETURN(gl::BufferRange range, ports->Find(port));
      if (range.offset == 0 && range.bytes > 0) {
        ASSIGN_OR_RETURN(const gl::GlBuffer original,
                         gl::GlBuffer::Borrow(device->context(), range.id));
        ASSIGN_OR_RETURN(copies.emplace_back(),
                         device->pool().AcquireBuffer(range.bytes));
        RETURN_IF_ERROR(original.CopyTo(*copies.back(), range.bytes));
        range = copies.back()->range();
      }
      RETURN_IF_ERROR(resident.Bind(port, range.id, range.offset));
    }
    Pipeline linked = *pipeline;
    RETURN_IF_ERROR(linked.Link(resident));
    return use(linked.dispatches());
  }

  int OutputPort(size_t index) const {
    return static_cast<int>(graph.inputs.size() + index);
  }

  std::shared_ptr<Device> device;
  Graph graph;
  CompileOptions options;
  std::string key;
  double tuned_seconds = 0;
  Planned planned;
  std::unique_ptr<Ports> ports;
  std::unique_ptr<Pipeline> pipeline;
  bool is_linked = false;
  bool is_unconfirmed = false;  // The last run may have raised the flag.
  bool defers_guard = false;    // In the last run.
  bool plain_form_took_over = false;
};

absl::StatusOr<std::unique_ptr<Executable>> Executable::Compile(
    std::shared_ptr<Device> device, Graph graph,
    const CompileOptions& options) {
  auto state = std::make_unique<State>();
  state->device = std::move(device);
  state->graph = std::move(graph);
  state->options = options;
  RETURN_IF_ERROR(state->Build());
  state->ports =
      std::make_unique<Ports>(*state->device, *state->planned.program);
  if (state->planned.program->is_guarded) {
    ASSIGN_OR_RETURN(state->ports->guard,
                     GuardFlag::Create(state->device->context()));
  }
  const bool tunes = options.tune_seconds > state->tuned_seconds + 1e-3;
  std::unique_ptr<Executable> executable(new Executable(std::move(state)));
  if (tunes) RETURN_IF_ERROR(executable->Tune(options.tune_seconds).status());
  return executable;
}

absl::Status Executable::Supports(const Device& device, const Graph& graph,
                                  const CompileOptions& options) {
  ASSIGN_OR_RETURN(const compiler::StagedGraph staged,
                   compiler::MakeStages(graph, device.info(), options));
  return compiler::CheckSchedulable(staged);
}

Executable::Executable(std::unique_ptr<State> state)
    : state_(std::move(state)) {}
Executable::~Executable() = default;

const Graph& Executable::graph() const { return state_->graph; }

absl::Status Executable::BindInput(int index, uint32_t id, size_t offset) {
  RETURN_IF_ERROR(CheckIndex(index, graph().inputs, "input"));
  return state_->Bind(index, id, offset);
}

absl::Status Executable::BindOutput(int index, uint32_t id, size_t offset) {
  RETURN_IF_ERROR(CheckIndex(index, graph().outputs, "output"));
  return state_->Bind(state_->OutputPort(index), id, offset);
}

absl::Status Executable::Run(absl::Span<const void* const> inputs,
                             absl::Span<void* const> outputs) {
  return state_->device->context().Run([&] {
    RETURN_IF_ERROR(Submit(inputs));
    return Wait(outputs);
  });
}

absl::Status Executable::Start(absl::Span<const void* const> inputs,
                               bool defer_guard) {
  gl::Context& context = state_->device->context();
  return context.Run([&] {
    RETURN_IF_ERROR(Submit(inputs));
    state_->defers_guard = defer_guard;
    if (!defer_guard && state_->ports->has_bindings())
      RETURN_IF_ERROR(state_->RepeatIfOutOfRange().status());
    return context.Flush();
  });
}

absl::Status Executable::Submit(absl::Span<const void* const> inputs) {
  RETURN_IF_ERROR(CheckCount(inputs.size(), graph().inputs.size(), "inputs"));
  if (std::exchange(state_->defers_guard, false))
    RETURN_IF_ERROR(state_->HeedGuard().status());
  ASSIGN_OR_RETURN(const auto dispatches, state_->Dispatches());
  RETURN_IF_ERROR(state_->ports->Upload(inputs));
  state_->is_unconfirmed = state_->planned.program->is_guarded;
  return gl::Submit(state_->device->context(), dispatches);
}

absl::Status Executable::Wait(absl::Span<void* const> outputs) {
  RETURN_IF_ERROR(
      CheckCount(outputs.size(), graph().outputs.size(), "outputs"));
  RETURN_IF_ERROR(state_->ports->Download(outputs));
  ASSIGN_OR_RETURN(const bool repeats, state_->RepeatIfOutOfRange());
  if (repeats) RETURN_IF_ERROR(state_->ports->Download(outputs));
  for (size_t i = 0; i < graph().checks.size(); ++i) {
    ASSIGN_OR_RETURN(
        const uint8_t* failed,
        state_->ports->Lend(state_->OutputPort(graph().outputs.size() + i)));
    if (*failed != 0)
      return absl::InvalidArgumentError(graph().checks[i].message);
  }
  return absl::OkStatus();
}

absl::StatusOr<absl::Span<char>> Executable::LendInput(int index) {
  RETURN_IF_ERROR(CheckIndex(index, graph().inputs, "input"));
  ASSIGN_OR_RETURN(uint8_t * memory, state_->ports->Lend(index));
  return absl::MakeSpan(reinterpret_cast<char*>(memory),
                        state_->ports->bytes(index));
}

absl::StatusOr<absl::Span<const char>> Executable::LendOutput(int index) {
  RETURN_IF_ERROR(CheckIndex(index, graph().outputs, "output"));
  const int port = state_->OutputPort(index);
  ASSIGN_OR_RETURN(const uint8_t* memory, state_->ports->Lend(port));
  return absl::MakeConstSpan(reinterpret_cast<const char*>(memory),
                             state_->ports->bytes(port));
}

Summary Executable::Describe() const {
  Summary summary = Summarize(*state_->pipeline, state_->planned.plan);
  summary.tuned_seconds = state_->tuned_seconds;
  if (state_->planned.program->is_guarded) summary.form = Form::kFast;
  if (state_->plain_form_took_over) summary.form = Form::kPlainTookOver;
  return summary;
}

absl::StatusOr<double> Executable::TimeResident(int runs) {
  return state_->WithResident<double>([&](auto dispatches) {
    return TimeQueued(*state_->device, dispatches, runs);
  });
}

absl::StatusOr<std::vector<double>> Executable::Profile(int runs) {
  using Times = std::vector<double>;
  return state_->WithResident<Times>(
      [&](auto dispatches) -> absl::StatusOr<Times> {
        ASSIGN_OR_RETURN(Stopwatch watch, Stopwatch::Create(*state_->device));
        watch.set_weights(state_->planned.program->weights());
        RETURN_IF_ERROR(watch.WarmUp(dispatches));
        Times seconds;
        for (const gl::Dispatch& dispatch : dispatches) {
          ASSIGN_OR_RETURN(seconds.emplace_back(), watch.Time(dispatch, runs));
        }
        return seconds;
      });
}

absl::StatusOr<TuneResult> Executable::Tune(
    double seconds, const std::function<void(double)>& progress) {
  State& state = *state_;
  std::function<absl::StatusOr<Planned>()> rival;
  if (!state.options.activations) {
    rival = [&]() -> absl::StatusOr<Planned> {
      const bool has_buffers =
          state.planned.program->activations == Memory::kBuffer;
      ASSIGN_OR_RETURN(
          compiler::StagedGraph staged,
          state.Stage(has_buffers ? Memory::kTexture : Memory::kBuffer));
      Planned other;
      ASSIGN_OR_RETURN(other.plan, GuessPlan(staged));
      ASSIGN_OR_RETURN(other.program,
                       LoadedProgram::Create(*state.device, std::move(staged)));
      return other;
    };
  }
  Planned planned = state.planned;
  ASSIGN_OR_RETURN(
      TuneResult result,
      TunePlan(*state.device, *state.ports, seconds, rival, progress, planned));
  RETURN_IF_ERROR(state.Adopt(std::move(planned)));
  state.tuned_seconds = std::max(state.tuned_seconds, seconds);
  result.is_stored = state.StorePlan();
  return result;
}

}  // namespace glinfer
