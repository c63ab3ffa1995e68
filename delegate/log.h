// Tells the user what stays on the CPU, and why.

#ifndef GLINFER_DELEGATE_LOG_H_
#define GLINFER_DELEGATE_LOG_H_

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace glinfer {

struct RefusedNode {
  int id;  // As the interpreter numbers it.
  std::string op;
  absl::Status reason;
};

// The error of strict=1, which begins with the first cause.
absl::Status StrictError(absl::Span<const RefusedNode> nodes);

// "ADD, MUL (nodes 1, 2, 5) stay" or "ADD (node 1) stays". Long lists are cut.
std::string NameNodes(absl::Span<const RefusedNode> nodes,
                      absl::string_view verb);

// Thread-safe.
class Log {
 public:
  using Callback = std::function<void(absl::string_view line)>;

  explicit Log(bool quiet) : quiet_(quiet) {}

  // Lines go to `callback` in place of stderr, unless it is null.
  void SetCallback(Callback callback);

  void Say(absl::string_view line);

  // The subgraphs of a model arrive one by one, and share one report. This
  // starts a new one unless `model` is null or the same as before.
  void BeginSubgraph(const void* model);
  // Adds a line for each reason that is new to the report, while it has room.
  void Report(absl::Span<const RefusedNode> nodes);
  bool has_refusals() const;

 private:
  const bool quiet_;
  mutable std::recursive_mutex mutex_;  // Guards what follows.
  Callback callback_;
  const void* model_ = nullptr;
  std::set<std::string> reasons_;  // Those in the report.
};

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_LOG_H_
