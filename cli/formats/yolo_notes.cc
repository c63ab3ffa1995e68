#include "cli/formats/yolo_notes.h"

#include <yaml.h>

#include <cstdint>
#include <map>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

constexpr size_t kMaxDepth = 16;
constexpr size_t kMaxKeyBytes = 32;  // None that is longer is of use.

// The texts in a document, by the keys and list positions that lead to them.
using Path = std::vector<std::string>;
using Texts = std::map<Path, std::string>;

// A list or a map that is being read.
struct Level {
  bool is_map;
  int items = 0;  // In a map, keys count too.
};

// YAML takes in the other two forms.
absl::StatusOr<Texts> ParseYaml(absl::string_view text) {
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  const absl::Cleanup end_parser = [&] { yaml_parser_delete(&parser); };
  yaml_parser_set_input_string(
      &parser, reinterpret_cast<const uint8_t*>(text.data()), text.size());
  Texts texts;
  Path path;
  std::vector<Level> levels;
  for (yaml_event_t event;
       levels.size() < kMaxDepth && yaml_parser_parse(&parser, &event);) {
    const absl::Cleanup end_event = [&] { yaml_event_delete(&event); };
    const yaml_event_type_t type = event.type;
    if (type == YAML_STREAM_END_EVENT) return texts;
    if (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT) {
      levels.pop_back();
      path.pop_back();
      continue;
    }
    bool is_key = false;
    if (!levels.empty()) {
      Level& level = levels.back();
      is_key = level.is_map && level.items % 2 == 0;
      if (!level.is_map) path.back() = absl::StrCat(level.items);
      ++level.items;
    }
    if (type == YAML_SCALAR_EVENT && (is_key || levels.size() <= 2)) {
      const auto& scalar = event.data.scalar;
      (is_key ? path.back() : texts[path])
          .assign(scalar.value, scalar.value + scalar.length);
      if (is_key) path.back().resize(std::min(scalar.length, kMaxKeyBytes));
    } else if (type == YAML_MAPPING_START_EVENT ||
               type == YAML_SEQUENCE_START_EVENT) {
      levels.push_back({type == YAML_MAPPING_START_EVENT});
      path.emplace_back();
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat("not JSON or YAML: ",
                   parser.problem ? parser.problem : "nested too deeply"));
}

int Number(const std::string& text) {
  int number = 0;
  return absl::SimpleAtoi(text, &number) ? number : -1;
}

}  // namespace

absl::StatusOr<YoloNotes> ParseYoloNotes(absl::string_view text) {
  ASSIGN_OR_RETURN(Texts texts, ParseYaml(text));
  Labels::Names names;
  for (const auto& [path, name] : texts) {
    if (path.size() == 2 && path[0] == "names" && Number(path[1]) >= 0) {
      names.emplace(Number(path[1]), name);
    }
  }
  if (names.empty()) return absl::InvalidArgumentError("has no list of names");
  YoloNotes notes = {texts[{"task"}], Labels(names)};
  const int points = Number(texts[Path({std::string("kpt_shape"), "0"})]);
  const int size = Number(texts[Path({std::string("kpt_shape"), "1"})]);
  if (points > 0 && points <= UINT16_MAX && (size == 2 || size == 3)) {
    notes.points = points;
    notes.point_size = size;
  }
  return notes;
}

}  // namespace glinfer::cli
