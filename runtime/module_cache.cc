#include "runtime/module_cache.h"

#include <algorithm>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "compiler/compile.h"
#include "compiler/schedule/stored_plan.h"
#include "runtime/tuning/tuner.h"

namespace glinfer {
namespace {

constexpr char kCompilerHash[] =
#include "runtime/compiler_hash.inc"
    ;

// For a plan of few stages, searching again costs less than a file does.
bool IsWorthStoring(const compiler::Plan& plan) {
  int stages = 0;
  for (const compiler::Schedule& schedule : plan) stages += schedule.stages;
  return stages >= 4;
}

}  // namespace

std::string PlanKey(const Graph& graph, const CompileOptions& options) {
  std::string key = absl::StrCat(
      "plan ", kCompilerHash, " ", HashOf(graph), " ",
      static_cast<int>(options.precision), " ",
      options.fast_forms ? "fast " : "plain ",
      options.activations ? static_cast<int>(*options.activations) : -1);
  for (const auto* ends : {&options.inputs, &options.outputs}) {
    for (const auto& [memory, width, normalized, channels] : *ends) {
      absl::StrAppend(&key, " ", static_cast<int>(memory), ",", width,
                      normalized ? "n" : ",", channels);
    }
  }
  return key;
}

absl::StatusOr<ModuleCache::Entry*> ModuleCache::Find(const Variant& variant) {
  const auto known = absl::c_find_if(entries_, [&](const Entry& entry) {
    return entry.variant.inputs == variant.inputs &&
           entry.variant.outputs == variant.outputs;
  });
  if (known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
    return &entries_.front();
  }
  ASSIGN_OR_RETURN(LoweredVariant lowered, lower_(variant, options_));
  entries_.remove_if([](const Entry& old) { return old.loaded == nullptr; });
  if (entries_.size() == kCapacity) entries_.pop_back();
  entries_.push_front({variant, std::move(lowered)});
  return &entries_.front();
}

absl::Status ModuleCache::Compile(Entry& entry) {
  if (entry.loaded == nullptr) {
    Graph& graph = entry.lowered.graph;
    CompileOptions options = entry.lowered.options;
    const std::string key = PlanKey(graph, options);
    const std::optional<compiler::StoredPlan> stored =
        compiler::ParseStoredPlan(
            device_.resources().disk.Get(key).value_or(""));
    if (stored && !options.activations) {
      options.activations = stored->activations;
    }
    ASSIGN_OR_RETURN(
        compiler::Module module,
        compiler::Compile(graph, device_.info(), options,
                          stored ? stored->plan : compiler::Plan()));
    const bool was_stored = stored && module.has_given_plan;
    ASSIGN_OR_RETURN(entry.loaded, Load(device_, std::move(module)));
    graph.nodes = std::vector<Node>();
    if (was_stored) {
      entry.tuned_seconds = stored->tuned_seconds;
    } else if (IsWorthStoring(entry.loaded->module.plan)) {
      StorePlan(key, entry);
    }
  }
  const double budget = options_.tune_seconds;
  if (budget <= entry.tuned_seconds + 1e-3) return absl::OkStatus();
  return Tune(entry, {}, budget, nullptr).status();
}

absl::StatusOr<TuneResult> ModuleCache::Tune(
    Entry& entry, absl::Span<const gl::BufferRange> inputs, double seconds,
    const std::function<void(double)>& progress) {
  ASSIGN_OR_RETURN(const LoweredVariant lowered,
                   lower_(entry.variant, options_));
  ASSIGN_OR_RETURN(Tuned tuned,
                   TuneModule({device_, lowered.graph, lowered.options,
                               entry.loaded, inputs, seconds, progress}));
  entry.loaded = tuned.loaded;
  entry.tuned_seconds = std::max(entry.tuned_seconds, seconds);
  tuned.result.is_stored =
      StorePlan(PlanKey(lowered.graph, lowered.options), entry);
  return tuned.result;
}

void ModuleCache::GiveUpFastForms() {
  entries_.clear();
  gave_up_fast_forms_ = true;
  options_.fast_forms = false;
  options_.tune_seconds = 0;  // A run is waiting for the next module.
}

bool ModuleCache::StorePlan(const std::string& key, const Entry& entry) {
  const compiler::Module& module = entry.loaded->module;
  return device_.resources().disk.Put(
      key, compiler::Serialize(
               {module.activations, entry.tuned_seconds, module.plan}));
}

}  // namespace glinfer
