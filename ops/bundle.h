// Finds the models in a bundle: LiteRT-LM's .litertlm, or MediaPipe's .task.

#ifndef GLINFER_OPS_BUNDLE_H_
#define GLINFER_OPS_BUNDLE_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "ops/subgraph.h"

namespace glinfer::ops {

// The bytes of the model that `file` holds under `name`, which may be empty if
// it holds just one. An error lists the names. A file that is no bundle is
// returned whole. The result borrows from `file`, and may not be aligned.
absl::StatusOr<Bytes> FindModel(Bytes file, absl::string_view name);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_BUNDLE_H_
