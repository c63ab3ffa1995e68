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

const char* TypeName(ir::Type type) {
  if (type.is_integer) return type.is_vector ? "ivec4" : "int";
  return type.is_vector ? "vec4" : "float";
}

// Parsers do not all round decimals correctly, so only short ones are used.
std::string LiteralText(double value, bool is_integer) {
  std::string text;
  if (is_integer) {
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

// A grid has one layer, but the driver does not know that.
std::string Unfoldable(int64_t number) {
  return absl::StrCat(number, " + int(gl_WorkGroupID.z)");
}

std::string Expand(absl::string_view skeleton,
                   const std::map<std::string, std::string>& fields) {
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
                      Indent(fields.at(name), margin));
      line.remove_prefix(end);
    }
    absl::StrAppend(&filled, line);
    if (filled != margin) absl::StrAppend(&text, filled, "\n");
  }
  return text;
}

void Code::Block(const std::string& header, absl::FunctionRef<void()> body) {
  Line(header, " {");
  margin_ += "  ";
  names_.emplace_back();
  body();
  names_.pop_back();
  margin_.resize(margin_.size() - 2);
  Line("}");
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

std::string Code::Declare(ir::Type type, absl::string_view prefix,
                          const std::string& expression) {
  std::string name = FreshName(prefix);
  Line(type.is_half ? "mediump " : "", TypeName(type), " ", name, " = ",
       expression, ";");
  return name;
}

std::string Code::Let(absl::string_view type, const std::string& expression) {
  if (std::all_of(expression.begin(), expression.end(), absl::ascii_isalnum))
    return expression;
  for (const auto& scope : names_) {
    const auto found = scope.find(expression);
    if (found != scope.end()) return found->second;
  }
  std::string name = FreshName(type == "int" ? "i" : "v");
  Line(type, " ", name, " = ", expression, ";");
  return names_.back()[expression] = name;
}

void Code::NameVariable(int variable, std::string name) {
  variables_.resize(std::max<size_t>(variables_.size(), variable + 1));
  variables_[variable] = std::move(name);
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

std::string Code::Test(const ir::Condition& condition) {
  std::string text;
  for (const auto& [index, size] : condition) {
    if (index.hi() < 0 || index.lo() >= size) return "false";
    absl::StrAppend(&text, text.empty() ? "" : " && ", "uint(", Int(index),
                    ") < ", size, "u");
  }
  return text.empty() ? "true" : text;
}

}  // namespace glinfer::shaders
