// The scalar functions of a Map, each defined once for the host and for GLSL.

#ifndef GLINFER_COMMON_FUNCTION_H_
#define GLINFER_COMMON_FUNCTION_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace glinfer {

enum class Function : uint8_t {
  // float32 or int32. Integers wrap, and dividing them by zero gives zero.
  kAdd,
  kSub,
  kMul,
  kDiv,  // Integers round toward zero. Floats may be off in the last bits.
  kRoundedDiv,  // float32 only: the float nearest to the quotient.
  kFloorDiv,
  kFloorMod,
  kPow,
  kNeg,
  kAbs,
  kSign,
  // float32.
  kFloor,
  kCeil,
  kRoundEven,
  kRoundAway,  // Ties go away from zero.
  kSqrt,
  kRsqrt,
  kExp,
  kLog,
  kSin,
  kCos,
  kAtan2,
  kTanh,
  kLogistic,
  kErf,
  // float32. These keep a NaN, at the price of a few more instructions.
  kRelu,
  kClamp,  // a, held within [b, c].
  kMaxOrNan,
  kIsNan,
  // int32.
  kBitAnd,
  kBitXor,
  kShiftLeft,   // By 0 to 31 bits.
  kShiftRight,  // Likewise; keeps the sign.
  // Any type. On bool, kMin is "and" and kMax is "or". What a driver makes of a
  // NaN in these is not defined, so test with kIsNan where it matters.
  kMin,
  kMax,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kSelect,  // a ? b : c, where a is bool.
  // float32. Gives a, and raises the run's guard unless b is a number of at
  // most kGuardLimit in size. It belongs in the epilogue of a Reduce.
  kGuard,
  // float32, and only as the fold of a Reduce, which then has two operands: the
  // sum of the second, weighted by the softmax of the first.
  kSoftmax,
  // Made by Builder::Cast and Builder::Bitcast, and defined by the two types.
  kCast,
  kBitcast,
};

// Half of the largest half, so that a sum which saturated on its way is past
// it.
constexpr double kGuardLimit = 32768;

struct FunctionInfo {
  enum Domain : uint8_t { kArithmetic, kAnyType, kComparison };

  const char* name;
  int arity;
  Domain domain;
  int cost;  // In multiply-adds, roughly.
  // Null where the function is not defined. The GLSL is over vec4 or ivec4
  // operands $a, $b and $c, and may call what functions.glsl defines. A bool is
  // a float that is 0 or 1.
  double (*on_floats)(double a, double b, double c);
  const char* float_glsl;
  int64_t (*on_integers)(int64_t a, int64_t b, int64_t c);
  const char* integer_glsl;
};

const FunctionInfo& Info(Function function);

// The definitions from functions.glsl that the expression `glsl` needs, each
// after those that it calls. Such an expression takes only vectors.
std::vector<std::string> GlslDefinitions(absl::string_view glsl);

}  // namespace glinfer

#endif  // GLINFER_COMMON_FUNCTION_H_
