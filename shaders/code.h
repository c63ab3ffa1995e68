// GLSL text under construction: lines, scopes, names and index arithmetic.

#ifndef GLINFER_SHADERS_CODE_H_
#define GLINFER_SHADERS_CODE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "common/kernel_ir.h"

namespace glinfer::shaders {

// "float", "vec4", "int" or "ivec4".
const char* TypeName(ir::Type type);
// Keeps every bit, in any locale and through any compiler's parser.
std::string LiteralText(double value, bool is_integer);
// `number`, in a form that the driver's compiler cannot fold.
std::string Unfoldable(int64_t number);

// Fills each $NAME of a skeleton, and indents the lines that it brings in.
// Comments that fill a line are left out.
std::string Expand(absl::string_view skeleton,
                   const std::map<std::string, std::string>& fields);

class Code {
 public:
  template <typename... Parts>
  void Line(const Parts&... parts) {
    absl::StrAppend(&text_, margin_, parts..., "\n");
  }
  // Adds `header` { `body` }. What the body names is forgotten afterwards.
  void Block(const std::string& header, absl::FunctionRef<void()> body);
  // Adds a definition ahead of main(), once.
  void Define(const std::string& definition);
  // Defines what `expression` calls from common/functions.glsl, and returns it.
  std::string Import(std::string expression);

  const std::string& text() const { return text_; }
  const std::string& definitions() const { return definitions_; }

  std::string FreshName(absl::string_view prefix);
  // Declares a new variable that starts as `expression`, and gives its name.
  std::string Declare(ir::Type type, absl::string_view prefix,
                      const std::string& expression);
  // Names the value of `expression`, unless it has a name in scope already.
  std::string Let(absl::string_view type, const std::string& expression);

  void NameVariable(int variable, std::string name);
  std::string Int(const Index& index);
  std::string Test(const ir::Condition& condition);
  // Whether some index did not fit in a GLSL int.
  bool overflowed() const { return overflowed_; }

 private:
  std::string AtomText(const Atom& atom);

  std::string text_;
  std::string margin_;
  std::string definitions_;
  // For each open scope, the name of each expression.
  std::vector<absl::flat_hash_map<std::string, std::string>> names_{1};
  std::vector<std::string> variables_;  // The name of each index variable.
  int count_ = 0;
  bool overflowed_ = false;
};

}  // namespace glinfer::shaders

#endif  // GLINFER_SHADERS_CODE_H_
