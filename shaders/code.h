// GLSL text under construction: scopes, named values and index arithmetic.

#ifndef GLINFER_SHADERS_CODE_H_
#define GLINFER_SHADERS_CODE_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "common/index.h"

namespace glinfer::shaders {

// A value in a register: four lanes, or one number that stands for all four.
// int32 is held as int. Every other type is held as float, which is exact.
struct Expr {
  std::string text;
  bool is_vector = false;
  // Whether the driver sees the arithmetic behind it, and so might regroup that
  // with the next operation.
  bool is_computed = false;
};

// "float", "vec4", "int" or "ivec4".
const char* RegisterType(DType type, bool is_vector);
// `x` as four lanes.
std::string Vector(const Expr& x, DType type);
// One lane of `x`.
Expr Lane(const Expr& x, int lane);
// Keeps every bit, in any locale.
std::string Literal(double value, DType type);

// Fills each $NAME of a skeleton, and indents the lines that it brings in.
std::string Expand(absl::string_view skeleton,
                   const std::map<std::string, std::string>& slots);

class Code {
 public:
  // The id of the variable that stands for the four lanes of a texel. It never
  // appears in text.
  static constexpr int kLane = 0;

  template <typename... Parts>
  void Line(const Parts&... parts) {
    absl::StrAppend(&scopes_.back().text, parts..., "\n");
  }
  // Returns the lines that `body` adds. What it names is forgotten afterwards.
  std::string Capture(absl::FunctionRef<void()> body);
  // Adds `header` { `body` }, or the body alone under an empty header.
  void Block(const std::string& header, absl::FunctionRef<void()> body);
  // Adds `body` under a GLSL test, of which an empty one is true.
  void When(const std::string& test, absl::FunctionRef<void()> body);
  // Adds a definition ahead of main(), once.
  void Define(const std::string& definition);
  // Defines what `expression` calls from common/functions.glsl, and returns it.
  std::string Import(std::string expression);
  const std::string& definitions() const { return definitions_; }

  std::string FreshName(absl::string_view prefix);
  // Names the value of `expression`, unless it has a name in scope already.
  std::string Let(absl::string_view type, const std::string& expression);
  Expr Let(DType type, const Expr& x);
  // Whether floats that are named from now on may be halves.
  void set_relaxed(bool relaxed) { relaxed_ = relaxed; }
  bool relaxed() const { return relaxed_; }

  // Values in scope, by any key.
  const Expr* Recall(uint64_t key) const;
  void Remember(uint64_t key, const Expr& x);

  // The GLSL int called `name`, whose value is in [lo, hi].
  Index Variable(const std::string& name, int64_t lo, int64_t hi);
  // A variable that equals `index`, which keeps later expressions short.
  Index Name(const Index& index);
  std::string Int(const Index& index);
  // A GLSL test that `index` is in [0, size); empty if it always is.
  std::string Inside(const Index& index, int64_t size);
  // Whether some index did not fit in a GLSL int.
  bool overflowed() const { return overflowed_; }

 private:
  struct Scope {
    std::string text;
    absl::flat_hash_map<std::string, std::string> names;
    absl::flat_hash_map<uint64_t, Expr> values;
  };

  std::string AtomText(const Atom& atom);

  std::vector<Scope> scopes_{1};
  std::vector<std::string> variables_{"lane"};
  std::string definitions_;
  int count_ = 0;
  bool relaxed_ = false;
  bool overflowed_ = false;
};

// `number`, and if it `hides`, in a form that the driver's compiler cannot
// fold.
std::string Hidden(int64_t number, bool hides = true);

// Joins GLSL tests, of which an empty one is true.
std::string Both(const std::string& a, const std::string& b);

}  // namespace glinfer::shaders

#endif  // GLINFER_SHADERS_CODE_H_
