#include "ops/flat_table.h"

#include <algorithm>
#include <limits>

namespace glinfer::ops {
namespace {

using flatbuffers::uoffset_t;
using flatbuffers::voffset_t;

// Offsets have 31 bits. What lies beyond is only reached by file position.
constexpr size_t kMaxFlatBytes = std::numeric_limits<int32_t>::max() - 1;
constexpr int kVtableHeader = 2;  // Entries before the first slot.

}  // namespace

FlatReader::FlatReader(absl::Span<const uint8_t> bytes)
    : bytes_(bytes.subspan(0, kMaxFlatBytes)),
      verifier_(bytes_.data(), bytes_.size(), /*max_depth=*/1,
                /*max_tables=*/std::numeric_limits<uoffset_t>::max()),
      budget_(8 * static_cast<int64_t>(bytes_.size()) + (1 << 20)) {}

FlatTable FlatReader::Root() { return {*this, Follow(bytes_.data())}; }

const uint8_t* FlatReader::Follow(const uint8_t* at) {
  const size_t offset =
      verifier_.VerifyOffset(static_cast<size_t>(at - bytes_.data()));
  return Check(offset != 0) ? at + offset : nullptr;
}

FlatTable::FlatTable(FlatReader& reader, const uint8_t* at) : reader_(&reader) {
  if (at != nullptr && reader.Charge(sizeof(FlatTable)) &&
      reader.Check(reader.verifier_.VerifyTableStart(at) &&
                   reader.verifier_.EndTable())) {
    table_ = reinterpret_cast<const flatbuffers::Table*>(at);
  }
}

int FlatTable::slots() const {
  if (table_ == nullptr) return 0;
  const size_t size = flatbuffers::ReadScalar<voffset_t>(table_->GetVTable());
  if (!reader_->Charge(size)) return 0;
  return std::max(0,
                  static_cast<int>(size / sizeof(voffset_t)) - kVtableHeader);
}

const uint8_t* FlatTable::Address(int slot, size_t size) const {
  if (table_ == nullptr) return nullptr;
  const uint8_t* at = table_->GetAddressOf(
      static_cast<voffset_t>((slot + kVtableHeader) * sizeof(voffset_t)));
  if (at == nullptr) return nullptr;
  return reader_->Check(reader_->verifier_.VerifyFromPointer(at, size))
             ? at
             : nullptr;
}

absl::Span<const uint8_t> FlatTable::Borrow(int slot,
                                            size_t element_size) const {
  const uint8_t* at = Address(slot, sizeof(uoffset_t));
  const uint8_t* vector = at != nullptr ? reader_->Follow(at) : nullptr;
  if (vector == nullptr ||
      !reader_->Check(
          reader_->verifier_.VerifyVectorOrString(vector, element_size))) {
    return {};
  }
  return {vector + sizeof(uoffset_t),
          flatbuffers::ReadScalar<uoffset_t>(vector) * element_size};
}

std::string FlatTable::String(int slot) const {
  const absl::Span<const uint8_t> bytes = Borrow(slot);
  if (bytes.empty() || !reader_->Charge(bytes.size())) return {};
  return {bytes.begin(), bytes.end()};
}

FlatTable FlatTable::Table(int slot) const {
  const uint8_t* at = Address(slot, sizeof(uoffset_t));
  if (at == nullptr) return {};
  return {*reader_, reader_->Follow(at)};
}

size_t FlatTable::Count(int slot) const {
  return Borrow(slot, sizeof(uoffset_t)).size() / sizeof(uoffset_t);
}

std::vector<FlatTable> FlatTable::Tables(int slot) const {
  const absl::Span<const uint8_t> offsets = Borrow(slot, sizeof(uoffset_t));
  std::vector<FlatTable> tables;
  for (size_t i = 0; i < offsets.size() && reader_->ok();
       i += sizeof(uoffset_t)) {
    tables.emplace_back(*reader_, reader_->Follow(&offsets[i]));
  }
  return tables;
}

}  // namespace glinfer::ops
