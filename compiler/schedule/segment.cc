#include "compiler/schedule/segment.h"

#include <algorithm>
#include <map>
#include <set>

namespace glinfer::compiler {
namespace {

bool IsRepeated(const StagedGraph& staged, int stage, const Read& read) {
  const double terms =
      static_cast<double>(
          Elements(staged.graph[staged.stages[stage].root].shape)) *
      static_cast<double>(Elements(staged.reads[stage].reduced));
  return read.in_reduce &&
         staged.tensors[read.tensor].role != Tensor::kConstant &&
         terms >=
             2.0 * static_cast<double>(Elements(staged.graph[read.node].shape));
}

bool Reads(const StageReads& stage, int tensor) {
  return std::any_of(stage.reads.begin(), stage.reads.end(),
                     [&](const Read& read) { return read.tensor == tensor; });
}

Segment::Member CopyOf(const StagedGraph& staged, const Read& original) {
  const Shape& shape = staged.graph[original.node].shape;
  Read read;
  read.node = original.node;
  read.tensor = original.tensor;
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    read.reach.emplace_back().factors = {{axis, 1}};
    if (shape[axis] == 1) continue;
    read.loops |= 1U << axis;
    read.contiguous_loop = read.contiguous_axis = axis;
  }
  auto reads = std::make_shared<StageReads>();
  reads->reads = {read};
  return {-1, read.node, reads, {-1}};
}

bool FitsSlots(const Segment& segment) {
  const StagedGraph& staged = *segment.staged;
  const DeviceInfo& device = staged.device;
  int blocks = 0;
  int images = 0;
  int samplers = 0;
  for (const Slot& slot : segment.slots) {
    const Tensor& first = staged.tensors[slot.tensors.front()];
    const Tensor& last = staged.tensors[slot.tensors.back()];
    if (first.storage.memory != Memory::kBuffer) {
      ++(slot.writes ? images : samplers);
    } else if (++blocks; last.offset + last.bytes() - first.offset >
                         device.max_block_bytes) {
      return false;
    }
  }
  return blocks <= device.max_storage_blocks &&
         blocks + images <= device.max_blocks_and_images &&
         images <= device.max_images && samplers <= device.max_samplers;
}

}  // namespace

std::optional<Segment> MakeSegment(const StagedGraph& staged, int first,
                                   int last, bool copies) {
  Segment segment;
  segment.staged = &staged;
  std::vector<Segment::Member>& members = segment.members;
  std::map<int, int> member_of;  // By tensor.
  std::set<int> bound;
  Slot constants;
  for (int index = first; index <= last; ++index) {
    const Stage& stage = staged.stages[index];
    const StageReads& reads = staged.reads[index];
    constants.tensors.insert(constants.tensors.end(), stage.constants.begin(),
                             stage.constants.end());
    bound.insert(stage.constants.begin(), stage.constants.end());
    for (const Read& read : reads.reads) {
      if (member_of.count(read.tensor) > 0) continue;
      if (bound.insert(read.tensor).second)
        segment.slots.push_back({{read.tensor}});
      if (copies && IsRepeated(staged, index, read)) {
        member_of[read.tensor] = static_cast<int>(members.size());
        members.push_back(CopyOf(staged, read));
      }
    }
    const int self = static_cast<int>(members.size());
    Segment::Member member{
        index, stage.root, {std::shared_ptr<void>(), &reads}};
    const bool is_whole = staged.tensors[stage.tensor].node == stage.root;
    const int last_reader = staged.last_reader[stage.tensor];
    // Only a whole value can be handed on, so the parts of one wait for a later
    // kernel.
    if (!is_whole && std::any_of(staged.reads.begin() + index,
                                 staged.reads.begin() + last + 1,
                                 [&](const StageReads& later) {
                                   return Reads(later, stage.tensor);
                                 })) {
      return std::nullopt;
    }
    member.writes_tensor = last_reader < 0 || last_reader > last;
    segment.hash =
        MixHash(segment.hash, reads.hash + (member.writes_tensor ? 1 : 0));
    for (const Read& read : reads.reads) {
      const auto found = member_of.find(read.tensor);
      member.sources.push_back(found == member_of.end() ? -1 : found->second);
      segment.hash = MixHash(segment.hash, member.sources.back());
      if (found == member_of.end()) continue;
      Segment::Member& source = members[found->second];
      source.read_by_last_epilogue =
          !read.in_reduce ||
          (source.last_reader == self && source.read_by_last_epilogue);
      source.last_reader = self;
    }
    if (member.writes_tensor && bound.insert(stage.tensor).second)
      segment.slots.push_back({{stage.tensor}, true});
    member_of[stage.tensor] = self;
    members.push_back(std::move(member));
  }
  if (!constants.tensors.empty()) segment.slots.push_back(std::move(constants));

  const bool share_a_grid =
      std::all_of(members.begin(), members.end(), [&](const auto& member) {
        return member.last_reader >= 0 ||
               staged.graph[member.node].shape.size() == segment.shape().size();
      });
  const bool has_copy = static_cast<int>(members.size()) > last - first + 1;
  if (!share_a_grid || copies != has_copy || !FitsSlots(segment))
    return std::nullopt;
  return segment;
}

}  // namespace glinfer::compiler
