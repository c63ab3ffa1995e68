#include "runtime/transfer.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "common/status_macros.h"
#include "gl/fence.h"
#include "runtime/device_resources.h"

namespace glinfer {
namespace {

// Kernels write a small output straight to host memory. A larger one goes to
// GPU memory first, since scattered stores cross a bus several times slower
// than a copy does.
constexpr int64_t kMaxDirectOutputBytes = 64 << 10;

// Kernels read an input straight from host memory, and the GPU's cache serves
// their second reads. One too large for that is copied to GPU memory first.
constexpr int64_t kMaxDirectInputBytes = 12 << 20;

// A large tensor crosses in chunks, so that the host copies one while the next
// is on the bus. Each chunk's fence costs as much as half a megabyte does.
constexpr int64_t kMinChunkBytes = 5 << 18;
constexpr int kMaxChunks = 8;

int64_t ChunkBytes(int64_t bytes) {
  const int64_t chunks =
      std::clamp<int64_t>(bytes / kMinChunkBytes, 1, kMaxChunks);
  return (bytes / chunks / 256 + 1) * 256;
}

}  // namespace

// The stretches of mappings that the host has yet to copy.
struct Channel::Chunks {
  struct Chunk {
    uint8_t* to;
    const uint8_t* from;
    int64_t bytes;
  };

