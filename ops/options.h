// The options of a node. They reach us in three forms: a FlatBuffer table in a
// file, a C struct from an interpreter, and the bytes of a custom op. Each op
// lists its fields once, in its row of the op table, and that list drives the
// reading of all three.

#ifndef GLINFER_OPS_OPTIONS_H_
#define GLINFER_OPS_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace glinfer::ops {

class FlatTable;

// Numbered as in the file format.
enum class Padding : uint8_t { kSame, kValid };
enum class Activation : uint8_t {
  kNone,
  kRelu,
  kReluN1To1,
  kRelu6,
  kTanh,
  kSignBit,
  kSigmoid,  // Only in C structs.
};

struct Field {
  enum Kind : uint8_t {
    // In the file:    In the C struct:
    kBool,       // bool            bool
    kInt,        // int             int
    kFloat,      // float           float
    kEnum,       // byte            int
    kMode,       // byte            int, one higher: paddings and mirror modes
    kInts,       // [int]           int[8], then the count
    kFloats,     // [float]         the count, then a pointer
    kText,       // string          a pointer. It is skipped.
    kBytes,      // [ubyte]         a pointer, then the count
    kLong,       // long            int64_t
    kLongs,      // [long]          int64_t[8], then the count
    kAxisLongs,  // [long]       int64_t[8], of which the rank are set
    kEdgeLongs,  // [long]       int64_t[16], likewise with two for each axis
    kUnused,     // Anything that cannot change the result; not read from C.
  };

  const char* name;
  Kind kind;
  int slot = 0;        // The field's position in the file's table.
  double omitted = 0;  // Its value when the table or map leaves it out.

  // The C struct of an older interpreter ends before its newer members. These
  // say when it must have one that TFLite 2.11, the oldest we support, lacks.
  int since_version = 0;  // Of the op.
  bool in_tflite_2_14 = false;

  constexpr Field Since(int version) const {
    return {name, kind, slot, omitted, version, false};
  }
  constexpr Field SinceTflite214(int version) const {
    return {name, kind, slot, omitted, version, true};
  }
};

// An interpreter's C struct of options, and what is known of its length.
struct HostStruct {
  const void* data = nullptr;
  int version = 1;           // Of the node, which the interpreter has accepted.
  bool tflite_2_14 = false;  // The interpreter is that release or a later one.
  // So many bytes can be read, but may be past the struct. They are searched
  // for a kBytes field that the version does not have. One that points to a
  // vector inside `model` is taken, and one that only may be there is refused.
  size_t bytes_to_search = 0;
  absl::Span<const uint8_t> model;
};

struct OptionsFormat {
  enum Encoding : uint8_t {
    kBuiltin,    // A table in files, a C struct in interpreters.
    kRawStruct,  // The bytes of a C struct, as a custom op's options.
    kFlexMap,    // A FlexBuffer map keyed by name, as a custom op's options.
  };
  // Tags of the file's second union of options start here.
  static constexpr int kSecondUnion = 256;

  Encoding encoding = kBuiltin;
  int tag = 0;  // Which member of the file's union the table is.
  // In the order of the C struct, whose offsets follow from the kinds.
  std::vector<Field> fields;
};

// Each field's numbers, by name, with enums numbered as in the file format.
class Options {
 public:
  void Set(absl::string_view name, std::vector<double> values) {
    fields_.emplace_back(name, std::move(values));
  }

  // Makes it an error to read a name that is not one of `format`'s fields, or
  // that is kUnused. The first such name is kept here.
  void CheckNames(const OptionsFormat& format) { format_ = &format; }
  const std::string& unknown_name() const { return unknown_name_; }

  // Whether the op has such a field, for code that serves several ops.
  bool Has(absl::string_view name) const;

  // A list is empty and a scalar is zero if the node came with no options.
  absl::Span<const double> List(absl::string_view name) const;
  std::vector<int> Ints(absl::string_view name) const;
  int Int(absl::string_view name) const;
  float Float(absl::string_view name) const;
  bool Bool(absl::string_view name) const { return Int(name) != 0; }

 private:
  // The names point into the op table.
  std::vector<std::pair<absl::string_view, std::vector<double>>> fields_;
  const OptionsFormat* format_ = nullptr;
  mutable std::string unknown_name_;
};

// Refuses a table of another `tag`, or with a field that `format` lacks.
absl::StatusOr<Options> ReadOptionsTable(const OptionsFormat& format, int tag,
                                         const FlatTable& table);

// Reads only the members that the interpreter must have.
absl::StatusOr<Options> ReadOptionsStruct(const OptionsFormat& format,
                                          const HostStruct& host);

// The number, the text or the list at `key` in a FlexBuffer map, such as a
// kBytes field.
struct FlexEntry {
  std::optional<double> number;
  std::string text;
  std::vector<double> list;
};
absl::StatusOr<FlexEntry> ReadFlexEntry(absl::Span<const uint8_t> bytes,
                                        const char* key);

absl::StatusOr<Options> ReadCustomOptions(const OptionsFormat& format,
                                          absl::Span<const uint8_t> bytes);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_OPTIONS_H_
