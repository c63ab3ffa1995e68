// The builtins that always stay on the CPU, so that a refusal can say why.

#include <vector>

#include "ops/families.h"

namespace glinfer::ops {
namespace {

OpDef Refused(int code, const char* name, const char* reason) {
  return OpDef(code, name, 0, nullptr).Limits(reason);
}

constexpr char kControlFlow[] = "it is control flow";
constexpr char kResource[] = "it works on a resource that the host owns";
constexpr char kRandom[] = "it draws from the host's random generator";
constexpr char kHashing[] = "it hashes bytes or splits strings";

}  // namespace

std::vector<OpDef> HostOnlyOps() {
  return {
      Refused(15, "LSH_PROJECTION", kHashing),
      Refused(30, "SKIP_GRAM", kHashing),
      Refused(31, "CALL", kControlFlow),
      Refused(33, "EMBEDDING_LOOKUP_SPARSE", kShapeDependsOnData),
      Refused(51, "DELEGATE", "another delegate has claimed it"),
      Refused(103, "UNIQUE", kShapeDependsOnData),
      Refused(109, "WHERE", kShapeDependsOnData),
      Refused(118, "IF", kControlFlow),
      Refused(119, "WHILE", kControlFlow),
      Refused(129, "CALL_ONCE", kControlFlow),
      Refused(136, "HASHTABLE", kResource),
      Refused(137, "HASHTABLE_FIND", kResource),
      Refused(138, "HASHTABLE_IMPORT", kResource),
      Refused(139, "HASHTABLE_SIZE", kResource),
      Refused(142, "VAR_HANDLE", kResource),
      Refused(143, "READ_VARIABLE", kResource),
      Refused(144, "ASSIGN_VARIABLE", kResource),
      Refused(146, "RANDOM_STANDARD_NORMAL", kRandom),
      Refused(148, "RANDOM_UNIFORM", kRandom),
      Refused(149, "MULTINOMIAL", kRandom),
      Refused(200, "STABLEHLO_WHILE", kControlFlow),
      Refused(204, "STABLEHLO_RNG_BIT_GENERATOR", kRandom),
      Refused(209, "STABLEHLO_CASE", kControlFlow),
  };
}

}  // namespace glinfer::ops
