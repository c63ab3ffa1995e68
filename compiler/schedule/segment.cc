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

// Whether a stage from `first` on writes only a part of what `read` reads.
bool ReadsNewPart(const StagedGraph& staged, int first, const Read& read) {
  const std::vector<int>& writers = staged.writers[read.tensor];
  return !writers.empty() && writers.back() >= first &&
         staged.stages[writers.back()].root != read.node;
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

// Gives each slot its kind and its unit. False if the device has too few.
bool AssignUnits(const StagedGraph& staged, std::vector<Slot>& slots) {
  const DeviceInfo& device = staged.device;
  std::map<SlotKind, int> used;
  for (Slot& slot : slots) {
    const Tensor& first = staged.tensors[slot.tensors.front()];
    const Tensor& last = staged.tensors[slot.tensors.back()];
    if (first.storage.memory != Memory::kBuffer) {
      slot.kind = slot.writes ? SlotKind::kImage : SlotKind::kSampler;
    } else if (last.offset + last.bytes() - first.offset >
               device.max_block_bytes) {
      return false;
    }
    slot.unit = used[slot.kind]++;
  }
  const int blocks = used[SlotKind::kBlock];
  const int images = used[SlotKind::kImage];
  return blocks <= device.max_storage_blocks &&
         blocks + images <= device.max_blocks_and_images &&
         images <= device.max_images &&
         used[SlotKind::kSampler] <= device.max_samplers;
}

// Adds stages to a segment, from its first to its last.
class SegmentMaker {
 public:
  SegmentMaker(const StagedGraph& staged, int first, int last, bool copies)
      : staged_(staged), first_(first), last_(last), copies_(copies) {
    segment_.staged = &staged;
  }

  // False if the stage cannot share a kernel with those before it.
  bool Add(int index) {
    // Only a whole value can be handed on in shared memory. One that several
    // stages write in parts must wait for a later kernel.
    for (const Read& read : staged_.reads[index].reads) {
      if (ReadsNewPart(staged_, first_, read)) return false;
    }
    AddSources(index);
    AddMember(index);
    return !ReadsWhatItOverwrites();
  }

  Segment Finish() && {
    if (!constants_.tensors.empty())
      segment_.slots.push_back(std::move(constants_));
    return std::move(segment_);
  }

 private:
  int NextMember() const { return static_cast<int>(segment_.members.size()); }

  // Work groups cannot wait for each other, so that would be a race.
  bool ReadsWhatItOverwrites() const {
    for (const Slot& written : segment_.slots) {
      const int memory = staged_.tensors[written.tensors[0]].memory_of;
      if (!written.writes || memory < 0) continue;
      for (const Slot& slot : segment_.slots) {
        if (!slot.writes &&
            staged_.tensors[slot.tensors[0]].memory_of == memory)
          return true;
      }
    }
    return false;
  }

  // Gives a slot, and perhaps a copy, to what the stage reads from memory.
  void AddSources(int index) {
    for (const int tensor : staged_.stages[index].constants) {
      constants_.tensors.push_back(tensor);
      has_slot_.insert(tensor);
    }
    for (const Read& read : staged_.reads[index].reads) {
      if (member_of_.count(read.tensor) > 0) continue;
      if (has_slot_.insert(read.tensor).second)
        segment_.slots.push_back({{read.tensor}});
      if (copies_ && IsRepeated(staged_, index, read)) {
        member_of_[read.tensor] = NextMember();
        segment_.members.push_back(CopyOf(staged_, read));
      }
    }
  }

  void AddMember(int index) {
    const Stage& stage = staged_.stages[index];
    const StageReads& reads = staged_.reads[index];
    const int self = NextMember();
    Segment::Member member{
        index, stage.root, {std::shared_ptr<void>(), &reads}};
    const int last_reader = staged_.last_reader[stage.tensor];
    member.writes_tensor = last_reader < 0 || last_reader > last_;
    segment_.hash =
        MixHash(segment_.hash, reads.hash + (member.writes_tensor ? 1 : 0));
    for (const Read& read : reads.reads) {
      const auto found = member_of_.find(read.tensor);
      member.sources.push_back(found == member_of_.end() ? -1 : found->second);
      segment_.hash = MixHash(segment_.hash, member.sources.back());
      if (found == member_of_.end()) continue;
      Segment::Member& source = segment_.members[found->second];
      if (source.last_reader != self) source.read_by_last_epilogue = false;
      source.read_by_last_epilogue |= !read.in_reduce;
      source.last_reader = self;
    }
    if (member.writes_tensor && has_slot_.insert(stage.tensor).second)
      segment_.slots.push_back({{stage.tensor}, /*writes=*/true});
    member_of_[stage.tensor] = self;
    segment_.members.push_back(std::move(member));
  }

  const StagedGraph& staged_;
  const int first_;
  const int last_;
  const bool copies_;
  Segment segment_;
  Slot constants_;                // All the stages' own constants share one.
  std::map<int, int> member_of_;  // For each tensor in shared memory.
  std::set<int> has_slot_;
};

}  // namespace

std::optional<Segment> MakeSegment(const StagedGraph& staged, int first,
                                   int last, bool copies) {
  SegmentMaker maker(staged, first, last, copies);
  for (int stage = first; stage <= last; ++stage) {
    if (!maker.Add(stage)) return std::nullopt;
  }
  Segment segment = std::move(maker).Finish();
  for (const Segment::Member& member : segment.members) {
    const bool is_sibling = member.last_reader < 0;
    if (is_sibling &&
        staged.graph[member.node].shape.size() != segment.shape().size())
      return std::nullopt;
  }
  const bool has_copy =
      static_cast<int>(segment.members.size()) > last - first + 1;
  if (copies != has_copy || !AssignUnits(staged, segment.slots))
    return std::nullopt;
  return segment;
}

}  // namespace glinfer::compiler
