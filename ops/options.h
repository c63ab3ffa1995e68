// The options of a node. They reach us in three forms: a FlatBuffer table in a
// file, a C struct from an interpreter, and the bytes of a custom op. Each op
// lists its fields once, in its row of the op table, and that list drives the
// reading of all three.

#ifndef GLINFER_OPS_OPTIONS_H_
#define GLINFER_OPS_OPTIONS_H_

#include <cstdint>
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
    kBool,    // bool            bool
    kInt,     // int             int
    kFloat,   // float           float
    kEnum,    // byte            int
    kMode,    // byte            int, one higher: paddings and mirror modes
    kInts,    // [int]           int[8], then the count
    kFloats,  // [float]         the count, then a pointer
    kText,    // string          a pointer. It is skipped.
    kUnused,  // Anything that cannot change the result; not read from C.
  };

  const char* name;
  Kind kind;
  int slot = 0;        // The field's position in the file's table.
  double omitted = 0;  // Its value when the table or map leaves it out.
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
  // In the order of the C struct, whose offsets follow from the kinds. A field
  // belongs here only if every interpreter with today's delegate ABI has it.
  std::vector<Field> fields;
};

// Each field's numbers, by name, with enums numbered as in the file format.
class Options {
 public:
  void Set(absl::string_view name, std::vector<double> values) {
    fields_.emplace_back(name, std::move(values));
  }

  // A list is empty and a scalar is zero if the node came with no options.
  absl::Span<const double> List(absl::string_view name) const;
  std::vector<int> Ints(absl::string_view name) const;
  int Int(absl::string_view name) const;
  float Float(absl::string_view name) const;
  bool Bool(absl::string_view name) const { return Int(name) != 0; }

 private:
  // The names point into the op table.
  std::vector<std::pair<absl::string_view, std::vector<double>>> fields_;
};

// Refuses a table of another `tag`, or with a field that `format` lacks.
absl::StatusOr<Options> ReadOptionsTable(const OptionsFormat& format, int tag,
                                         const FlatTable& table);

// `data` is the interpreter's struct, or null.
absl::StatusOr<Options> ReadOptionsStruct(const OptionsFormat& format,
                                          const void* data);

absl::StatusOr<Options> ReadCustomOptions(const OptionsFormat& format,
                                          absl::Span<const uint8_t> bytes);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_OPTIONS_H_
