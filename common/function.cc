#include "common/function.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/functions_glsl.h"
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

// The CPU's rule, in which a remainder takes the sign of the divisor.
double FloatFloorMod(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// One paragraph of functions.glsl, without its comments.
struct Definition {
  std::string name;
  std::string text;
};

std::vector<Definition> ReadDefinitions() {
  std::vector<Definition> definitions;
  for (const absl::string_view paragraph :
       absl::StrSplit(kFunctionsGlsl, "\n\n")) {
    std::vector<absl::string_view> lines;
    for (const absl::string_view line : absl::StrSplit(paragraph, '\n')) {
      if (!absl::StrContains(line, "//")) lines.push_back(line);
    }
    if (lines.empty()) continue;
    const size_t start = lines[0].find(' ') + 1;
    definitions.push_back(
        {std::string(lines[0].substr(start, lines[0].find('(') - start)),
         absl::StrJoin(lines, "\n")});
  }
  return definitions;
}

bool Calls(absl::string_view glsl, const std::string& name) {
  const std::string call = name + "(";
  for (size_t at = glsl.find(call); at != absl::string_view::npos;
       at = glsl.find(call, at + 1)) {
    if (at == 0 || !(absl::ascii_isalnum(glsl[at - 1]) || glsl[at - 1] == '_'))
      return true;
  }
  return false;
}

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
     INT(b == 0 ? 0 : a / b), "integer_div($a, $b)"},
    {"rounded_div", 2, kArithmetic, 40, FLOAT(a / b), "rounded_div($a, $b)",
     NONE},
    {"floor_div", 2, kArithmetic, 40, FLOAT(std::floor(a / b)),
     "floor_div($a, $b)",
     INT(IntegerFloorDiv(a, b)), "integer_floor_div($a, $b)"},
    {"floor_mod", 2, kArithmetic, 40, FLOAT(FloatFloorMod(a, b)),
     "floor_mod($a, $b)",
     INT(a - b * IntegerFloorDiv(a, b)), "$a - integer_floor_div($a, $b) * $b"},
    {"pow", 2, kArithmetic, 120, FLOAT(std::pow(a, b)), "power($a, $b)",
     INT(IntegerPow(a, b)), "integer_power($a, $b)"},
    {"neg", 1, kArithmetic, 1, BOTH(-a, "-$a")},
    {"abs", 1, kArithmetic, 1, BOTH(std::abs(a), "abs($a)")},
    {"sign", 1, kArithmetic, 4, FLOAT(std::isnan(a) ? a : (a > 0) - (a < 0)),
     "keep_nan(sign($a), $a)", INT((a > 0) - (a < 0)), "sign($a)"},
    {"floor", 1, kArithmetic, 2, FLOAT(std::floor(a)), "floor($a)", NONE},
    {"ceil", 1, kArithmetic, 2, FLOAT(std::ceil(a)), "ceil($a)", NONE},
    {"round_even", 1, kArithmetic, 2, FLOAT(std::nearbyint(a)),
     "roundEven($a)", NONE},
    {"round_away", 1, kArithmetic, 4, FLOAT(std::round(a)),
     "trunc($a + sign($a) * 0.49999997)", NONE},
    {"sqrt", 1, kArithmetic, 30, FLOAT(std::sqrt(a)), "rounded_sqrt($a)", NONE},
    {"rsqrt", 1, kArithmetic, 8, FLOAT(1 / std::sqrt(a)), "rsqrt($a)", NONE},
    {"exp", 1, kArithmetic, 5, FLOAT(std::exp(a)), "keep_nan(exp($a), $a)",
     NONE},
    {"log", 1, kArithmetic, 25, FLOAT(std::log(a)), "logarithm($a)", NONE},
    {"sin", 1, kArithmetic, 50, FLOAT(std::sin(a)),
     "negate_where(sign_mask($a), sine($a, 0u))", NONE},
    {"cos", 1, kArithmetic, 50, FLOAT(std::cos(a)), "sine($a, 1u)", NONE},
    {"atan2", 2, kArithmetic, 80, FLOAT(std::atan2(a, b)), "atan2($a, $b)",
     NONE},
    {"tanh", 1, kArithmetic, 16, FLOAT(std::tanh(a)), "hyperbolic_tangent($a)",
     NONE},
    {"logistic", 1, kArithmetic, 10, FLOAT(1 / (1 + std::exp(-a))),
     "keep_nan(1.0 / (1.0 + exp(-$a)), $a)", NONE},
    {"erf", 1, kArithmetic, 20, FLOAT(std::erf(a)), "erf($a)", NONE},
    {"relu", 1, kArithmetic, 1, FLOAT(std::max(a, 0.0)), "relu($a)", NONE},
    {"clamp", 3, kArithmetic, 2, FLOAT(std::min(std::max(a, b), c)),
     "keep_nan(min(max($a, $b), $c), $a)", NONE},
    {"max_or_nan", 2, kArithmetic, 1, FLOAT(std::isnan(b) ? b : std::max(a, b)),
     "nan_where(either_is_nan($a, $b), max($a, $b))", NONE},
    {"is_nan", 1, kComparison, 2, FLOAT(std::isnan(a)), "vec4(is_nan($a))",
     NONE},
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
    {"softmax", 2, kArithmetic, 8, NONE, NONE},
    {"cast", 1, kAnyType, 0, NONE, NONE},
    {"bitcast", 1, kAnyType, 0, NONE, NONE},
};
// clang-format on

}  // namespace

const FunctionInfo& Info(Function function) {
  return kFunctions[static_cast<int>(function)];
}

std::vector<std::string> GlslDefinitions(absl::string_view glsl) {
  static const auto* const kAll = new std::vector(ReadDefinitions());
  std::vector<std::string> needed;
  std::string callers(glsl);
  for (auto it = kAll->rbegin(); it != kAll->rend(); ++it) {
    if (!Calls(callers, it->name)) continue;
    needed.insert(needed.begin(), it->text);
    callers += it->text;
  }
  return needed;
}

}  // namespace glinfer