  // Each of these is ready once its fence has signalled.
  absl::InlinedVector<std::pair<Chunk, gl::GlFence>, size_t{4} * kMaxChunks>
      fenced;
  // These are ready once all work is done.
  absl::InlinedVector<Chunk, 16> last;
};

int64_t WholeVectors(int64_t bytes) {
  return std::max<int64_t>(16, (bytes + 15) / 16 * 16);
}

absl::Status Channel::Resize(Device& device, int64_t bytes) {
  if (bytes == bytes_) return absl::OkStatus();
  bytes_ = -1;
  buffer_.reset();
  gl::Context& context = device.context();
  const int64_t size = WholeVectors(bytes);
  if (mapped_ && mapped_->bytes() >= size) {
    // A run at the old size may still be using it.
    if (context.busy()) RETURN_IF_ERROR(context.Finish());
  } else if (context.capabilities().persistent_mapping) {
    mapped_.reset();
    ASSIGN_OR_RETURN(mapped_,
                     gl::GlBuffer::CreateMapped(context, size, access_));
  }
  const int64_t most_direct = access_ == gl::HostAccess::kWrite
                                  ? kMaxDirectInputBytes
                                  : kMaxDirectOutputBytes;
  if (!mapped_ || bytes > most_direct) {
    ASSIGN_OR_RETURN(buffer_, device.pool().AcquireBuffer(size));
  }
  bytes_ = bytes;
  return absl::OkStatus();
}

gl::BufferRange Channel::range() const {
  return {mapped_ && !buffer_ ? mapped_->id() : buffer_->id(), 0,
          WholeVectors(bytes_)};
}

uint8_t* Channel::memory() {
  if (mapped_) return mapped_->mapping();
  unmapped_.resize(WholeVectors(bytes_));
  return unmapped_.data();
}

absl::Status Channel::Send(Device& device, const uint8_t* from) {
  if (!mapped_) return buffer_->Write(from, bytes_);
  const bool is_lent = from == memory();
  const int64_t step = is_lent || !buffer_ ? bytes_ : ChunkBytes(bytes_);
  for (int64_t done = 0; done < bytes_; done += step) {
    const int64_t size = std::min(step, bytes_ - done);
    if (!is_lent) {
      device.resources().copier.Copy(memory() + done, from + done, size);
    }
    if (!buffer_) continue;
    RETURN_IF_ERROR(mapped_->CopyTo(*buffer_, WholeVectors(size), done));
    RETURN_IF_ERROR(device.context().Flush());
  }
  return absl::OkStatus();
}

absl::Status Channel::Upload(Device& device, absl::Span<const Input> inputs) {
  gl::Context& context = device.context();
  return context.Run([&] {
    bool is_busy = context.busy();
    for (const auto& [channel, given] : inputs) {
      const void* from = given != nullptr ? given : channel->memory();
      const bool writes_mapping = channel->mapped_ && from != channel->memory();
      if (writes_mapping && std::exchange(is_busy, false)) {
        RETURN_IF_ERROR(context.Finish());
      }
      RETURN_IF_ERROR(channel->Send(device, static_cast<const uint8_t*>(from)));
    }
    return absl::OkStatus();
  });
}

// Queues the copies to the mapping, and lists what is left for the host to do.
absl::Status Channel::StartFetching(gl::Context& context, uint8_t* to,
                                    Chunks& chunks) {
  if (!mapped_) return buffer_->Read(to, bytes_);
  const uint8_t* from = memory();
  int64_t done = 0;
  if (buffer_) {
    const int64_t step = to == from ? bytes_ : ChunkBytes(bytes_);
    for (; done + step < bytes_; done += step) {
      RETURN_IF_ERROR(buffer_->CopyTo(*mapped_, step, done));
      ASSIGN_OR_RETURN(gl::GlFence fence, gl::GlFence::Insert(context));
      chunks.fenced.emplace_back(Chunks::Chunk{to + done, from + done, step},
                                 std::move(fence));
    }
    RETURN_IF_ERROR(
        buffer_->CopyTo(*mapped_, WholeVectors(bytes_) - done, done));
  }
  if (to != from)
    chunks.last.push_back({to + done, from + done, bytes_ - done});
  return absl::OkStatus();
}

absl::Status Channel::Download(Device& device,
                               absl::Span<const Output> outputs) {
  gl::Context& context = device.context();
  ParallelCopier& copier = device.resources().copier;
  return context.Run([&] {
    Chunks chunks;
    for (const auto& [channel, given] : outputs) {
      void* to = given != nullptr ? given : channel->memory();
      RETURN_IF_ERROR(
          channel->StartFetching(context, static_cast<uint8_t*>(to), chunks));
    }
    if (!chunks.fenced.empty()) RETURN_IF_ERROR(context.Flush());
    for (const auto& [chunk, fence] : chunks.fenced) {
      RETURN_IF_ERROR(fence.Wait());
      copier.Copy(chunk.to, chunk.from, chunk.bytes);
    }
    RETURN_IF_ERROR(context.Finish());
    for (const Chunks::Chunk& chunk : chunks.last) {
      copier.Copy(chunk.to, chunk.from, chunk.bytes);
    }
    return absl::OkStatus();
  });
}

// Given a whole large buffer, a driver first copies it to fresh host memory,
// which is several times slower than reusing one small mapping.
absl::Status UploadOnce(Device& device, const char* data,
                        const gl::GlBuffer& target,
                        absl::FunctionRef<void(int64_t)> await) {
  constexpr int64_t kStagingBytes = 2 << 20;
  const int64_t bytes = target.bytes();
  gl::Context& context = device.context();
  if (bytes <= kStagingBytes || !context.capabilities().persistent_mapping) {
    await(0);
    return target.Write(data, bytes);
  }
  return context.Run([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const gl::GlBuffer staging,
                     gl::GlBuffer::CreateMapped(context, kStagingBytes,
                                                gl::HostAccess::kWrite));
    for (int64_t end = bytes; end > 0; end -= kStagingBytes) {
      const int64_t size = std::min(kStagingBytes, end);
      const int64_t start = end - size;
      await(start);
      device.resources().copier.Copy(staging.mapping(), data + start, size);
      RETURN_IF_ERROR(staging.CopyTo(target, size, 0, start));
      RETURN_IF_ERROR(context.Finish());
    }
    return absl::OkStatus();
  });
}

}  // namespace glinfer
