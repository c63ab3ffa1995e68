// A composite names a high-level op, and carries a subgraph that defines it.

#include <vector>

#include "ops/context.h"
#include "ops/families.h"

namespace glinfer::ops {
namespace {

absl::Status Composite(OpContext& op) {
  std::vector<Value> inputs;
  inputs.reserve(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) inputs.push_back(op.Stored(i));
  ASSIGN_OR_RETURN(const std::vector<Value> outputs,
                   op.scope.Call(op.options.Int(kCalleeOption), inputs));
  REQUIRE(static_cast<int>(outputs.size()) == op.output_count(),
          "its decomposition has ", outputs.size(), " outputs");
  for (int i = 0; i < op.output_count(); ++i) {
    RETURN_IF_ERROR(op.OutStored(outputs[i], i));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<OpDef> CompositeOps() {
  return {
      OpDef(206, "STABLEHLO_COMPOSITE", 1, Composite)
          .Inputs(1, OpDef::kAny)
          .Outputs(1, OpDef::kAny)
          .Types(kAllTypes | kComplexes | kRawBits)
          .With(OptionsFormat::kSecondUnion + 21,
                {{"name", Field::kText, 0},
                 {kCalleeOption, Field::kInt, 1},
                 {"attributes", Field::kUnused, 2},
                 {"attributes_format", Field::kUnused, 3},
                 {"version", Field::kUnused, 4}}),
  };
}

}  // namespace glinfer::ops
