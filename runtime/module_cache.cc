#include "runtime/module_cache.h"

#include <algorithm>
#include <cmath>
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
           entry.variant.outputs == variant.outputs &&
           entry.variant.carried == variant.carried;
  });
  if (known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
    return &entries_.front();
  }
  ASSIGN_OR_RETURN(LoweredVariant lowered, lower_(variant, options_));
  entries_.remove_if([](const Entry& old) { return old.loaded.empty(); });
  if (entries_.size() == kCapacity) entries_.pop_back();
  entries_.push_front({variant, std::move(lowered)});
  return &entries_.front();
}

absl::StatusOr<std::pair<SharedModule, double>> ModuleCache::CompileBlock(
    const compiler::Block& block) {
  CompileOptions options = block.options;
  const std::string key = PlanKey(block.graph, options);
  const std::optional<compiler::StoredPlan> stored =
      compiler::ParseStoredPlan(device_.resources().disk.Get(key).value_or(""));
  if (stored && !options.activations) options.activations = stored->activations;
  ASSIGN_OR_RETURN(compiler::Module module,
                   compiler::Compile(block.graph, device_.info(), options,
                                     stored ? stored->plan : compiler::Plan()));
  const bool was_stored = stored && module.has_given_plan;
  ASSIGN_OR_RETURN(SharedModule loaded, Load(device_, std::move(module)));
  if (!was_stored && IsWorthStoring(loaded->module.plan))
    StorePlan(key, loaded->module, 0);
  return std::pair(std::move(loaded), was_stored ? stored->tuned_seconds : 0);
}

absl::Status ModuleCache::Compile(Entry& entry) {
  if (entry.loaded.empty()) {
    std::vector<compiler::Block>& blocks = entry.lowered.routine.blocks;
    std::vector<SharedModule> modules;
    entry.tuned_seconds = INFINITY;
    for (const compiler::Block& block : blocks) {
      ASSIGN_OR_RETURN(const auto compiled, CompileBlock(block));
      modules.push_back(compiled.first);
      entry.tuned_seconds = std::min(entry.tuned_seconds, compiled.second);
    }
    entry.loaded = std::move(modules);
    for (compiler::Block& block : blocks)
      block.graph.nodes = std::vector<Node>();
  }
  const double budget = options_.tune_seconds;
  if (budget <= entry.tuned_seconds + 1e-3) return absl::OkStatus();
  return Tune(entry, nullptr, budget, nullptr).status();
}

absl::StatusOr<TuneResult> ModuleCache::Tune(
    Entry& entry, CommandTree* callers, double seconds,
    const std::function<void(double)>& progress) {
  ASSIGN_OR_RETURN(const LoweredVariant lowered,
                   lower_(entry.variant, options_));
  const std::vector<compiler::Block>& blocks = lowered.routine.blocks;
  const auto count = static_cast<double>(blocks.size());
  const double budget = std::max(entry.tuned_seconds, seconds);
  TuneResult total = {0, 0, 0, /*is_stored=*/true};
  for (size_t i = 0; i < blocks.size(); ++i) {
    const compiler::Block& block = blocks[i];
    const std::function<void(double)> report = [&](double done) {
      if (progress) progress((static_cast<double>(i) + done) / count);
    };
    absl::Span<const gl::BufferRange> ends;
    if (callers != nullptr) ends = callers->Locate(i);
    ASSIGN_OR_RETURN(
        const Tuned tuned,
        TuneModule({device_, block.graph, block.options, entry.loaded[i], ends,
                    seconds / count, report}));
    entry.loaded[i] = tuned.loaded;
    total.before += tuned.result.before * block.runs;
    total.after += tuned.result.after * block.runs;
    total.candidates += tuned.result.candidates;
    total.is_stored &= StorePlan(PlanKey(block.graph, block.options),
                                 tuned.loaded->module, budget);
  }
  entry.tuned_seconds = budget;
  return total;
}

void ModuleCache::GiveUpFastForms() {
  entries_.clear();
  gave_up_fast_forms_ = true;
  options_.fast_forms = false;
  options_.tune_seconds = 0;  // A run is waiting for the next module.
}

bool ModuleCache::StorePlan(const std::string& key,
                            const compiler::Module& module,
                            double tuned_seconds) {
  return device_.resources().disk.Put(
      key,
      compiler::Serialize({module.activations, tuned_seconds, module.plan}));
}

}  // namespace glinfer
