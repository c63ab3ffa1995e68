#include "runtime/command_list.h"

#include <utility>

#include "common/status_macros.h"

namespace glinfer {
namespace {

using Format = gl::TextureFormat;

// The GPUs that need flushes are those of phones and boards, whose watchdogs
// end a long submission. This is a tenth of a second at 10 GFLOPS.
constexpr int64_t kSliceFlops = 1'000'000'000;

// The format of a texture that holds four such elements in a texel.
Format FormatOf(DType element) {
  // In the order of DType. Only constants are int4, and they are in buffers.
  constexpr Format kFormats[] = {
      Format::kRgba32F, Format::kRgba16F, Format::kRgba32I, Format::kRgba16I,
      Format::kRgba8I,  Format::kRgba8UI, Format::kRgba8I,  Format::kRgba8UI};
  return kFormats[static_cast<int>(element)];
}

}  // namespace

gl::TextureSpec SpecOf(const Tensor& tensor) {
  constexpr Format kNormalized[] = {Format::kR8, Format::kRg8, Format::kRgb8,
                                    Format::kRgba8};
  const Storage& storage = tensor.storage;
  const Format format = storage.normalized ? kNormalized[storage.channels - 1]
                                           : FormatOf(tensor.element);
  const gl::TextureKind kind = storage.memory == Memory::kTexture
                                   ? gl::TextureKind::k2D
                                   : gl::TextureKind::kExternal;
  return {format, storage.width, tensor.height(), 1, kind};
}

absl::StatusOr<CommandList> CommandList::Create(Device& device,
                                                SharedModule loaded) {
  CommandList list(device.context(), std::move(loaded));
  RETURN_IF_ERROR(list.AllocateActivations(device.pool()));
  for (const compiler::CompiledKernel& kernel : list.module().kernels) {
    gl::Dispatch& dispatch = list.dispatches_.emplace_back();
    dispatch.program = list.loaded_->programs[kernel.shader]->id();
    dispatch.groups = kernel.groups;
    dispatch.barrier = kernel.starts_wave;
    if (device.info().flush_interval != 0) {
      dispatch.slices = 1 + static_cast<int>(kernel.info.flops / kSliceFlops);
    }
    for (const Slot& slot : kernel.slots) list.AddSlot(slot);
    RETURN_IF_ERROR(gl::CheckLimits(device.info(), dispatch));
  }
  return list;
}

absl::Status CommandList::AllocateActivations(gl::Pool& pool) {
  const compiler::MemoryPlan& memory = module().memory;
  if (memory.arena_bytes > 0) {
    ASSIGN_OR_RETURN(arena_, pool.AcquireBuffer(memory.arena_bytes));
  }
  for (const auto& [element, width, height] : memory.textures) {
    ASSIGN_OR_RETURN(textures_.emplace_back(),
                     pool.AcquireTexture({FormatOf(element), width, height}));
  }
  return absl::OkStatus();
}

// An end has no object yet, but its size can be checked.
gl::BufferRange CommandList::Locate(const Slot& slot) const {
  const int index = slot.tensors[0];
  const Tensor& tensor = module().tensors[index];
  if (tensor.role == Tensor::kConstant) {
    const WeightStore::Place& place = loaded_->weights.at(index);
    return {place.buffer->id(), place.offset, WeightBytes(module(), slot)};
  }
  if (tensor.role != Tensor::kActivation) return {0, 0, tensor.bytes()};
  const int64_t place = module().memory.place[index];
  if (tensor.storage.memory != Memory::kBuffer) return {textures_[place]->id()};
  return {arena_->id(), place, tensor.bytes()};
}

void CommandList::AddSlot(const Slot& slot) {
  gl::Dispatch& dispatch = dispatches_.back();
  const Tensor& tensor = module().tensors[slot.tensors[0]];
  const gl::BufferRange range = Locate(slot);
  const auto add = [&](auto& units, auto contents) {
    if (tensor.role == Tensor::kInput || tensor.role == Tensor::kOutput) {
      end_slots_.push_back(
          {slot.tensors[0], dispatches_.size() - 1, slot.kind, units.size()});
    }
    units.push_back(contents);
  };
  if (slot.kind == SlotKind::kBlock) {
    add(dispatch.buffers, range);
  } else if (slot.kind == SlotKind::kImage) {
    add(dispatch.images, gl::ImageBinding{range.id, SpecOf(tensor).format});
  } else {
    add(dispatch.samplers, gl::SamplerBinding{range.id, SpecOf(tensor).kind});
  }
}

void CommandList::SetEnds(absl::Span<const gl::BufferRange> ends) {
  for (const auto& [end, index, kind, unit] : end_slots_) {
    gl::Dispatch& dispatch = dispatches_[index];
    switch (kind) {
      case SlotKind::kBlock:
        dispatch.buffers[unit] = ends[end];
        break;
      case SlotKind::kImage:
        dispatch.images[unit].id = ends[end].id;
        break;
      case SlotKind::kSampler:
        dispatch.samplers[unit].id = ends[end].id;
        break;
    }
  }
}

void CommandList::SetGuard(uint32_t counter) {
  if (!module().is_guarded) return;
  for (gl::Dispatch& dispatch : dispatches_) dispatch.counter = counter;
}

absl::Status CommandList::ZeroActivations() const {
  if (arena_ != nullptr) {
    const std::vector<char> zeros(arena_->bytes());
    RETURN_IF_ERROR(arena_->Write(zeros.data(), arena_->bytes()));
  }
  for (const auto& texture : textures_) {
    const std::vector<char> zeros(texture->spec().bytes());
    RETURN_IF_ERROR(texture->Write(zeros.data(), texture->spec().bytes()));
  }
  return absl::OkStatus();
}

}  // namespace glinfer
