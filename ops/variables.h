// Resource variables. A model names each one in its VAR_HANDLE nodes, and all
// its subgraphs share them.
//
// Each subgraph at which a run can start gets a variable tensor for each
// resource variable. A handle is then the index of that tensor.

#ifndef GLINFER_OPS_VARIABLES_H_
#define GLINFER_OPS_VARIABLES_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "ops/model_file.h"

namespace glinfer::ops {

inline constexpr int kVarHandleCode = 142;

// Adds those tensors, and lists them in Subgraph::resources.
absl::Status AddResourceVariables(ModelFile& file);

// The bytes that the model's CALL_ONCE subgraphs give to each variable. A short
// string is to be repeated.
absl::StatusOr<std::map<std::string, std::string>> InitialValues(
    const ModelFile& file);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_VARIABLES_H_
