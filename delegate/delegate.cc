#include "delegate/delegate.h"

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "delegate/claim.h"
#include "delegate/guard.h"
#include "delegate/log.h"
#include "delegate/partition.h"
#include "runtime/device.h"

namespace glinfer {
namespace {

abi::Result Guarded(abi::Context* context,
                    absl::FunctionRef<absl::Status()> work) {
  const auto report = [context](absl::string_view message) {
    context->report_error(context, "glinfer: %.*s",
                          static_cast<int>(message.size()), message.data());
  };
  return Guard(work, report) ? abi::kOk : abi::kError;
}

template <absl::Status (Partition::*kStep)(abi::Context&, abi::Node&)>
abi::Result CallPartition(abi::Context* context, abi::Node* node) {
  auto* const partition = static_cast<Partition*>(node->kernel_state);
  if (partition == nullptr) return abi::kError;  // Reported when it was made.
  return Guarded(context, [&] { return (partition->*kStep)(*context, *node); });
}

// The structs that interpreters see. An interpreter reads its delegate's for as
// long as it lives, so they are never freed, but are used again.
class Handles {
 public:
  static Handles& Get() {
    static Handles& handles = *new Handles;
    return handles;
  }

  abi::Delegate* Take() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return new abi::Delegate();
    abi::Delegate* const handle = idle_.front();
    idle_.pop_front();
    return handle;
  }

  void Return(abi::Delegate* handle) {
    const std::lock_guard lock(mutex_);
    handle->data = nullptr;
    idle_.push_back(handle);
  }

