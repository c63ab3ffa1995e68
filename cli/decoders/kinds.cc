#include "cli/decoders/kinds.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

constexpr char kNone[] = "none";

// The first kind of a whole model that matches wins. Of the others the best
// match does, and the earlier of two equal ones.
const std::vector<Kind>& AllKinds() {
  static const auto& all = *[] {
    auto* kinds = new std::vector<Kind>;
    for (const auto family :
         {BoxKinds, YoloKinds, PointKinds, MaskKinds, ImageKinds, ClassKinds}) {
      for (const Kind& kind : family()) kinds->push_back(kind);
    }
    return kinds;
  }();
  return all;
}

struct Choice {
  int output;
  const Kind* kind = nullptr;
  Match match = Match::kNo;
};

// The best kind for each output that has one.
std::vector<Choice> Choose(const Evidence& evidence) {
  const std::string& asked = evidence.options.kind;
  std::vector<Choice> choices;
  Match best = Match::kNo;
  for (size_t i = 0; i < evidence.outputs.size(); ++i) {
    if (evidence.outputs[i].values.empty()) continue;
    Choice choice = {int(i)};
    for (const Kind& kind : AllKinds()) {
      if (!asked.empty() && asked != kind.name) continue;
      const Match match = kind.match(evidence, i);
      if (match > choice.match) choice = {int(i), &kind, match};
      if (kind.scope == Kind::kWholeModel && match > Match::kIfAsked)
        return {choice};
    }
    if (choice.match <= (asked.empty() ? Match::kIfAsked : Match::kNo))
      continue;
    if (choice.kind->scope == Kind::kWholeModel) return {choice};
    choices.push_back(choice);
    best = std::max(best, choice.match);
  }
  // A kind that was asked for goes to the outputs that it suits best.
  std::vector<Choice> kept;
  std::set<const Kind*> seen;
  for (const Choice& choice : choices) {
    if (!asked.empty() && choice.match < best) continue;
    if (seen.insert(choice.kind).second ||
        choice.kind->scope == Kind::kEachOutput) {
      kept.push_back(choice);
    }
  }
  return kept;
}

const char* Ground(Match match) {
  switch (match) {
    case Match::kByMetadata:
      return "the model's metadata";
    case Match::kByLabels:
      return "its labels";
    case Match::kByValues:
      return "its shape and values";
    default:
      return "its shape";
  }
}

std::string Shapes(const Evidence& evidence) {
  return absl::StrJoin(evidence.outputs, ", ",
                       [](std::string* text, const Output& output) {
                         absl::StrAppend(text, ToString(output.shape));
                       });
}

}  // namespace

std::vector<std::string> KindNames() {
  std::vector<std::string> names;
  for (const Kind& kind : AllKinds()) names.emplace_back(kind.name);
  names.emplace_back(kNone);
  return names;
}

std::optional<Normalization> UsualInputRange(const Evidence& evidence) {
  const std::string& asked = evidence.options.kind;
  for (const Kind& kind : AllKinds()) {
    for (size_t i = 0; kind.input_range && i < evidence.outputs.size(); ++i) {
      if (asked == kind.name || kind.match(evidence, i) > Match::kIfAsked) {
        return kind.input_range;
      }
    }
  }
  return std::nullopt;
}

absl::StatusOr<Findings> Interpret(const Evidence& evidence) {
  const ViewOptions& options = evidence.options;
  const std::vector<Choice> choices = Choose(evidence);
  for (const Kind& kind : AllKinds()) {
    if (!choices.empty() || options.kind != kind.name) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("--kind=", kind.name, " needs ", kind.needs,
                     ", but the model gives ", Shapes(evidence)));
  }
  Findings findings;
  for (const auto& [output, kind, match] : choices) {
    findings.kinds[output] = kind->name;
    if (options.kind.empty()) {
      findings.notes.push_back(
          absl::StrCat("showing ", evidence.outputs[output].name,
                       " as --kind=", kind->name, ", from ", Ground(match)));
    }
    RETURN_IF_ERROR(kind->decode(evidence, output, findings));
  }
  if (options.kind == kNone) return findings;
  if (!options.labels.empty() && !findings.used_labels) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--labels: there are ", options.labels.size(),
        " labels, but no output scores that many classes; the model gives ",
        Shapes(evidence)));
  }
  if (choices.empty()) {
    findings.notes.emplace_back(
        "cannot tell what the outputs mean; name their kind with --kind (see "
        "run --help)");
  }
  return findings;
}

}  // namespace glinfer::cli
