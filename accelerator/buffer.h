// The tensor buffer that the accelerator gives to CompiledModel.

#ifndef GLINFER_ACCELERATOR_BUFFER_H_
#define GLINFER_ACCELERATOR_BUFFER_H_

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/status/statusor.h"
#include "gl/buffer.h"
#include "runtime/device.h"

namespace glinfer::litert {

// Its contents are on the host, on the GPU or both, and move only when the
// other side asks for them. Data that the host touches between two runs crosses
// inside the run, which is the fastest way. All other data stays on the GPU.
//
// Runs on several threads may read one buffer at once.
class Buffer {
 public:
  // Where a run finds the data: one of the two is set.
  struct Place {
    void* host = nullptr;
    uint32_t gl_buffer = 0;
  };

  explicit Buffer(int64_t bytes) : bytes_(bytes) {}  // It starts as zeros.

  int64_t bytes() const { return bytes_; }

  // Host memory with the present contents. It is aligned as LiteRT needs.
  absl::StatusOr<void*> Lock(bool writes);
  void Clear();

  // With no device, the run is on the CPU.
  absl::StatusOr<Place> PlaceInput(Device* device);
  // A run cannot write the GL buffer that it reads, so if `also_input`, this
  // gives a second one, and the two change places in Commit.
  absl::StatusOr<Place> PlaceOutput(Device* device, bool also_input);
  // Says that the run has written the place.
  void Commit(const Place& place);

 private:
  absl::StatusOr<void*> HostMemory();
  absl::Status Fetch();
  absl::Status Allocate(Device& device, std::optional<gl::GlBuffer>& buffer);

  const int64_t bytes_;

  std::mutex mutex_;  // Guards what follows.
  std::unique_ptr<void, decltype(&std::free)> host_ = {nullptr, std::free};
  // The context of the next two, which keep it alive.
  const gl::Context* context_ = nullptr;
  std::optional<gl::GlBuffer> gpu_;
  std::optional<gl::GlBuffer> spare_;

  // Which copies are up to date. With neither, the contents are zeros.
  bool on_host_ = false;
  bool on_gpu_ = false;
  // What the host has done since a run last read it, and last wrote it.
  bool host_wrote_ = false;
  bool host_read_ = false;
};

}  // namespace glinfer::litert

#endif  // GLINFER_ACCELERATOR_BUFFER_H_
