#include "delegate/log.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "delegate/system_log.h"
#include "ops/lower.h"

namespace glinfer {
namespace {

// With a last line for the rest, and one about the device, that makes ten.
constexpr size_t kMaxReasons = 8;
constexpr size_t kMaxListed = 5;

using Group = std::vector<RefusedNode>;

// Causes come first, and otherwise the order is that of the nodes.
std::vector<Group> GroupByReason(absl::Span<const RefusedNode> nodes) {
  std::vector<Group> groups;
  absl::flat_hash_map<absl::string_view, size_t> places;
  for (const RefusedNode& node : nodes) {
    const auto [place, is_new] =
        places.emplace(node.reason.message(), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(node);
  }
  absl::c_stable_partition(groups, [](const Group& group) {
    return !ops::IsConsequence(group.front().reason);
  });
  return groups;
}

template <typename T>
std::string ShortList(const std::vector<T>& items) {
  const size_t listed = std::min(items.size(), kMaxListed);
  std::string text = absl::StrJoin(items.begin(), items.begin() + listed, ", ");
  if (listed < items.size()) {
    absl::StrAppend(&text, " and ", items.size() - listed, " more");
  }
  return text;
}

std::string Describe(const Group& group) {
  return absl::StrCat(NameNodes(group, "stay"),
                      " on the CPU: ", group.front().reason.message());
}

}  // namespace

std::string NameNodes(absl::Span<const RefusedNode> nodes,
                      absl::string_view verb) {
  std::vector<std::string> ops;
  std::vector<int> ids;
  for (const RefusedNode& node : nodes) {
    if (!absl::c_linear_search(ops, node.op)) ops.push_back(node.op);
    ids.push_back(node.id);
  }
  return absl::StrCat(ShortList(ops), ids.size() == 1 ? " (node " : " (nodes ",
                      ShortList(ids), ") ", verb, ops.size() == 1 ? "s" : "");
}

absl::Status StrictError(absl::Span<const RefusedNode> nodes) {
  const Group cause = GroupByReason(nodes).front();
  const size_t others = nodes.size() - cause.size();
  return absl::UnimplementedError(absl::StrCat(
      NameNodes(cause, "need"), " the CPU: ", cause.front().reason.message(),
      "; strict=1 forbids that",
      others == 0 ? ""
                  : absl::StrCat(", here and at ", others, " more nodes")));
}

void Log::SetCallback(Callback callback) {
  const std::lock_guard lock(mutex_);
  callback_ = std::move(callback);
}

void Log::Say(absl::string_view line) {
  const std::lock_guard lock(mutex_);
  if (callback_) {
    callback_(line);
  } else if (!quiet_) {
    WriteToSystemLog(line);
  }
}

void Log::BeginSubgraph(const void* model) {
  const std::lock_guard lock(mutex_);
  if (model == nullptr || model == model_) return;
  // The first subgraph of a model may have had no constant to tell it by.
  if (std::exchange(model_, model) != nullptr) reasons_.clear();
}

void Log::Report(absl::Span<const RefusedNode> nodes) {
  const std::lock_guard lock(mutex_);
  for (const Group& group : GroupByReason(nodes)) {
    if (reasons_.size() > kMaxReasons) return;
    if (!reasons_.emplace(group.front().reason.message()).second) continue;
    Say(reasons_.size() <= kMaxReasons
            ? Describe(group)
            : "more nodes stay on the CPU for other reasons, which `glinfer "
              "inspect` lists");
  }
}

bool Log::has_refusals() const {
  const std::lock_guard lock(mutex_);
  return !reasons_.empty();
}

}  // namespace glinfer
