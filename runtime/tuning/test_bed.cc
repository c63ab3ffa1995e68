#include "runtime/tuning/test_bed.h"

#include <algorithm>
#include <utility>

#include "common/status_macros.h"

namespace glinfer {

absl::StatusOr<TestBed> TestBed::OnHost(
    Device& device, const compiler::Module& module,
    absl::Span<const gl::BufferRange> callers) {
  return Create(device, module, callers, /*on_host=*/true);
}

absl::StatusOr<TestBed> TestBed::OnGpu(
    Device& device, const compiler::Module& module,
    absl::Span<const gl::BufferRange> callers) {
  return Create(device, module, callers, /*on_host=*/false);
}

absl::StatusOr<TestBed> TestBed::Create(
    Device& device, const compiler::Module& module,
    absl::Span<const gl::BufferRange> callers, bool on_host) {
  ASSIGN_OR_RETURN(GuardFlag guard, GuardFlag::CreateOnGpu(device.context()));
  TestBed bed(device, std::move(guard));
  for (size_t i = 0; i < module.end_bytes.size(); ++i) {
    StandIn& end = bed.ends_.emplace_back();
    end.bytes = module.end_bytes[i];
    const bool is_given =
        static_cast<int>(i) < module.inputs && !callers.empty();
    ASSIGN_OR_RETURN(
        bed.places_.emplace_back(),
        bed.MakeEnd(module.tensors[i],
                    is_given ? callers[i] : gl::BufferRange(), on_host, end));
  }
  return bed;
}

absl::StatusOr<gl::BufferRange> TestBed::MakeEnd(const Tensor& tensor,
                                                 const gl::BufferRange& callers,
                                                 bool on_host, StandIn& end) {
  gl::Pool& pool = device_->pool();
  if (tensor.storage.memory == Memory::kExternalTexture) return callers;
  if (tensor.storage.memory == Memory::kTexture) {
    if (!on_host && callers.id != 0) return callers;
    ASSIGN_OR_RETURN(end.texture, pool.AcquireTexture(SpecOf(tensor)));
    return gl::BufferRange{end.texture->id()};
  }
  if (on_host) {
    end.channel.emplace(tensor.role == Tensor::kInput ? gl::HostAccess::kWrite
                                                      : gl::HostAccess::kRead);
    RETURN_IF_ERROR(end.channel->Resize(*device_, end.bytes));
    return end.channel->range();
  }
  ASSIGN_OR_RETURN(end.buffer, pool.AcquireBuffer(WholeVectors(end.bytes)));
  if (callers.id == 0) {
    const std::vector<char> zeros(end.bytes);
    RETURN_IF_ERROR(end.buffer->Write(zeros.data(), end.bytes));
  } else {
    ASSIGN_OR_RETURN(const gl::GlBuffer original,
                     gl::GlBuffer::Borrow(device_->context(), callers.id));
    RETURN_IF_ERROR(original.CopyTo(*end.buffer, end.bytes, callers.offset, 0));
  }
  return end.buffer->range();
}

CommandList TestBed::Attach(CommandList commands) const {
  commands.SetEnds(places_);
  commands.SetGuard(guard_.id());
  return commands;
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
  for (size_t i = 0; i < inputs.size(); ++i) {
    StandIn& end = ends_[i];
    if (end.channel) {
      RETURN_IF_ERROR(Channel::Upload(*device_, {{&*end.channel, inputs[i]}}));
    } else if (end.texture) {
      RETURN_IF_ERROR(end.texture->Write(inputs[i], end.bytes));
    }
  }
  RETURN_IF_ERROR(guard_.Lower());
  RETURN_IF_ERROR(commands.Submit());
  for (size_t i = 0; i < outputs.size(); ++i) {
    StandIn& end = ends_[inputs.size() + i];
    RETURN_IF_ERROR(
        end.channel ? Channel::Download(*device_, {{&*end.channel, outputs[i]}})
                    : end.texture->Read(outputs[i], end.bytes));
  }
  return guard_.IsRaised();
}

}  // namespace glinfer
