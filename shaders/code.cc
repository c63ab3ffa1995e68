#include "shaders/code.h"

#include <algorithm>
#include <cmath>

#include "absl/base/casts.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/function.h"

namespace glinfer::shaders {
namespace {

std::string Indent(absl::string_view lines, absl::string_view margin) {
  return absl::StrReplaceAll(absl::StripSuffix(lines, "\n"),
                             {{"\n", absl::StrCat("\n", margin)}});
}

// The id of the newest variable in `atom`, which is the innermost loop's.
int64_t Depth(const Atom& atom) {
  int64_t depth = atom.kind == Atom::kVariable ? atom.value : 0;
  for (const Index::Term& term : atom.operand.terms()) {
    depth = std::max(depth, Depth(*term.atom));
  }
  return depth;
}

}  // namespace

const char* RegisterType(DType type, bool is_vector) {
  if (type == DType::kInt32) return is_vector ? "ivec4" : "int";
  return is_vector ? "vec4" : "float";
}

std::string Vector(const Expr& x, DType type) {
  if (x.is_vector) return x.text;
  return absl::StrCat(RegisterType(type, true), "(", x.text, ")");
}

Expr Lane(const Expr& x, int lane) {
  return x.is_vector ? Expr{x.text + "." + "xyzw"[lane], false, x.is_computed}
                     : x;
}

std::string Literal(double value, DType type) {
  std::string text;
  if (type == DType::kInt32) {
    if (value == INT32_MIN) return "int(0x80000000u)";
    text = absl::StrCat(static_cast<int32_t>(value));
  } else if (value == 0 && std::signbit(value)) {
    // A compiler may merge the constants 0.0 and -0.0.
    return "uintBitsToFloat(0x80000000u + gl_WorkGroupID.z)";
  } else if (std::abs(value) < 1e6 && value * 2 == std::trunc(value * 2)) {
    text = absl::StrFormat("%.1f", value);
  } else {
    return absl::StrFormat("uintBitsToFloat(0x%xu)",
                           absl::bit_cast<uint32_t>(static_cast<float>(value)));
  }
  return text[0] == '-' ? absl::StrCat("(", text, ")") : text;
}

std::string Expand(absl::string_view skeleton,
                   const std::map<std::string, std::string>& slots) {
  std::string text;
  for (absl::string_view line : absl::StrSplit(skeleton, '\n')) {
    const absl::string_view margin =
        line.substr(0, line.find_first_not_of(' '));
    if (absl::StartsWith(line.substr(margin.size()), "//")) continue;
    std::string filled;
    for (size_t at = 0; (at = line.find('$')) != absl::string_view::npos;) {
      size_t end = at + 1;
      while (end < line.size() &&
             (absl::ascii_isupper(line[end]) || line[end] == '_')) {
        ++end;
      }
      const std::string name(line.substr(at + 1, end - at - 1));
      absl::StrAppend(&filled, line.substr(0, at),
                      Indent(slots.at(name), margin));
      line.remove_prefix(end);
    }
    absl::StrAppend(&filled, line);
    if (filled != margin) absl::StrAppend(&text, filled, "\n");
  }
  return text;
}

std::string Code::Capture(absl::FunctionRef<void()> body) {
  scopes_.emplace_back();
  body();
  std::string text = std::move(scopes_.back().text);
  scopes_.pop_back();
  return text;
}

void Code::Block(const std::string& header, absl::FunctionRef<void()> body) {
  if (header.empty()) return body();
  const std::string text = Capture(body);
  Line(header, " {\n  ", Indent(text, "  "), "\n}");
}

void Code::When(const std::string& test, absl::FunctionRef<void()> body) {
  if (test == "false") return;
  Block(test.empty() ? "" : absl::StrCat("if (", test, ")"), body);
}

void Code::Define(const std::string& definition) {
  if (!absl::StrContains(definitions_, definition)) {
    absl::StrAppend(&definitions_, definition, "\n");
  }
}

std::string Code::Import(std::string expression) {
  for (const std::string& definition : GlslDefinitions(expression))
    Define(definition);
  return expression;
}

std::string Code::FreshName(absl::string_view prefix) {
  return absl::StrCat(prefix, count_++);
}

std::string Code::Let(absl::string_view type, const std::string& expression) {
  if (std::all_of(expression.begin(), expression.end(),
                  [](char c) { return absl::ascii_isalnum(c) || c == '.'; })) {
    return expression;
  }
  for (const Scope& scope : scopes_) {
    const auto found = scope.names.find(expression);
    if (found != scope.names.end()) return found->second;
  }
  const bool is_half = relaxed_ && (type == "vec4" || type == "float");
  std::string name = FreshName(type == "int" ? "i" : "v");
  Line(is_half ? "mediump " : "", type, " ", name, " = ", expression, ";");
  scopes_.back().names[expression] = name;
  return name;
}

Expr Code::Let(DType type, const Expr& x) {
  return {Let(RegisterType(type, x.is_vector), x.text), x.is_vector,
          x.is_computed};
}

const Expr* Code::Recall(uint64_t key) const {
  for (const Scope& scope : scopes_) {
    const auto found = scope.values.find(key);
    if (found != scope.values.end()) return &found->second;
  }
  return nullptr;
}

void Code::Remember(uint64_t key, const Expr& x) {
  scopes_.back().values[key] = x;
}

Index Code::Variable(const std::string& name, int64_t lo, int64_t hi) {
  variables_.push_back(name);
  return Index::Variable(static_cast<int>(variables_.size()) - 1, lo, hi);
}

Index Code::Name(const Index& index) {
  if (index.is_constant()) return index;
  return Variable(Let("int", Int(index)), index.lo(), index.hi());
}

std::string Code::AtomText(const Atom& atom) {
  if (atom.kind == Atom::kVariable) return variables_[atom.value];
  const std::string x = Int(atom.operand);
  if (atom.kind != Atom::kClamp) {
    const char* sign = atom.kind == Atom::kDivide ? ") / " : ") % ";
    return Let("int", absl::StrCat("int(uint(", x, sign, atom.value, "u)"));
  }
  if (atom.operand.lo() >= atom.lo) {
    return Let("int", absl::StrCat("min(", x, ", ", atom.hi, ")"));
  }
  if (atom.operand.hi() <= atom.hi) {
    return Let("int", absl::StrCat("max(", x, ", ", atom.lo, ")"));
  }
  return Let("int",
             absl::StrCat("clamp(", x, ", ", atom.lo, ", ", atom.hi, ")"));
}

std::string Code::Int(const Index& index) {
  overflowed_ |= index.lo() < -INT32_MAX || index.hi() > INT32_MAX;
  if (index.is_constant()) return absl::StrCat(index.constant());
  // Outer terms come first, so that the driver can lift them out of loops. The
  // constant comes last, so that neighbouring loads share all the rest.
  std::vector<Index::Term> terms = index.terms();
  std::stable_sort(terms.begin(), terms.end(),
                   [](const auto& a, const auto& b) {
                     return Depth(*a.atom) < Depth(*b.atom);
                   });
  std::string sum;
  const auto add = [&](int64_t value) {
    if (!sum.empty()) sum += value < 0 ? " - " : " + ";
    if (sum.empty() && value < 0) sum = "-";
  };
  for (const auto& [factor, atom] : terms) {
    add(factor);
    sum += AtomText(*atom);
    if (std::abs(factor) != 1) absl::StrAppend(&sum, " * ", std::abs(factor));
  }
  sum = Let("int", sum);
  if (index.constant() == 0) return sum;
  add(index.constant());
  return absl::StrCat(sum, std::abs(index.constant()));
}

std::string Code::Inside(const Index& index, int64_t size) {
  if (index.Within(size)) return "";
  if (index.hi() < 0 || index.lo() >= size) return "false";
  return absl::StrCat("uint(", Int(index), ") < ", size, "u");
}

// A grid has one layer, but the compiler does not know that.
std::string Hidden(int64_t number, bool hides) {
  return absl::StrCat(number, hides ? " + int(gl_WorkGroupID.z)" : "");
}

std::string Both(const std::string& a, const std::string& b) {
  if (a == "false" || b.empty() || a == b) return a;
  if (b == "false" || a.empty()) return b;
  return absl::StrCat(a, " && ", b);
}

}  // namespace glinfer::shaders
