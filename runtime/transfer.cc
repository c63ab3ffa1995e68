#include "runtime/transfer.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "common/status_macros.h"
#include "gl/fence.h"
#include "runtime/parallel_copy.h"

namespace glinfer {
namespace {

// Kernels write a small output straight to host memory. A larger one goes to
// GPU memory first, since scattered stores cross a bus several times slower
// than a copy does.
constexpr int64_t kMaxDirectBytes = 64 << 10;

// Kernels read an input straight from host memory, and the GPU's cache serves
// their second reads. One too large for that is copied to GPU memory first.
constexpr int64_t kMaxDirectInputBytes = 12 << 20;

// A large tensor crosses in chunks, so that the host copies one while the next
// is on the bus. Each chunk's fence costs as much as half a megabyte does.
constexpr int64_t kMinChunkBytes = 5 << 18;
constexpr int kMaxChunks = 8;

int64_t WholeVectors(int64_t bytes) {
  return std::max<int64_t>(16, (bytes + 15) / 16 * 16);
}

int64_t ChunkBytes(int64_t bytes) {
  const int64_t chunks =
      std::clamp<int64_t>(bytes / kMinChunkBytes, 1, kMaxChunks);
  return (bytes / chunks / 256 + 1) * 256;
}

// A stretch of a mapping that the host copies once `fence` has signalled, or
// without one, once all work is done.
struct Chunk {
  uint8_t* to;
  const uint8_t* from;
  int64_t bytes;
  std::optional<gl::GlFence> fence;
};

}  // namespace

uint8_t* Channel::memory() {
  if (mapped_) return mapped_->mapping();
  unmapped_.resize(WholeVectors(bytes_));
  return unmapped_.data();
}

absl::StatusOr<InputChannel> InputChannel::Create(Device& device,
                                                  int64_t bytes) {
  InputChannel channel(bytes);
  if (device.context().capabilities().persistent_mapping) {
    ASSIGN_OR_RETURN(channel.mapped_, gl::GlBuffer::CreateMapped(
                                          device.context(), WholeVectors(bytes),
                                          gl::HostAccess::kWrite));
  }
  if (!channel.mapped_ || bytes > kMaxDirectInputBytes) {
    ASSIGN_OR_RETURN(channel.buffer_,
                     device.pool().AcquireBuffer(WholeVectors(bytes)));
  }
  return channel;
}

absl::Status InputChannel::Upload(Device& device,
                                  absl::Span<const Transfer> transfers) {
  gl::Context& context = device.context();
  return context.Run([&] {
    bool is_busy = context.busy();
    for (const auto& [channel, from] : transfers) {
      const int64_t bytes = channel->bytes_;
      if (!channel->mapped_) {
        RETURN_IF_ERROR(channel->buffer_->Write(from, bytes));
        continue;
      }
      const bool is_lent = from == channel->memory();
      if (!is_lent && std::exchange(is_busy, false))
        RETURN_IF_ERROR(context.Finish());
      const int64_t step =
          is_lent || channel->buffer_ == nullptr ? bytes : ChunkBytes(bytes);
      for (int64_t done = 0; done < bytes; done += step) {
        const int64_t size = std::min(step, bytes - done);
        if (!is_lent)
          device.copier().Copy(channel->memory() + done,
                               static_cast<const uint8_t*>(from) + done, size);
        if (channel->buffer_ == nullptr) continue;
        RETURN_IF_ERROR(channel->mapped_->CopyTo(*channel->buffer_,
                                                 WholeVectors(size), done));
        RETURN_IF_ERROR(context.Flush());
      }
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<OutputChannel> OutputChannel::Create(Device& device,
                                                    int64_t bytes) {
  OutputChannel channel(bytes);
  if (device.context().capabilities().persistent_mapping) {
    ASSIGN_OR_RETURN(channel.mapped_, gl::GlBuffer::CreateMapped(
                                          device.context(), WholeVectors(bytes),
                                          gl::HostAccess::kRead));
  }
  if (!channel.mapped_ || bytes > kMaxDirectBytes) {
    ASSIGN_OR_RETURN(channel.buffer_,
                     device.pool().AcquireBuffer(WholeVectors(bytes)));
  }
  return channel;
}

absl::Status OutputChannel::Download(Device& device,
                                     absl::Span<const Transfer> transfers) {
  gl::Context& context = device.context();
  return context.Run([&] {
    // Queue every copy to the mappings, fencing the chunks that have a sequel.
    absl::InlinedVector<Chunk, 4 * kMaxChunks> early;
    absl::InlinedVector<Chunk, 16> last;
    for (const auto& [channel, target] : transfers) {
      auto* to = static_cast<uint8_t*>(target);
      const int64_t bytes = channel->bytes_;
      if (!channel->mapped_) {
        RETURN_IF_ERROR(channel->buffer_->Read(to, bytes));
        continue;
      }
      const uint8_t* from = channel->memory();
      const int64_t step = to == from ? bytes : ChunkBytes(bytes);
      int64_t done = 0;
      for (; done + step < bytes; done += step) {
        RETURN_IF_ERROR(
            channel->buffer_->CopyTo(*channel->mapped_, step, done));
        ASSIGN_OR_RETURN(gl::GlFence fence, gl::GlFence::Insert(context));
        early.push_back({to + done, from + done, step, std::move(fence)});
      }
      if (channel->buffer_ != nullptr) {
        RETURN_IF_ERROR(channel->buffer_->CopyTo(
            *channel->mapped_, WholeVectors(bytes) - done, done));
      }
      if (to != from) last.push_back({to + done, from + done, bytes - done});
    }
    if (!early.empty()) RETURN_IF_ERROR(context.Flush());

    for (const Chunk& chunk : early) {
      RETURN_IF_ERROR(chunk.fence->Wait());
      device.copier().Copy(chunk.to, chunk.from, chunk.bytes);
    }
    RETURN_IF_ERROR(context.Finish());
    for (const Chunk& chunk : last) {
      device.copier().Copy(chunk.to, chunk.from, chunk.bytes);
    }
    return absl::OkStatus();
  });
}

// Given a whole large buffer, a driver first copies it to fresh host memory,
// which is several times slower than reusing one small mapping.
absl::Status UploadOnce(Device& device, absl::Span<const char> data,
                        const gl::GlBuffer& target) {
  constexpr int64_t kStagingBytes = 2 << 20;
  const auto bytes = static_cast<int64_t>(data.size());
  gl::Context& context = device.context();
  if (bytes <= kStagingBytes || !context.capabilities().persistent_mapping)
    return target.Write(data.data(), bytes);
  return context.Run([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const gl::GlBuffer staging,
                     gl::GlBuffer::CreateMapped(context, kStagingBytes,
                                                gl::HostAccess::kWrite));
    for (int64_t done = 0; done < bytes; done += kStagingBytes) {
      const int64_t size = std::min(kStagingBytes, bytes - done);
      device.copier().Copy(staging.mapping(), &data[done], size);
      RETURN_IF_ERROR(staging.CopyTo(target, size, 0, done));
      RETURN_IF_ERROR(context.Finish());
    }
    return absl::OkStatus();
  });
}

}  // namespace glinfer
