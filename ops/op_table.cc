#include "ops/op_table.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ops/families.h"

namespace glinfer::ops {

OpDef::OpDef(int code, const char* name, int max_version, Lowering lower)
    : code(code), name(name), max_version(max_version), lower(lower) {}
OpDef::OpDef(const OpDef&) = default;
OpDef::~OpDef() = default;

OpDef& OpDef::Inputs(int least, int most) {
  min_inputs = least;
  max_inputs = std::max(least, most);
  return *this;
}

OpDef& OpDef::Outputs(int least, int most) {
  min_outputs = least;
  max_outputs = std::max(least, most);
  return *this;
}

OpDef& OpDef::Types(TypeSet set, int operand) {
  types = set;
  typed_input = operand;
  return *this;
}

OpDef& OpDef::With(int tag, std::initializer_list<Field> fields) {
  format = {OptionsFormat::kBuiltin, tag, fields};
  return *this;
}

OpDef& OpDef::WithCustom(OptionsFormat::Encoding encoding,
                         std::initializer_list<Field> fields) {
  format = {encoding, 0, fields};
  return *this;
}

OpDef& OpDef::Limits(std::string text) {
  limits = std::move(text);
  return *this;
}

OpDef& OpDef::DecodesWeights() {
  decodes_weights = true;
  return *this;
}

const std::vector<OpDef>& AllOps() {
  static const std::vector<OpDef> kOps = [] {
    std::vector<OpDef> ops;
    for (const auto family : kFamilies) {
      for (const OpDef& def : family()) ops.push_back(def);
    }
    return ops;
  }();
  return kOps;
}

const OpDef* FindOp(const Node& node) {
  for (const OpDef& def : AllOps()) {
    if (def.code == node.code &&
        (def.code != kCustomCode || def.name == node.custom_name)) {
      return &def;
    }
  }
  return nullptr;
}

std::optional<int> CalleeOf(const Node& node) {
  if (!node.options.ok() || node.options->List(kCalleeOption).empty()) {
    return std::nullopt;
  }
  return node.options->Int(kCalleeOption);
}

std::string OpName(const Node& node) {
  if (node.code == kCustomCode) return absl::CHexEscape(node.custom_name);
  const OpDef* def = FindOp(node);
  return def != nullptr ? def->name : absl::StrCat("builtin ", node.code);
}

std::string NodeName(const Subgraph& subgraph, int index) {
  return absl::StrCat("node ", index, " (", OpName(subgraph.nodes[index]), ")");
}

absl::StatusOr<Options> ReadHostOptions(const Node& node,
                                        const HostStruct& builtin_data,
                                        Bytes custom_data) {
  const OpDef* def = FindOp(node);
  // The struct of a version that we do not know may be laid out otherwise.
  if (def == nullptr || node.version > def->max_version) return Options();
  return node.code == kCustomCode
             ? ReadCustomOptions(def->format, custom_data)
             : ReadOptionsStruct(def->format, builtin_data);
}

}  // namespace glinfer::ops
