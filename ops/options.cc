#include "ops/options.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "flatbuffers/flexbuffers.h"
#include "ops/flat_table.h"

namespace glinfer::ops {
namespace {

constexpr int kStructListCapacity = 8;

// Reads the members of a C struct in order, each at its natural alignment.
// Members past `size` read as zero.
class StructCursor {
 public:
  StructCursor(const void* data, size_t size)
      : data_(static_cast<const uint8_t*>(data)), size_(size) {}

  template <typename T>
  T Next() {
    offset_ = (offset_ + alignof(T) - 1) / alignof(T) * alignof(T);
    T value{};
    if (offset_ + sizeof(T) <= size_) {
      std::memcpy(&value, data_ + offset_, sizeof(T));
    }
    offset_ += sizeof(T);
    return value;
  }

  // From here on, reads stop at `size`.
  void Limit(size_t size) { size_ = size; }

 private:
  const uint8_t* data_;
  size_t size_;
  size_t offset_ = 0;
};

std::vector<double> One(double value) { return {value}; }

template <typename T>
std::vector<double> Many(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

std::vector<double> ReadLongs(StructCursor& cursor, int count) {
  std::vector<double> values(count);
  for (double& value : values) {
    value = static_cast<double>(cursor.Next<int64_t>());
  }
  return values;
}

std::vector<double> ReadMember(Field::Kind kind, StructCursor& cursor) {
  switch (kind) {
    case Field::kBool:
      return One(cursor.Next<uint8_t>() != 0 ? 1 : 0);
    case Field::kInt:
    case Field::kEnum:
      return One(cursor.Next<int32_t>());
    case Field::kMode:
      return One(cursor.Next<int32_t>() - 1.0);
    case Field::kFloat:
      return One(cursor.Next<float>());
    case Field::kInts: {
      std::vector<double> values(kStructListCapacity);
      for (double& value : values) value = cursor.Next<int32_t>();
      values.resize(std::clamp(cursor.Next<int32_t>(), 0, kStructListCapacity));
      return values;
    }
    case Field::kLong:
      return ReadLongs(cursor, 1);
    case Field::kLongs: {
      std::vector<double> values = ReadLongs(cursor, kStructListCapacity);
      values.resize(std::clamp(cursor.Next<int32_t>(), 0, kStructListCapacity));
      return values;
    }
    case Field::kAxisLongs:
      return ReadLongs(cursor, kStructListCapacity);
    case Field::kEdgeLongs:
      return ReadLongs(cursor, 2 * kStructListCapacity);
    case Field::kFloats: {
      const int count = cursor.Next<int32_t>();
      const auto* values = cursor.Next<const float*>();
      return {values, values + count};
    }
    case Field::kBytes: {
      const auto* bytes = cursor.Next<const uint8_t*>();
      return {bytes, bytes + cursor.Next<int32_t>()};
    }
    case Field::kText:
      cursor.Next<const char*>();
      break;
    case Field::kUnused:
      break;
  }
  return {};
}

Options ReadMembers(const OptionsFormat& format, StructCursor cursor) {
  Options options;
  for (const Field& field : format.fields) {
    options.Set(field.name, ReadMember(field.kind, cursor));
  }
  return options;
}

std::vector<double> ReadField(const Field& field, const FlatTable& table) {
  const int slot = field.slot;
  // A list that is left out reads as an empty one.
  const auto scalar = [&](auto value) {
    return One(table.Has(slot) ? static_cast<double>(value) : field.omitted);
  };
  switch (field.kind) {
    case Field::kBool:
    case Field::kEnum:
    case Field::kMode:
      return scalar(table.Scalar<uint8_t>(slot));
    case Field::kInt:
      return scalar(table.Scalar<int32_t>(slot));
    case Field::kFloat:
      return scalar(table.Scalar<float>(slot));
    case Field::kLong:
      return scalar(table.Scalar<int64_t>(slot));
    case Field::kLongs:
    case Field::kAxisLongs:
    case Field::kEdgeLongs:
      return Many(table.Vector<int64_t>(slot));
    case Field::kInts:
      return Many(table.Vector<int32_t>(slot));
    case Field::kFloats:
      return Many(table.Vector<float>(slot));
    case Field::kBytes:
      return Many(table.Vector<uint8_t>(slot));
    case Field::kText:
    case Field::kUnused:
      break;
  }
  return {};
}

absl::StatusOr<Options> ReadFlexMap(const OptionsFormat& format,
                                    absl::Span<const uint8_t> bytes) {
  Options options;
  for (const Field& field : format.fields) {
    ASSIGN_OR_RETURN(const FlexEntry entry, ReadFlexEntry(bytes, field.name));
    options.Set(field.name, field.kind == Field::kInts
                                ? entry.list
                                : One(entry.number.value_or(field.omitted)));
  }
  return options;
}

// A FlatBuffer keeps the size of a vector just before it.
bool IsVectorIn(absl::Span<const uint8_t> model, const uint8_t* start,
                int32_t size) {
  const uintptr_t at = reinterpret_cast<uintptr_t>(start) -
                       reinterpret_cast<uintptr_t>(model.data());
  return at >= sizeof(size) && at <= model.size() &&
         static_cast<size_t>(size) <= model.size() - at &&
         std::memcmp(start - sizeof(size), &size, sizeof(size)) == 0;
}

int ToInt(double value) {
  using Limits = std::numeric_limits<int>;
  if (std::isnan(value)) return 0;
  return static_cast<int>(
      std::clamp<double>(value, Limits::min(), Limits::max()));
}

}  // namespace

bool Options::Has(absl::string_view name) const {
  return format_ == nullptr ||
         absl::c_any_of(format_->fields, [&](const Field& field) {
           return field.name == name && field.kind != Field::kUnused;
         });
}

absl::Span<const double> Options::List(absl::string_view name) const {
  if (!Has(name) && unknown_name_.empty()) unknown_name_ = std::string(name);
  for (const auto& [key, values] : fields_) {
    if (key == name) return values;
  }
  return {};
}

std::vector<int> Options::Ints(absl::string_view name) const {
  std::vector<int> values;
  for (const double value : List(name)) values.push_back(ToInt(value));
  return values;
}

int Options::Int(absl::string_view name) const {
  const absl::Span<const double> values = List(name);
  return values.empty() ? 0 : ToInt(values[0]);
}

float Options::Float(absl::string_view name) const {
  const absl::Span<const double> values = List(name);
  return values.empty() ? 0 : static_cast<float>(values[0]);
}

absl::StatusOr<Options> ReadOptionsTable(const OptionsFormat& format, int tag,
                                         const FlatTable& table) {
  Options options;
  if (tag == 0 || !table) return options;
  if (format.tag != 0 && tag != format.tag) {
    return absl::InvalidArgumentError("its options are those of another op");
  }
  for (int slot = 0; slot < table.slots(); ++slot) {
    const auto in_slot = [&](const Field& f) { return f.slot == slot; };
    if (table.Has(slot) && absl::c_none_of(format.fields, in_slot)) {
      return absl::UnimplementedError(
          absl::StrCat("it sets an unknown option (field ", slot, ")"));
    }
  }
  for (const Field& field : format.fields) {
    options.Set(field.name, ReadField(field, table));
  }
  return options;
}

absl::StatusOr<Options> ReadOptionsStruct(const OptionsFormat& format,
                                          const HostStruct& host) {
  Options options;
  if (host.data == nullptr) return options;
  StructCursor cursor(host.data, std::numeric_limits<size_t>::max());
  for (const Field& field : format.fields) {
    if (host.version >= field.since_version ||
        (host.tflite_2_14 && field.in_tflite_2_14)) {
      options.Set(field.name, ReadMember(field.kind, cursor));
      continue;
    }
    cursor.Limit(host.bytes_to_search);
    if (field.kind != Field::kBytes) {
      ReadMember(field.kind, cursor);  // Only steps over it.
      continue;
    }
    const auto* const start = cursor.Next<const uint8_t*>();
    const auto size = cursor.Next<int32_t>();
    if (start == nullptr || size <= 0) continue;
    if (!IsVectorIn(host.model, start, size)) {
      return absl::UnimplementedError(
          absl::StrCat("it seems to set ", field.name, ", which needs version ",
                       field.since_version, " of the op"));
    }
    options.Set(field.name, {start, start + size});
  }
  return options;
}

absl::StatusOr<FlexEntry> ReadFlexEntry(absl::Span<const uint8_t> bytes,
                                        const char* key) {
  // The copy is aligned, and ends with a zero for keys that lack their own.
  std::vector<uint8_t> copy(bytes.begin(), bytes.end());
  copy.push_back(0);
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(copy.data(), bytes.size(), &visited) ||
      !flexbuffers::GetRoot(copy.data(), bytes.size()).IsMap()) {
    return absl::InvalidArgumentError("its options are not a FlexBuffer map");
  }
  const flexbuffers::Reference value =
      flexbuffers::GetRoot(copy.data(), bytes.size()).AsMap()[key];
  if (value.IsNumeric() || value.IsBool()) return FlexEntry{value.AsDouble()};
  FlexEntry entry = {std::nullopt, value.AsString().str()};
  const auto append = [&](auto items) {
    for (size_t i = 0; i < items.size(); ++i) {
      entry.list.push_back(items[i].IsNumeric() ? items[i].AsDouble() : 0);
    }
  };
  if (value.IsTypedVector()) append(value.AsTypedVector());
  if (value.IsFixedTypedVector()) append(value.AsFixedTypedVector());
  if (value.IsUntypedVector()) append(value.AsVector());
  return entry;
}

absl::StatusOr<Options> ReadCustomOptions(const OptionsFormat& format,
                                          absl::Span<const uint8_t> bytes) {
  if (format.encoding == OptionsFormat::kFlexMap) {
    return ReadFlexMap(format, bytes);
  }
  return ReadMembers(format, {bytes.data(), bytes.size()});
}

}  // namespace glinfer::ops
