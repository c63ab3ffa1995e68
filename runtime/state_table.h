// States by their names, with the type and shape of each.

#ifndef GLINFER_RUNTIME_STATE_TABLE_H_
#define GLINFER_RUNTIME_STATE_TABLE_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/model.h"
#include "runtime/state.h"

namespace glinfer {

// The signatures of a model share one table, so it is thread-safe. Entries are
// never removed or changed.
class StateTable {
 public:
  struct Entry {
    TensorInfo info;
    std::shared_ptr<State> state;
  };

  // Finds the state that `info` names, or adds it. It starts as the bytes of
  // `initial`, or else at its zero point.
  const Entry& Add(Device& device, const TensorInfo& info,
                   std::string initial = "");
  const Entry* Find(absl::string_view name) const;  // Null if there is none.
  std::vector<const Entry*> entries() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

// Fails unless `tensor`, which is an input or an output as `kind` says, has the
// type, the quantization and the shape of `state`.
absl::Status CheckFits(absl::string_view kind, const TensorInfo& tensor,
                       const TensorInfo& state);

// A user's text, in double quotes and on one line.
std::string Quote(absl::string_view text);

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_STATE_TABLE_H_
