#include "common/function.h"

#include <algorithm>
#include <cmath>

#include "common/types.h"

namespace glinfer {
namespace {

#define FLOAT(expression)                 \
  [](double a, [[maybe_unused]] double b, \
     [[maybe_unused]] double c) -> double { return expression; }
#define INT(expression)                     \
  [](int64_t a, [[maybe_unused]] int64_t b, \
     [[maybe_unused]] int64_t c) -> int64_t { return expression; }
#define BOTH(expression, glsl) FLOAT(expression), glsl, INT(expression), glsl
#define NONE nullptr, nullptr

int64_t IntegerFloorDiv(int64_t a, int64_t b) {
  if (b == 0) return 0;
  return b < 0 ? FloorDiv(-a, -b) : FloorDiv(a, b);
}

int64_t IntegerPow(int64_t base, int64_t exponent) {
  uint32_t result = 1;
  for (auto x = static_cast<uint32_t>(base); exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result *= x;
    x *= x;
  }
  return result;
}

// GLSL leaves division of negative integers undefined, so divide magnitudes.
#define QUOTIENT                                                \
  "ivec4 q = ivec4(uvec4(abs(a)) / max(uvec4(abs(b)), 1u)) *\n" \
  "    sign(a) * sign(b);\n"
#define ROUND_DOWN \
  "q -= ivec4(notEqual(q * b, a)) & ((a ^ b) >> 31) & sign(abs(b));\n"

// Drivers lose accuracy far from zero, so reduce the angle in two exact steps.
#define REDUCED_ANGLE                      \
  "vec4 n = roundEven(a * 0.159154943);\n" \
  "a = (a - n * 6.28125) - n * 0.00193530717;\n"

constexpr auto kArithmetic = FunctionInfo::kArithmetic;
constexpr auto kAnyType = FunctionInfo::kAnyType;
constexpr auto kComparison = FunctionInfo::kComparison;

// In the order of the enum.
// clang-format off
const FunctionInfo kFunctions[] = {
    {"add", 2, kArithmetic, 1, BOTH(a + b, "$a + $b")},
    {"sub", 2, kArithmetic, 1, BOTH(a - b, "$a - $b")},
    {"mul", 2, kArithmetic, 1, BOTH(a * b, "$a * $b")},
    {"div", 2, kArithmetic, 6, FLOAT(a / b), "$a / $b",
     INT(b == 0 ? 0 : a / b), QUOTIENT "return q;"},
    {"floor_div", 2, kArithmetic, 10,
     FLOAT(std::floor(static_cast<float>(a / b))),
     // Division may be an ulp or two off, which would spoil exact multiples.
     "vec4 q = a / b;\n"
     "vec4 n = roundEven(q);\n"
     "return mix(floor(q), n, equal(n * b, a));",
     INT(IntegerFloorDiv(a, b)), QUOTIENT ROUND_DOWN "return q;"},
    {"floor_mod", 2, kArithmetic, 12, FLOAT(a - b * std::floor(a / b)),
     "vec4 r = a - b * roundEven(a / b);\n"
     "return mix(r, r + b, lessThan(r * sign(b), vec4(0.0)));",
     INT(a - b * IntegerFloorDiv(a, b)), QUOTIENT ROUND_DOWN "return a - q * b;"},
    {"pow", 2, kArithmetic, 16, FLOAT(std::pow(a, b)),
     "vec4 odd = mod(b, 2.0);\n"
     "vec4 flip = mix(vec4(uintBitsToFloat(0x7fc00000u)), 1.0 - 2.0 * odd,\n"
     "                equal(odd, floor(odd)));\n"
     "vec4 r = exp2(b * log2(abs(a)));\n"
     "r = mix(r, r * flip, lessThan(a, vec4(0.0)));\n"
     "return mix(r, vec4(1.0), equal(b, vec4(0.0)));",
     INT(IntegerPow(a, b)),
     "ivec4 r = ivec4(1);\n"
     "for (b = max(b, 0); b != ivec4(0); b >>= 1, a *= a) {\n"
     "  r *= 1 + (a - 1) * (b & 1);\n"
     "}\n"
     "return r;"},
    {"neg", 1, kArithmetic, 1, BOTH(-a, "-$a")},
    {"abs", 1, kArithmetic, 1, BOTH(std::abs(a), "abs($a)")},
    {"sign", 1, kArithmetic, 2, BOTH((a > 0) - (a < 0), "sign($a)")},
    {"floor", 1, kArithmetic, 2, FLOAT(std::floor(a)), "floor($a)", NONE},
    {"ceil", 1, kArithmetic, 2, FLOAT(std::ceil(a)), "ceil($a)", NONE},
    {"round_even", 1, kArithmetic, 2, FLOAT(std::nearbyint(a)),
     "roundEven($a)", NONE},
    {"round_away", 1, kArithmetic, 4, FLOAT(std::round(a)),
     "trunc($a + sign($a) * 0.49999997)", NONE},
    {"sqrt", 1, kArithmetic, 6, FLOAT(std::sqrt(a)), "sqrt($a)", NONE},
    {"rsqrt", 1, kArithmetic, 4, FLOAT(1 / std::sqrt(a)), "inversesqrt($a)",
     NONE},
    {"exp", 1, kArithmetic, 5, FLOAT(std::exp(a)), "exp($a)", NONE},
    {"log", 1, kArithmetic, 5, FLOAT(std::log(a)), "log($a)", NONE},
    {"sin", 1, kArithmetic, 10, FLOAT(std::sin(a)),
     REDUCED_ANGLE "return sin(a);", NONE},
    {"cos", 1, kArithmetic, 10, FLOAT(std::cos(a)),
     REDUCED_ANGLE "return cos(a);", NONE},
    {"atan2", 2, kArithmetic, 30, FLOAT(std::atan2(a, b)),
     "return mix(atan(a, b), vec4(0.0), equal(abs(a) + abs(b), vec4(0.0)));",
     NONE},
    {"tanh", 1, kArithmetic, 16, FLOAT(std::tanh(a)),
     // The built-in overflows on some drivers, and cancels near zero.
     "vec4 s = a * a;\n"
     "vec4 far = 1.0 - 2.0 / (exp(2.0 * clamp(a, -10.0, 10.0)) + 1.0);\n"
     "vec4 near = a * (1.0 + s * (s * 0.13333333 - 0.33333333));\n"
     "return mix(far, near, lessThan(s, vec4(0.01)));", NONE},
    {"logistic", 1, kArithmetic, 10, FLOAT(1 / (1 + std::exp(-a))),
     "1.0 / (1.0 + exp(min(-$a, 87.0)))", NONE},
    {"erf", 1, kArithmetic, 20, FLOAT(std::erf(a)),
     // Abramowitz and Stegun 7.1.26, good to 1.5e-7.
     "vec4 t = 1.0 / (1.0 + 0.3275911 * abs(a));\n"
     "vec4 p = 1.421413741 + t * (t * 1.061405429 - 1.453152027);\n"
     "p = t * (0.254829592 + t * (t * p - 0.284496736));\n"
     "return sign(a) * (1.0 - p * exp(-a * a));", NONE},
    {"bit_and", 2, kArithmetic, 1, NONE, INT(a & b), "$a & $b"},
    {"bit_xor", 2, kArithmetic, 1, NONE, INT(a ^ b), "$a ^ $b"},
    {"shift_left", 2, kArithmetic, 1, NONE, INT(a * (int64_t{1} << (b & 31))),
     "$a << ($b & 31)"},
    {"shift_right", 2, kArithmetic, 1, NONE, INT(a >> (b & 31)),
     "$a >> ($b & 31)"},
    {"min", 2, kAnyType, 1, BOTH(std::min(a, b), "min($a, $b)")},
    {"max", 2, kAnyType, 1, BOTH(std::max(a, b), "max($a, $b)")},
    {"equal", 2, kComparison, 1, BOTH(a == b, "vec4(equal($a, $b))")},
    {"not_equal", 2, kComparison, 1, BOTH(a != b, "vec4(notEqual($a, $b))")},
    {"less", 2, kComparison, 1, BOTH(a < b, "vec4(lessThan($a, $b))")},
    {"less_equal", 2, kComparison, 1,
     BOTH(a <= b, "vec4(lessThanEqual($a, $b))")},
    {"select", 3, kAnyType, 1, BOTH(a != 0 ? b : c, "mix($c, $b, bvec4($a))")},
    {"guard", 2, kArithmetic, 2, FLOAT(a), "$a", NONE},
    {"cast", 1, kAnyType, 0, NONE, NONE},
    {"bitcast", 1, kAnyType, 0, NONE, NONE},
};
// clang-format on

}  // namespace

const FunctionInfo& Info(Function function) {
  return kFunctions[static_cast<int>(function)];
}

}  // namespace glinfer