 private:
  std::mutex mutex_;
  std::deque<abi::Delegate*> idle_;
};

// Each kernel holds its claim, so one that only the delegate holds is idle.
bool InUse(const std::shared_ptr<Claim>& claim) {
  return claim.use_count() > 1;
}

bool CpuUses(const Claim& claim, int tensor) {
  const HostGraph& host = claim.host;
  for (size_t i = 0; i < host.node_ids.size(); ++i) {
    const ops::Node& node = host.subgraph.nodes[i];
    if ((absl::c_linear_search(node.inputs, tensor) ||
         absl::c_linear_search(node.outputs, tensor)) &&
        !absl::c_linear_search(claim.nodes, host.node_ids[i])) {
      return true;
    }
  }
  return false;
}

absl::Status OfferBuffers(abi::Context& context, const Claim& claim) {
  for (const auto& [first, executor] : claim.executors) {
    const ops::Part& part = executor->part();
    for (const std::vector<int>* ports : {&part.inputs, &part.outputs}) {
      for (size_t i = 0; i + part.variables < ports->size(); ++i) {
        const int id = (*ports)[i];
        if (CpuUses(claim, id)) continue;
        RETURN_IF_ERROR(claim.buffers->Offer(context, id));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

class Delegate::State {
 public:
  State(Options options, absl::StatusOr<std::shared_ptr<Device>> device)
      : options_(std::move(options)), device_(std::move(device)) {
    *handle = {nullptr, ApplyTo, {}, abi::kAllowDynamicTensors};
  }

  ~State() {
    log_->SetCallback(nullptr);
    Handles::Get().Return(handle);
  }

  // What the interpreter sees. Its `data` is the Delegate.
  abi::Delegate* const handle = Handles::Get().Take();
  std::shared_ptr<TensorBuffers> buffers;

  Log& log() const { return *log_; }

  // Calls `visit` for each claim that an interpreter is running.
  void ForEachClaim(absl::FunctionRef<void(Claim&)> visit) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [context, claim] : claims_) {
      if (InUse(claim)) visit(*claim);
    }
  }

 private:
  static State& Of(abi::Delegate* handle) {
    return *static_cast<Delegate*>(handle->data)->state_;
  }

  static abi::Result ApplyTo(abi::Context* context, abi::Delegate* handle) {
    // A resize may apply a delegate again after it has been destroyed.
    if (handle->data == nullptr) return abi::kOk;
    return Guarded(context, [&] { return Of(handle).Apply(*context); });
  }

  static void* MakeKernel(abi::Context* context, const char* buffer, size_t) {
    const auto& nodes = *reinterpret_cast<const abi::Partition*>(buffer);
    Partition* partition = nullptr;
    Guarded(context, [&]() -> absl::Status {
      const State& state = Of(nodes.delegate);
      const std::shared_ptr<Claim> claim = state.Find(*context);
      const auto found = claim->executors.find(abi::Items(nodes.nodes).front());
      if (found == claim->executors.end()) {
        return absl::InternalError("the interpreter changed the partitions");
      }
      partition = new Partition(claim, *found->second, state.options_.delegate,
                                state.log_);
      return absl::OkStatus();
    });
    return partition;
  }

  std::shared_ptr<Claim> Find(const abi::Context& context) const {
    const std::lock_guard lock(mutex_);
    const auto found = claims_.find(&context);
    return found == claims_.end() ? nullptr : found->second;
  }

  // An interpreter may drop its kernels at a resize and apply us again. The
  // claim is kept for that, with its plans. A new interpreter at the address of
  // an old one is told apart by its tensors, which carry no mark of ours yet.
  std::shared_ptr<Claim> Earlier(const abi::Context& context,
                                 const HostGraph& host) const {
    std::shared_ptr<Claim> claim = Find(context);
    const bool marked = absl::c_any_of(
        absl::MakeSpan(context.tensors, context.tensor_count),
        [&](const abi::Tensor& tensor) { return tensor.producer == handle; });
    const bool same = claim && marked && claim->host.node_ids == host.node_ids;
    return same ? claim : nullptr;
  }

  // Whether the subgraph already runs within the partition of its caller.
  bool IsTakenIn(const abi::Context& context) const {
    bool taken = false;
    ForEachClaim([&](const Claim& claim) {
      taken |= absl::c_linear_search(claim.callees, &context);
    });
    return taken;
  }

  void Remember(const abi::Context& context, std::shared_ptr<Claim> claim) {
    const std::lock_guard lock(mutex_);
    for (auto it = claims_.begin(); it != claims_.end();) {
      it = InUse(it->second) ? std::next(it) : claims_.erase(it);
    }
    claims_[&context] = std::move(claim);
  }

  // To the interpreter an error is final, so only strict mode makes one.
  absl::Status Apply(abi::Context& context) {
    if (!device_.ok()) {
      if (options_.delegate.strict) return device_.status();
      std::call_once(device_is_described_, [&] {
        log_->Say(absl::StrCat("the model stays on the CPU: ",
                               device_.status().message()));
      });
      return absl::OkStatus();
    }
    std::call_once(device_is_described_, [&] {
      const DeviceInfo& info = (*device_)->info();
      if (!info.software) return;
      log_->Say(info.name + " is a software renderer, which is slow");
    });
    if (IsTakenIn(context)) return absl::OkStatus();
    ASSIGN_OR_RETURN(HostGraph host, ReadHostGraph(context));
    std::shared_ptr<Claim> claim = Earlier(context, host);
    if (!claim) {
      log_->BeginSubgraph(host.model);
      ASSIGN_OR_RETURN(claim, MakeClaim(context, std::move(host), *device_,
                                        options_, log_->has_refusals()));
      if (options_.delegate.strict && !claim->refusals.empty()) {
        return StrictError(claim->refusals);
      }
      log_->Report(claim->refusals);
      if (claim->nodes.empty()) return absl::OkStatus();
      claim->buffers = buffers;
      if (buffers) RETURN_IF_ERROR(OfferBuffers(context, *claim));
      Remember(context, claim);
    }
    abi::Kernel kernel = {};
    kernel.init = MakeKernel;
    kernel.free = [](abi::Context*, void* partition) {
      delete static_cast<Partition*>(partition);
    };
    kernel.prepare = CallPartition<&Partition::Prepare>;
    kernel.invoke = CallPartition<&Partition::Invoke>;
    kernel.custom_name = "glinfer";
    kernel.version = 1;
    if (context.replace_nodes(&context, kernel, MakeInts(claim->nodes).get(),
                              handle) != abi::kOk) {
      return absl::InternalError("the interpreter rejects the partitions");
    }
    return absl::OkStatus();
  }

  const Options options_;
  const absl::StatusOr<std::shared_ptr<Device>> device_;
  const std::shared_ptr<Log> log_ =
      std::make_shared<Log>(options_.delegate.quiet);
  std::once_flag device_is_described_;
  mutable std::mutex mutex_;  // Guards claims_.
  std::map<const abi::Context*, std::shared_ptr<Claim>> claims_;
};

Delegate::Delegate(std::unique_ptr<State> state) : state_(std::move(state)) {
  state_->handle->data = this;
}

Delegate::~Delegate() = default;

absl::StatusOr<std::unique_ptr<Delegate>> Delegate::Create(
    const Options& options, std::shared_ptr<Device> device) {
  absl::StatusOr<std::shared_ptr<Device>> opened =
      device ? std::move(device) : Device::Create(options.device);
  if (absl::IsInvalidArgument(opened.status())) return opened.status();
  return std::unique_ptr<Delegate>(
      new Delegate(std::make_unique<State>(options, std::move(opened))));
}

TfLiteDelegate* Delegate::get() {
  return reinterpret_cast<TfLiteDelegate*>(state_->handle);
}

Delegate* Delegate::From(TfLiteDelegate* delegate) {
  if (delegate == nullptr) return nullptr;
  return static_cast<Delegate*>(
      reinterpret_cast<abi::Delegate*>(delegate)->data);
}

void Delegate::SetLog(std::function<void(absl::string_view)> callback) {
  state_->log().SetCallback(std::move(callback));
}

void Delegate::SetTensorBuffers(std::shared_ptr<TensorBuffers> buffers) {
  state_->buffers = std::move(buffers);
}

int Delegate::node_count() const {
  size_t count = 0;
  state_->ForEachClaim(
      [&](const Claim& claim) { count += claim.nodes.size(); });
  return static_cast<int>(count);
}

int Delegate::partition_count() const {
  size_t count = 0;
  state_->ForEachClaim(
      [&](const Claim& claim) { count += claim.executors.size(); });
  return static_cast<int>(count);
}

absl::Status Delegate::Bind(absl::string_view tensor, const Binding& binding) {
  struct Use {
    Executor* executor;
    bool is_input;
    int port;
  };
  std::vector<Use> uses;
  std::set<std::pair<Claim*, int>> tensors;
  bool on_cpu = false;
  state_->ForEachClaim([&](Claim& claim) {
    for (const auto& [first, executor] : claim.executors) {
      const ops::Part& part = executor->part();
      for (const std::vector<int>* ports : {&part.inputs, &part.outputs}) {
        for (size_t i = 0; i + part.variables < ports->size(); ++i) {
          const int id = (*ports)[i];
          if (part.subgraph->tensors[id].name != tensor) continue;
          uses.push_back(
              {executor.get(), ports == &part.inputs, static_cast<int>(i)});
          tensors.emplace(&claim, id);
          on_cpu |= CpuUses(claim, id);
        }
      }
    }
  });
  if (tensors.size() != 1 || on_cpu) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot bind \"", absl::Utf8SafeCHexEscape(tensor), "\": ",
        tensors.empty() ? "no input or output on the GPU has that name"
        : on_cpu        ? "a node on the CPU uses it"
                 : "several tensors of the delegate's models have that name"));
  }
  for (const auto& [executor, is_input, port] : uses) {
    RETURN_IF_ERROR(is_input ? executor->BindInput(port, binding)
                             : executor->BindOutput(port, binding));
  }
  const auto [claim, id] = *tensors.begin();
  if (binding.kind == Binding::kHost) {
    claim->bound.erase(id);
  } else {
    claim->bound.insert(id);
  }
  return absl::OkStatus();
}

absl::Status Delegate::Wait() {
  absl::Status status;
  state_->ForEachClaim([&](const Claim& claim) {
    for (const auto& [first, executor] : claim.executors) {
      if (executor->running()) status.Update(executor->Wait({}));
    }
  });
  return status;
}

}  // namespace glinfer
