// Queueing compute work.

#ifndef GLINFER_GL_DISPATCH_H_
#define GLINFER_GL_DISPATCH_H_

#include <array>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gl/buffer.h"
#include "gl/context.h"
#include "gl/texture.h"

namespace glinfer::gl {

// One run of a program. It owns nothing. Element i of each list is what the
// shader declares with `binding = i`.
struct Dispatch {
  uint32_t program = 0;
  std::array<int, 3> groups = {1, 1, 1};
  std::vector<BufferRange> buffers;
  std::vector<ImageBinding> images;
  std::vector<SamplerBinding> samplers;
  uint32_t counter = 0;  // The buffer for atomic counter 0, if there is one.

  // False lets it overlap the dispatches since the last barrier, which is right
  // only if it neither reads nor writes what they write, nor writes what they
  // read.
  bool barrier = true;

  // Above 1, the groups of its one layer go to the GPU in at least so many
  // submissions. The shader must then add the uvec2 uniform at location 0 to
  // gl_WorkGroupID.xy.
  int slices = 1;
};

// Fails, naming the limit, if `dispatch` is past one.
absl::Status CheckLimits(const DeviceInfo& info, const Dispatch& dispatch);

// Checks and queues `dispatches`, without waiting or, in a context of our own,
// allocating. Every later command sees their results. In the caller's context
// the bindings are put back.
absl::Status Submit(Context& context, absl::Span<const Dispatch> dispatches);

// The same for dispatches that have passed CheckLimits.
absl::Status Replay(Context& context, absl::Span<const Dispatch> dispatches);

}  // namespace glinfer::gl

#endif  // GLINFER_GL_DISPATCH_H_
