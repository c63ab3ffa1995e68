#include "runtime/state_table.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace glinfer {
namespace {

// One element, in little-endian order. Only integers have a zero point.
std::string ZeroPointBytes(const TensorInfo& info) {
  if (info.scale == 0 || info.zero_point == 0) return "";
  const int64_t zero = info.zero_point;
  return {reinterpret_cast<const char*>(&zero),
          static_cast<size_t>(ops::TypeBits(info.type) / 8)};
}

std::string Describe(const TensorInfo& info) {
  std::string text =
      absl::StrCat(ops::TypeName(info.type), ToString(info.shape));
  if (info.scale == 0) return text;
  return absl::StrCat(text, " with scale ", info.scale, " and zero point ",
                      info.zero_point);
}

}  // namespace

const StateTable::Entry& StateTable::Add(Device& device, const TensorInfo& info,
                                         std::string initial) {
  const std::lock_guard<std::mutex> lock(mutex_);
  Entry& entry = entries_[info.name];
  if (entry.state != nullptr) return entry;
  if (initial.empty()) initial = ZeroPointBytes(info);
  entry = {info, std::make_shared<State>(device, Quote(info.name), info.bytes,
                                         std::move(initial))};
  return entry;
}

const StateTable::Entry* StateTable::Find(absl::string_view name) const {
  const std::lock_guard<std::mutex> lock(mutex_);
  const auto found = entries_.find(std::string(name));
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<const StateTable::Entry*> StateTable::entries() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  std::vector<const Entry*> all;
  all.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) all.push_back(&entry);
  return all;
}

absl::Status CheckFits(absl::string_view kind, const TensorInfo& tensor,
                       const TensorInfo& state) {
  if (tensor.type == state.type && tensor.shape == state.shape &&
      tensor.scale == state.scale &&
      (tensor.scale == 0 || tensor.zero_point == state.zero_point)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      kind, " ", Quote(tensor.name), " is ", Describe(tensor),
      ", but the state ", Quote(state.name), " is ", Describe(state)));
}

std::string Quote(absl::string_view text) {
  return absl::StrCat("\"", absl::Utf8SafeCHexEscape(text), "\"");
}

}  // namespace glinfer
