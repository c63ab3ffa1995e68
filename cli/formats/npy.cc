#include "cli/formats/npy.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxRank = 32;  // NumPy's own.

template <typename T>
double Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

double LoadHalf(const char* bytes) {
  return HalfToFloat(Load<uint16_t>(bytes));
}
double LoadBool(const char* bytes) { return *bytes != 0; }

struct ElementType {
  absl::string_view name;
  absl::string_view code;       // A kind, and the size in bytes.
  double (*load)(const char*);  // From little-endian bytes.
};

constexpr ElementType kElementTypes[] = {
    {"bool", "b1", LoadBool},       {"float16", "f2", LoadHalf},
    {"float32", "f4", Load<float>}, {"float64", "f8", Load<double>},
    {"int8", "i1", Load<int8_t>},   {"uint8", "u1", Load<uint8_t>},
    {"int16", "i2", Load<int16_t>}, {"uint16", "u2", Load<uint16_t>},
    {"int32", "i4", Load<int32_t>}, {"uint32", "u4", Load<uint32_t>},
    {"int64", "i8", Load<int64_t>}, {"uint64", "u8", Load<uint64_t>},
    {"complex64", "c8", nullptr},
};

absl::Status Damaged() {
  return absl::InvalidArgumentError("the .npy header is damaged or cut off");
}

// The header is a Python literal such as
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
// Returns what follows `key` and its colon.
absl::string_view After(absl::string_view header, absl::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == header.npos) return "";
  return absl::StripLeadingAsciiWhitespace(header.substr(colon + 1));
}

absl::StatusOr<Shape> ParseShape(absl::string_view text) {
  const size_t end = text.find(')');
  if (end == text.npos || text[0] != '(') return Damaged();
  Shape shape;
  for (absl::string_view size :
       absl::StrSplit(text.substr(1, end - 1), ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &shape.emplace_back()) || shape.back() < 0 ||
        shape.size() > kMaxRank) {
      return Damaged();
    }
  }
  return shape;
}

// Where row-major element `i` lies in a column-major array.
int64_t ColumnMajor(int64_t i, const Shape& shape) {
  int64_t position = 0;
  for (auto size = shape.rbegin(); size != shape.rend(); ++size) {
    position = position * *size + i % *size;
    i /= *size;
  }
  return position;
}

}  // namespace

absl::StatusOr<Array> DecodeNpy(absl::string_view file) {
  if (!absl::ConsumePrefix(&file, kMagic)) {
    return absl::InvalidArgumentError("not a .npy file");
  }
  // Two bytes of version, and the header's length.
  if (file.size() < 6) return Damaged();
  const bool version_one = file[0] == 1;
  const size_t length =
      version_one ? Load<uint16_t>(&file[2]) : Load<uint32_t>(&file[2]);
  file.remove_prefix(version_one ? 4 : 6);
  if (length > file.size()) return Damaged();
  const absl::string_view header = file.substr(0, length);
  const absl::string_view data = file.substr(length);

  Array array;
  ASSIGN_OR_RETURN(array.shape, ParseShape(After(header, "shape")));
  const absl::string_view order = After(header, "fortran_order");
  const bool fortran = absl::StartsWith(order, "True");
  // A quote, the byte order, a code and a quote.
  const absl::string_view descr = After(header, "descr").substr(0, 5);
  if (order.empty() || descr.size() < 5) return Damaged();
  const ElementType* type = std::find_if(
      std::begin(kElementTypes), std::end(kElementTypes),
      [&](const ElementType& t) { return t.code == descr.substr(2, 2); });
  if (type == std::end(kElementTypes) || type->load == nullptr ||
      descr[4] != descr[0]) {
    return absl::InvalidArgumentError(
        "the array must hold bools, integers or floats");
  }

  const size_t size = type->code[1] - '0';
  const uint64_t count = Elements(array.shape);
  if (count > data.size() / size) {
    return absl::InvalidArgumentError(
        absl::StrCat("the file is cut off: ", data.size(),
                     " bytes cannot hold ", type->name, ToString(array.shape)));
  }
  array.is_float = type->code[0] == 'f';
  array.values.resize(count);
  for (uint64_t i = 0; i < count; ++i) {
    char element[8];
    std::memcpy(element,
                &data[size * (fortran ? ColumnMajor(i, array.shape) : i)],
                size);
    if (descr[1] == '>') std::reverse(element, element + size);
    array.values[i] = type->load(element);
  }
  return array;
}

std::string EncodeNpy(absl::string_view type, const Shape& shape,
                      absl::string_view data) {
  std::string header = "{'descr': '<";
  for (const ElementType& t : kElementTypes) {
    if (t.name == type) absl::StrAppend(&header, t.code);
  }
  header += "', 'fortran_order': False, 'shape': (";
  for (const int size : shape) absl::StrAppend(&header, size, ", ");
  header += ")}";
  // The data begins at a multiple of 64 bytes.
  constexpr size_t kPrefix = kMagic.size() + 4;
  header.resize(RoundUp<size_t>(kPrefix + header.size() + 1, 64) - kPrefix,
                ' ');
  header.back() = '\n';
  const char prefix[] = {1, 0, static_cast<char>(header.size() & 255),
                         static_cast<char>(header.size() >> 8)};
  return absl::StrCat(kMagic, absl::string_view(prefix, 4), header, data);
}

}  // namespace glinfer::cli
