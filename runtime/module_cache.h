// The modules of the variants that an executor has used most recently.

#ifndef GLINFER_RUNTIME_MODULE_CACHE_H_
#define GLINFER_RUNTIME_MODULE_CACHE_H_

#include <functional>
#include <list>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "runtime/command_tree.h"
#include "runtime/executable.h"
#include "runtime/loaded_module.h"
#include "runtime/variant.h"

namespace glinfer {

// A plan's key on the disk. It is equal for graphs that differ only in the
// values of their weights, in builds whose compilers have the same sources.
std::string PlanKey(const Graph& graph, const CompileOptions& options);

class ModuleCache {
 public:
  static constexpr size_t kCapacity = 8;

  using Lowering = std::function<absl::StatusOr<LoweredVariant>(
      const Variant&, const CompileOptions&)>;

  struct Entry {
    Variant variant;
    // Compiling drops its nodes, some of which own copies of weights.
    LoweredVariant lowered;
    std::vector<SharedModule> loaded;  // For each block, once it is compiled.
    double tuned_seconds = 0;
  };

  ModuleCache(Device& device, CompileOptions options, Lowering lower)
      : device_(device),
        options_(std::move(options)),
        lower_(std::move(lower)) {}

  // Lowers the variant unless it is known. The entry lasts until the next call.
  absl::StatusOr<Entry*> Find(const Variant& variant);

  // Compiles and loads the entry, with the plan on the disk if there is one.
  absl::Status Compile(Entry& entry);

  // Replaces the entry's modules by the tuner's, and stores their plans.
  // `callers`, unless it is null, says where the caller's inputs are.
  absl::StatusOr<TuneResult> Tune(Entry& entry, CommandTree* callers,
                                  double seconds,
                                  const std::function<void(double)>& progress);

  // Drops every entry, and compiles only plain forms from now on.
  void GiveUpFastForms();
  bool gave_up_fast_forms() const { return gave_up_fast_forms_; }

 private:
  // Also gives the seconds for which the block's plan was tuned.
  absl::StatusOr<std::pair<SharedModule, double>> CompileBlock(
      const compiler::Block& block);
  bool StorePlan(const std::string& key, const compiler::Module& module,
                 double tuned_seconds);

  Device& device_;
  CompileOptions options_;
  const Lowering lower_;
  std::list<Entry> entries_;  // The last used first.
  bool gave_up_fast_forms_ = false;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_MODULE_CACHE_H_
