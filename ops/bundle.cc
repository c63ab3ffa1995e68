#include "ops/bundle.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/status_macros.h"
#include "ops/flat_table.h"
#include "ops/limits.h"

namespace glinfer::ops {
namespace {

struct Member {
  std::string name;
  Bytes bytes;
};
using Members = std::vector<Member>;

absl::Status Damaged(absl::string_view why) {
  return absl::InvalidArgumentError(
      absl::StrCat("the bundle is cut off or damaged: ", why));
}

absl::Status CheckCount(uint64_t files) {
  if (files <= kMaxBundledFiles) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the bundle lists ", files, " files; the limit is ", kMaxBundledFiles));
}

// As much of the stretch as lies inside `bytes`.
Bytes Stretch(Bytes bytes, uint64_t start, uint64_t size = UINT64_MAX) {
  if (start > bytes.size()) return {};
  return bytes.subspan(start, std::min<uint64_t>(size, bytes.size()));
}

absl::string_view Text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// A little-endian number of `size` bytes. Those past the end are zero.
uint64_t Number(Bytes bytes, uint64_t at, int size) {
  uint64_t value = 0;
  absl::c_copy(Stretch(bytes, at, size), reinterpret_cast<uint8_t*>(&value));
  return value;
}

bool HasMark(Bytes bytes, uint64_t at, absl::string_view mark) {
  return Text(Stretch(bytes, at, mark.size())) == mark;
}

bool IsModel(Bytes bytes) { return HasMark(bytes, 4, "TFL3"); }

// MediaPipe puts a few zeros first, to align the files.
bool IsZip(Bytes bytes) {
  return !IsModel(bytes) &&
         absl::StrContains(Text(Stretch(bytes, 0, 8)), "PK\3\4");
}

// ---- A .litertlm file is a header, and then a FlatBuffer that lists sections.

// The slots that we read in each of its tables.
// clang-format off
namespace root { enum { kSections = 1 }; }
namespace section { enum { kNotes, kStart, kEnd, kType }; }
namespace note { enum { kKey, kValueTag, kValue }; }
// clang-format on

std::string ModelType(const FlatTable& table) {
  constexpr int kTextTag = 9;
  for (const FlatTable& one : table.Tables(section::kNotes)) {
    if (one.String(note::kKey) == "model_type" &&
        one.Scalar<uint8_t>(note::kValueTag) == kTextTag) {
      return one.Table(note::kValue).String(0);
    }
  }
  return "model";
}

absl::StatusOr<Members> ReadLiteRtLm(Bytes file) {
  constexpr int kHeaderBytes = 32;
  constexpr int kModelSection = 3;
  const uint64_t list_end = Number(file, 24, 8);
  if (list_end <= kHeaderBytes || list_end > file.size()) {
    return Damaged("its list of sections lies outside it");
  }
  if (const uint64_t version = Number(file, 8, 4); version != 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("the bundle has format version ", version, ", not 1"));
  }
  FlatReader reader(Stretch(file, kHeaderBytes, list_end - kHeaderBytes));
  const FlatTable sections = reader.Root().Table(root::kSections);
  RETURN_IF_ERROR(CheckCount(sections.Count(0)));
  Members models;
  for (const FlatTable& table : sections.Tables(0)) {
    const auto start = table.Scalar<uint64_t>(section::kStart);
    const auto end = table.Scalar<uint64_t>(section::kEnd);
    if (start > end || end > file.size()) {
      return Damaged("a section lies past its end");
    }
    if (table.Scalar<uint8_t>(section::kType) != kModelSection) continue;
    models.push_back({ModelType(table), Stretch(file, start, end - start)});
  }
  if (!reader.ok()) return Damaged("its list of sections does not verify");
  return models;
}

// ---- A .task file is a zip archive whose files are not compressed, so that
// they can be used where they lie.

struct Directory {
  Bytes entries;
  uint64_t count = 0;
  Bytes archive;  // Where the entries' positions count from.
};

absl::StatusOr<Directory> FindDirectory(Bytes file) {
  constexpr size_t kLongestTail = 22 + 65535;
  // In a large archive, these many bytes of wider fields come before the tail.
  constexpr size_t kWideTail = 56 + 20;
  const size_t skipped = file.size() - std::min(file.size(), kLongestTail);
  const size_t found = Text(Stretch(file, skipped)).rfind("PK\5\6");
  if (found == absl::string_view::npos) return Damaged("it has no directory");
  uint64_t end = skipped + found;
  const bool wide = HasMark(file, end - kWideTail, "PK\6\6");
  if (wide) end -= kWideTail;
  const uint64_t count =
      wide ? Number(file, end + 32, 8) : Number(file, end + 10, 2);
  const uint64_t size =
      wide ? Number(file, end + 40, 8) : Number(file, end + 12, 4);
  const uint64_t start =
      wide ? Number(file, end + 48, 8) : Number(file, end + 16, 4);
  if (size > end || start > end - size) {
    return Damaged("its directory lies outside it");
  }
  return Directory{Stretch(file, end - size, size), count,
                   Stretch(file, end - size - start)};
}

// Takes the first entry off the directory.
absl::StatusOr<Member> TakeEntry(Directory& directory) {
  constexpr int kEntryBytes = 46;
  constexpr int kFileHeaderBytes = 30;
  const Bytes entry = directory.entries;
  if (!HasMark(entry, 0, "PK\1\2")) return Damaged("its directory ends early");
  const Bytes name = Stretch(entry, kEntryBytes, Number(entry, 28, 2));
  Bytes extras =
      Stretch(entry, kEntryBytes + name.size(), Number(entry, 30, 2));
  directory.entries = Stretch(
      entry, kEntryBytes + name.size() + extras.size() + Number(entry, 32, 2));

  // A number that is too large for its field is in the extra record of kind 1.
  while (!extras.empty() && Number(extras, 0, 2) != 1) {
    extras = Stretch(extras, 4 + Number(extras, 2, 2));
  }
  uint64_t next_wide = 4;
  const auto field = [&](int at) {
    const uint64_t narrow = Number(entry, at, 4);
    if (narrow != UINT32_MAX) return narrow;
    return Number(extras, std::exchange(next_wide, next_wide + 8), 8);
  };
  field(24);  // The size before compression.
  const uint64_t size = field(20);
  const Bytes header = Stretch(directory.archive, field(42));
  const Bytes bytes = Stretch(
      header, kFileHeaderBytes + Number(header, 26, 2) + Number(header, 28, 2),
      size);
  if (!HasMark(header, 0, "PK\3\4") || bytes.size() != size) {
    return Damaged("a file lies outside it");
  }
  const bool is_compressed = Number(entry, 10, 2) != 0;
  if (is_compressed && (absl::EndsWith(Text(name), ".tflite") ||
                        absl::StartsWith(Text(name), "TF_LITE"))) {
    return absl::InvalidArgumentError(
        "the bundle's models are compressed; unzip it, and open one of them");
  }
  return Member{std::string(Text(name)), is_compressed ? Bytes() : bytes};
}

// A task may hold those that it builds on, which hold only models.
absl::StatusOr<Members> ReadTask(Bytes file, bool is_inner) {
  ASSIGN_OR_RETURN(Directory directory, FindDirectory(file));
  RETURN_IF_ERROR(CheckCount(directory.count));
  Members models;
  for (uint64_t i = 0; i < directory.count; ++i) {
    ASSIGN_OR_RETURN(const Member member, TakeEntry(directory));
    if (IsModel(member.bytes)) models.push_back(member);
    if (is_inner || !IsZip(member.bytes)) continue;
    ASSIGN_OR_RETURN(const Members inner, ReadTask(member.bytes, true));
    for (const auto& [name, bytes] : inner) {
      models.push_back({absl::StrCat(member.name, "/", name), bytes});
    }
    RETURN_IF_ERROR(CheckCount(models.size()));
  }
  return models;
}

// Later models of one name get a number after it.
void NumberRepeats(Members& models) {
  std::map<std::string, int> seen;
  for (Member& model : models) {
    const int count = ++seen[model.name];
    if (count > 1) absl::StrAppend(&model.name, "#", count);
  }
}

std::string Quoted(absl::string_view text) {
  return absl::StrCat("\"", absl::Utf8SafeCHexEscape(text), "\"");
}

}  // namespace

absl::StatusOr<Bytes> FindModel(Bytes file, absl::string_view name) {
  const bool is_task = IsZip(file);
  if (!is_task && !HasMark(file, 0, "LITERTLM")) {
    if (name.empty()) return file;
    return absl::InvalidArgumentError(
        absl::StrCat("it is no bundle, so it has no member ", Quoted(name)));
  }
  ASSIGN_OR_RETURN(Members models,
                   is_task ? ReadTask(file, false) : ReadLiteRtLm(file));
  if (models.empty()) {
    return absl::InvalidArgumentError("the bundle holds no TFLite model");
  }
  NumberRepeats(models);
  std::vector<std::string> names;
  for (const Member& model : models) {
    if (name.empty() ? models.size() == 1 : model.name == name) {
      return model.bytes;
    }
    names.push_back(Quoted(model.name));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      name.empty() ? "the bundle holds several models"
                   : "the bundle has no member " + Quoted(name),
      "; set the option member to one of ", absl::StrJoin(names, ", ")));
}

}  // namespace glinfer::ops
