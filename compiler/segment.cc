#include "compiler/segment.h"

#include <algorithm>
#include <map>
#include <set>

namespace glinfer::compiler {
namespace {

bool IsRepeated(const Staged& program, int stage, const Read& read) {
  const double terms =
      static_cast<double>(
          Elements(program.graph[program.stages[stage].root].shape)) *
      static_cast<double>(Elements(program.reads[stage].reduced));
  return read.in_reduce &&
         program.tensors[read.tensor].role != Tensor::kConstant &&
         terms >= 2.0 * static_cast<double>(
                            Elements(program.graph[read.node].shape));
}

bool Reads(const StageReads& stage, int tensor) {
  return std::any_of(stage.reads.begin(), stage.reads.end(),
                     [&](const Read& read) { return read.tensor == tensor; });
}

Segment::Member CopyOf(const Staged& program, const Read& original) {
  const Shape& shape = program.graph[original.node].shape;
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

bool FitsBindings(const Segment& segment) {
  const Staged& program = *segment.program;
  const DeviceInfo& device = program.device;
  int blocks = 0;
  int images = 0;
  int samplers = 0;
  for (const Kernel::Binding& binding : segment.bindings) {
    const Tensor& first = program.tensors[binding.tensors.front()];
    const Tensor& last = program.tensors[binding.tensors.back()];
    if (first.storage.memory != Memory::kBuffer) {
      ++(binding.writes ? images : samplers);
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

std::optional<Segment> MakeSegment(const Staged& program, int first, int last,
                                   bool copies) {
  Segment segment;
  segment.program = &program;
  std::vector<Segment::Member>& members = segment.members;
  std::map<int, int> member_of;  // By tensor.
  std::set<int> bound;
  Kernel::Binding constants;
  for (int index = first; index <= last; ++index) {
    const Stage& stage = program.stages[index];
    const StageReads& reads = program.reads[index];
    constants.tensors.insert(constants.tensors.end(), stage.constants.begin(),
                             stage.constants.end());
    bound.insert(stage.constants.begin(), stage.constants.end());
    for (const Read& read : reads.reads) {
      if (member_of.count(read.tensor) > 0) continue;
      if (bound.insert(read.tensor).second)
        segment.bindings.push_back({{read.tensor}});
      if (copies && IsRepeated(program, index, read)) {
        member_of[read.tensor] = static_cast<int>(members.size());
        members.push_back(CopyOf(program, read));
      }
    }
    const int self = static_cast<int>(members.size());
    Segment::Member member{
        index, stage.root, {std::shared_ptr<void>(), &reads}};
    const bool is_whole = program.tensors[stage.tensor].node == stage.root;
    const int last_reader = program.last_reader[stage.tensor];
    // Only a whole value can be handed on, so the parts of one wait for a later
    // kernel.
    if (!is_whole && std::any_of(program.reads.begin() + index,
                                 program.reads.begin() + last + 1,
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
      segment.bindings.push_back({{stage.tensor}, true});
    member_of[stage.tensor] = self;
    members.push_back(std::move(member));
  }
  if (!constants.tensors.empty())
    segment.bindings.push_back(std::move(constants));

  const bool share_a_grid =
      std::all_of(members.begin(), members.end(), [&](const auto& member) {
        return member.last_reader >= 0 ||
               program.graph[member.node].shape.size() ==
                   segment.shape().size();
      });
  const bool has_copy = static_cast<int>(members.size()) > last - first + 1;
  if (!share_a_grid || copies != has_copy || !FitsBindings(segment))
    return std::nullopt;
  return segment;
}

}  // namespace glinfer::compiler
