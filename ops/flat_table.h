// Reads FlatBuffer tables by slot number, and verifies each field as it is
// read. With no generated code, a consumer may bring any FlatBuffers release.

#ifndef GLINFER_OPS_FLAT_TABLE_H_
#define GLINFER_OPS_FLAT_TABLE_H_

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "flatbuffers/flatbuffers.h"

namespace glinfer::ops {

class FlatTable;

// Remembers whether any read has failed. A failed read gives an empty value, so
// callers check once, at the end.
class FlatReader {
 public:
  explicit FlatReader(absl::Span<const uint8_t> bytes);

  FlatTable Root();
  bool ok() const { return ok_; }

 private:
  friend class FlatTable;

  bool Check(bool passed) { return ok_ = ok_ && passed; }
  // Tables may share their children, so a small file can describe a huge tree.
  // All that is copied out is charged to a budget that follows the file's size.
  bool Charge(size_t bytes) {
    return Check((budget_ -= static_cast<int64_t>(bytes)) >= 0);
  }
  // The target of the offset that is stored at `at`; null if it is outside.
  const uint8_t* Follow(const uint8_t* at);

  absl::Span<const uint8_t> bytes_;
  flatbuffers::Verifier verifier_;
  int64_t budget_;
  bool ok_ = true;
};

// A table, or nothing, in which case every field is absent.
class FlatTable {
 public:
  FlatTable() = default;
  FlatTable(FlatReader& reader, const uint8_t* at);

  explicit operator bool() const { return table_ != nullptr; }

  // The number of slots that the table could fill.
  int slots() const;
  bool Has(int slot) const { return Address(slot, 1) != nullptr; }

  template <typename T>
  T Scalar(int slot, T omitted = {}) const {
    const uint8_t* at = Address(slot, sizeof(T));
    if (at != nullptr) std::memcpy(&omitted, at, sizeof(T));
    return omitted;
  }

  template <typename T>
  std::vector<T> Vector(int slot) const {
    const absl::Span<const uint8_t> bytes = Borrow(slot, sizeof(T));
    if (bytes.empty() || !reader_->Charge(bytes.size())) return {};
    std::vector<T> values(bytes.size() / sizeof(T));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  // The bytes of a vector, in place.
  absl::Span<const uint8_t> Borrow(int slot, size_t element_size = 1) const;
  std::string String(int slot) const;
  FlatTable Table(int slot) const;
  // The length of a vector of tables, and the tables.
  size_t Count(int slot) const;
  std::vector<FlatTable> Tables(int slot) const;

 private:
  // Where the field's `size` bytes are; null if it is absent or damaged.
  const uint8_t* Address(int slot, size_t size) const;

  FlatReader* reader_ = nullptr;
  const flatbuffers::Table* table_ = nullptr;
};

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_FLAT_TABLE_H_
