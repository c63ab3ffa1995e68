#include "runtime/ports.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace glinfer {

gl::TextureFormat FormatOf(DType element) {
  using Format = gl::TextureFormat;
  // In the order of DType. Only constants are int4, and they are in buffers.
  constexpr Format kFormats[] = {
      Format::kRgba32F, Format::kRgba16F, Format::kRgba32I, Format::kRgba16I,
      Format::kRgba8I,  Format::kRgba8UI, Format::kRgba8I,  Format::kRgba8UI};
  return kFormats[static_cast<int>(element)];
}

gl::TextureSpec SpecOf(const Tensor& tensor) {
  using Format = gl::TextureFormat;
  constexpr Format kNormalized[] = {Format::kR8, Format::kRg8, Format::kRgb8,
                                    Format::kRgba8};
  return {tensor.storage.normalized ? kNormalized[tensor.storage.channels - 1]
                                    : FormatOf(tensor.element),
          tensor.storage.width, tensor.height(), 1,
          tensor.storage.memory == Memory::kTexture
              ? gl::TextureKind::k2D
              : gl::TextureKind::kExternal};
}

Ports::Ports(Device& device, const Program& program)
    : device_(device),
      inputs_(static_cast<int>(program.graph.inputs.size())),
      ports_(inputs_ + program.graph.outputs.size()) {
  for (size_t i = 0; i < ports_.size(); ++i) {
    const Tensor& tensor = ports_[i].tensor = program.tensors[i];
    ports_[i].bytes =
        Elements(program.graph[tensor.node].shape) * HostBytes(tensor.element);
  }
}

std::string Ports::NameOf(int port) const {
  return absl::StrCat(port < inputs_ ? "input " : "output ",
                      ports_[port].tensor.port);
}

absl::Status Ports::Refuse(int port, absl::string_view why) const {
  return absl::InvalidArgumentError(absl::StrCat(NameOf(port), ": ", why));
}

bool Ports::has_bindings() const {
  return absl::c_any_of(ports_, [](const Port& port) { return port.bound; });
}

absl::Status Ports::CheckDisjoint() const {
  const auto is_buffer = [&](int port) {
    return ports_[port].tensor.storage.memory == Memory::kBuffer;
  };
  for (int output = inputs_; output < size(); ++output) {
    const std::optional<gl::BufferRange>& a = ports_[output].bound;
    for (int other = 0; a && other < output; ++other) {
      const std::optional<gl::BufferRange>& b = ports_[other].bound;
      if (!b || a->id != b->id || is_buffer(other) != is_buffer(output))
        continue;
      if (is_buffer(output) && (a->offset >= b->offset + b->bytes ||
                                b->offset >= a->offset + a->bytes))
        continue;
      return absl::InvalidArgumentError(
          absl::StrCat(NameOf(other), " and ", NameOf(output), " overlap in ",
                       is_buffer(output) ? "buffer " : "texture ", a->id,
                       "; an output needs memory of its own"));
    }
  }
  return absl::OkStatus();
}

absl::Status Ports::Bind(int port, uint32_t id, int64_t offset) {
  const Tensor& tensor = ports_[port].tensor;
  const int alignment = device_.info().buffer_alignment;
  absl::Status status;
  if (id == 0) {
    ports_[port].bound.reset();
    return status;
  }
  if (tensor.storage.memory != Memory::kBuffer) {
    const auto texture =
        gl::GlTexture::Borrow(device_.context(), id, SpecOf(tensor));
    status = texture.status();
    if (status.ok() && port >= inputs_)
      status = texture->AsImage(gl::Access::kWrite).status();
  } else if (offset < 0 || offset > INT64_MAX / 2 || offset % alignment != 0) {
    return Refuse(port, absl::StrCat("wanted an offset that is a multiple of ",
                                     alignment, ", but was given ", offset));
  } else {
    status =
        gl::GlBuffer::Borrow(device_.context(), id, offset + tensor.bytes())
            .status();
  }
  if (!status.ok())
    return {status.code(), Refuse(port, status.message()).message()};
  ports_[port].bound = {
      id, offset,
      tensor.storage.memory == Memory::kBuffer ? tensor.bytes() : 0};
  return status;
}

absl::StatusOr<gl::BufferRange> Ports::Find(int port) {
  Port& own = ports_[port];
  if (own.bound) return *own.bound;
  if (own.tensor.storage.memory == Memory::kExternalTexture) {
    return Refuse(port, "wanted an external texture, but none is bound");
  }
  if (own.tensor.storage.memory == Memory::kTexture) {
    if (own.texture == nullptr) {
      ASSIGN_OR_RETURN(own.texture,
                       device_.pool().AcquireTexture(SpecOf(own.tensor)));
    }
    return gl::BufferRange{own.texture->id()};
  }
  RETURN_IF_ERROR(Lend(port).status());
  return own.input ? own.input->range() : own.output.value().range();
}

absl::StatusOr<uint8_t*> Ports::Lend(int port) {
  Port& own = ports_[port];
  if (own.tensor.storage.memory != Memory::kBuffer) {
    return Refuse(port, "a texture has no host memory to lend");
  }
  if (own.input) return own.input->memory();
  if (own.output) return own.output->memory();
  if (port < inputs_) {
    ASSIGN_OR_RETURN(own.input, InputChannel::Create(device_, own.bytes));
  } else {
    ASSIGN_OR_RETURN(own.output, OutputChannel::Create(device_, own.bytes));
  }
  return Lend(port);
}

absl::Status Ports::Upload(absl::Span<const void* const> from) {
  // GL would silently make a new object for an id that was deleted since.
  for (int i = 0; i < size(); ++i) {
    if (const auto bound = ports_[i].bound)
      RETURN_IF_ERROR(Bind(i, bound->id, bound->offset));
  }
  uploads_.clear();
  for (int i = 0; i < inputs_; ++i) {
    Port& port = ports_[i];
    const void* data = i < static_cast<int>(from.size()) ? from[i] : nullptr;
    if (port.bound || port.bytes == 0) continue;
    if (port.input) {
      uploads_.push_back(
          {&*port.input, data != nullptr ? data : port.input->memory()});
    } else if (port.texture != nullptr && data != nullptr) {
      RETURN_IF_ERROR(port.texture->Write(data, port.bytes));
    }
  }
  return InputChannel::Upload(device_, uploads_);
}

absl::Status Ports::Download(absl::Span<void* const> to) {
  downloads_.clear();
  for (int i = 0; inputs_ + i < size(); ++i) {
    Port& port = ports_[inputs_ + i];
    void* data = i < static_cast<int>(to.size()) ? to[i] : nullptr;
    if (port.bound || port.bytes == 0) continue;
    if (port.output) {
      downloads_.push_back(
          {&*port.output, data != nullptr ? data : port.output->memory()});
    } else if (port.texture != nullptr && data != nullptr) {
      RETURN_IF_ERROR(port.texture->Read(data, port.bytes));
    }
  }
  return OutputChannel::Download(device_, downloads_);
}

}  // namespace glinfer
