// The builtins that always stay on the CPU, so that a refusal can say why.

#include <vector>

#include "ops/families.h"

namespace glinfer::ops {
namespace {

OpDef Refused(int code, const char* name, const char* reason) {
  return OpDef(code, name, 0, nullptr).Limits(reason);
}

constexpr char kUnsupported[] = "the op is not supported";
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
      Refused(136, "HASHTABLE", kResource),
      Refused(137, "HASHTABLE_FIND", kResource),
      Refused(138, "HASHTABLE_IMPORT", kResource),
      Refused(139, "HASHTABLE_SIZE", kResource),
      Refused(146, "RANDOM_STANDARD_NORMAL", kRandom),
      Refused(148, "RANDOM_UNIFORM", kRandom),
      Refused(149, "MULTINOMIAL", kRandom),
      Refused(200, "STABLEHLO_WHILE", kControlFlow),
      Refused(204, "STABLEHLO_RNG_BIT_GENERATOR", kRandom),
      Refused(209, "STABLEHLO_CASE", kControlFlow),

      Refused(29, "CONCAT_EMBEDDINGS", kUnsupported),
      Refused(162, "STABLEHLO_LOGISTIC", kUnsupported),
      Refused(164, "STABLEHLO_DIVIDE", kUnsupported),
      Refused(167, "STABLEHLO_RESHAPE", kUnsupported),
      Refused(168, "STABLEHLO_CLAMP", kUnsupported),
      Refused(169, "STABLEHLO_CONCATENATE", kUnsupported),
      Refused(170, "STABLEHLO_BROADCAST_IN_DIM", kUnsupported),
      Refused(171, "STABLEHLO_CONVOLUTION", kUnsupported),
      Refused(172, "STABLEHLO_SLICE", kUnsupported),
      Refused(173, "STABLEHLO_CUSTOM_CALL", kUnsupported),
      Refused(174, "STABLEHLO_REDUCE", kUnsupported),
      Refused(175, "STABLEHLO_ABS", kUnsupported),
      Refused(176, "STABLEHLO_AND", kUnsupported),
      Refused(177, "STABLEHLO_COSINE", kUnsupported),
      Refused(178, "STABLEHLO_EXPONENTIAL", kUnsupported),
      Refused(179, "STABLEHLO_FLOOR", kUnsupported),
      Refused(180, "STABLEHLO_LOG", kUnsupported),
      Refused(182, "STABLEHLO_NEGATE", kUnsupported),
      Refused(183, "STABLEHLO_OR", kUnsupported),
      Refused(184, "STABLEHLO_POWER", kUnsupported),
      Refused(185, "STABLEHLO_REMAINDER", kUnsupported),
      Refused(186, "STABLEHLO_RSQRT", kUnsupported),
      Refused(187, "STABLEHLO_SELECT", kUnsupported),
      Refused(188, "STABLEHLO_SUBTRACT", kUnsupported),
      Refused(189, "STABLEHLO_TANH", kUnsupported),
      Refused(191, "STABLEHLO_COMPARE", kUnsupported),
      Refused(192, "STABLEHLO_CONVERT", kUnsupported),
      Refused(193, "STABLEHLO_DYNAMIC_SLICE", kUnsupported),
      Refused(194, "STABLEHLO_DYNAMIC_UPDATE_SLICE", kUnsupported),
      Refused(196, "STABLEHLO_IOTA", kUnsupported),
      Refused(197, "STABLEHLO_DOT_GENERAL", kUnsupported),
      Refused(199, "STABLEHLO_SORT", kUnsupported),
      Refused(202, "STABLEHLO_TRANSPOSE", kUnsupported),
      Refused(207, "STABLEHLO_SHIFT_LEFT", kUnsupported),
      Refused(208, "STABLEHLO_CBRT", kUnsupported),
  };
}

}  // namespace glinfer::ops
