#include "runtime/tuning/test_bed.h"

#include <utility>

#include "common/status_macros.h"

namespace glinfer {

absl::StatusOr<TestBed> TestBed::Create(
    Device& device, const compiler::Module& module, Kind kind,
    absl::Span<const gl::BufferRange> callers) {
  ASSIGN_OR_RETURN(auto guard, gl::GlCounter::Create(device.context()));
  TestBed bed(device, std::move(guard));
  for (size_t i = 0; i < module.end_bytes.size(); ++i) {
    // The tuner compares outputs, so there a write must not change an input.
    const int shared = module.tensors[i].memory_of;
    if (kind == kResident && shared >= 0 && shared != static_cast<int>(i)) {
      bed.places_.push_back(bed.places_[shared]);
      continue;
    }
    const bool is_given =
        i < callers.size() && module.tensors[i].role == Tensor::kInput;
    ASSIGN_OR_RETURN(bed.places_.emplace_back(),
                     bed.AddEnd(module.tensors[i], module.end_bytes[i], kind,
                                is_given ? callers[i] : gl::BufferRange()));
  }
  return bed;
}

absl::StatusOr<gl::BufferRange> TestBed::AddEnd(const Tensor& tensor,
                                                int64_t bytes, Kind kind,
                                                gl::BufferRange callers) {
  const bool is_input = tensor.role == Tensor::kInput;
  End& end = ends_.emplace_back(
      *device_, is_input ? gl::HostAccess::kWrite : gl::HostAccess::kRead, "");
  end.SetTensor(tensor, bytes);
  auto& texture = textures_.emplace_back();
  const bool keeps_contents = kind == kResident && callers.id != 0;
  if (tensor.storage.memory == Memory::kExternalTexture) return callers;
  if (tensor.storage.memory == Memory::kTexture) {
    if (keeps_contents) return callers;
    ASSIGN_OR_RETURN(texture, device_->pool().AcquireTexture(SpecOf(tensor)));
    return gl::BufferRange{texture->id()};
  }
  if (kind == kResident) RETURN_IF_ERROR(end.Hold());
  if (keeps_contents) {
    ASSIGN_OR_RETURN(const gl::GlBuffer original,
                     gl::GlBuffer::Borrow(device_->context(), callers.id));
    RETURN_IF_ERROR(original.CopyTo(*end.held, bytes, callers.offset, 0));
  }
  return end.Locate();
}

CommandList TestBed::Attach(CommandList commands) const {
  commands.SetEnds(places_);
  commands.SetGuard(guard_.id());
  return commands;
}

void TestBed::Attach(CommandTree& commands, size_t inputs) const {
  std::vector<gl::BufferRange> ends = places_;
  ends.erase(ends.begin() + static_cast<ptrdiff_t>(inputs),
             ends.begin() + commands.last_module().inputs);
  commands.SetEnds(ends);
  commands.SetGuard(guard_);
}

absl::StatusOr<CommandList> TestBed::Load(compiler::Module module) const {
  ASSIGN_OR_RETURN(SharedModule loaded,
                   glinfer::Load(*device_, std::move(module), Disk::kSkip));
  ASSIGN_OR_RETURN(CommandList commands,
                   CommandList::Create(*device_, std::move(loaded)));
  return Attach(std::move(commands));
}

absl::StatusOr<bool> TestBed::Run(const CommandList& commands,
                                  absl::Span<const void* const> inputs,
                                  absl::Span<void* const> outputs) {
  const std::vector<int64_t>& bytes = commands.module().end_bytes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (textures_[i] != nullptr) {
      RETURN_IF_ERROR(textures_[i]->Write(inputs[i], bytes[i]));
    } else if (ends_[i].crossed()) {
      RETURN_IF_ERROR(
          Channel::Upload(*device_, {{&ends_[i].channel(), inputs[i]}}));
    }
  }
  ASSIGN_OR_RETURN(const uint32_t before, guard_.Read());
  RETURN_IF_ERROR(commands.Submit());
  for (size_t i = inputs.size(); i < ends_.size(); ++i) {
    void* const to = outputs[i - inputs.size()];
    if (textures_[i] != nullptr) {
      RETURN_IF_ERROR(textures_[i]->Read(to, bytes[i]));
    } else if (ends_[i].crossed()) {
      RETURN_IF_ERROR(Channel::Download(*device_, {{&ends_[i].channel(), to}}));
    }
  }
  ASSIGN_OR_RETURN(const uint32_t after, guard_.Read());
  return after != before;
}

}  // namespace glinfer
