// The modules of the variants that an executor has used most recently.

#ifndef GLINFER_RUNTIME_MODULE_CACHE_H_
#define GLINFER_RUNTIME_MODULE_CACHE_H_

#include <functional>
#include <list>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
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
    SharedModule loaded;  // Null until it is compiled.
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

  // Replaces the entry's module by the tuner's, and stores its plan.
  absl::StatusOr<TuneResult> Tune(Entry& entry,
                                  absl::Span<const gl::BufferRange> inputs,
                                  double seconds,
                                  const std::function<void(double)>& progress);

  // Drops every entry, and compiles only plain forms from now on.
  void GiveUpFastForms();
  bool gave_up_fast_forms() const { return gave_up_fast_forms_; }

 private:
  bool StorePlan(const std::string& key, const Entry& entry);

  Device& device_;
  CompileOptions options_;
  const Lowering lower_;
  std::list<Entry> entries_;  // The last used first.
  bool gave_up_fast_forms_ = false;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_MODULE_CACHE_H_
