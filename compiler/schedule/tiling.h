// Turns a segment and a schedule into a kernel: infers the box that each step
// must compute for one tile, and finds room for the boxes in shared memory.

#ifndef GLINFER_COMPILER_SCHEDULE_TILING_H_
#define GLINFER_COMPILER_SCHEDULE_TILING_H_

#include <optional>
#include <string>
#include <vector>

#include "compiler/schedule/segment.h"

namespace glinfer::compiler {

// All that the tuner varies in one kernel.
struct Schedule {
  int stages = 1;
  bool copies = false;
  Shape tile;  // In texels along the last axis.
  int threads = 1;
  std::vector<Threading> steps;
  int chunk = 0;  // See Kernel::chunk.
};

std::string ToString(const Schedule& schedule);

// A kernel whose threads have not been given their work yet.
struct TiledKernel {
  // Where a step's partial sums could go, in texels of shared memory.
  struct Room {
    int start = 0;
    int size = 0;
  };
  struct Rooms {
    Room free;
    Room after_reading;  // Once the step's reduction has read its sources.
  };

  Kernel kernel;
  std::vector<Rooms> rooms;  // For each step.
};

// The reader's innermost reduced axis, if it is taken `chunk` terms at a time.
struct Chunks {
  int terms = 0;
  int chunk = 0;
};

// The part of a source that `reach` covers while the reader covers `box`. There
// is no tile axis, and a step of -1, where that part does not move with the
// tile in even steps: only its extent holds then.
Interval ReadInterval(const Reach& reach, const std::vector<Interval>& box,
                      const Chunks& chunks = {});

// Sets the steps and tiles of `kernel`, whose memory it reuses. False where a
// box is larger than shared memory, or where a step that must write its tensor
// would leave some of it out.
bool InferBoxes(const Segment& segment, const Shape& tile, int chunk,
                Kernel& kernel);

// The same, with the boxes placed in shared memory if they fit together.
std::optional<TiledKernel> Tile(const Segment& segment, const Shape& tile,
                                int chunk);

// Likewise none where the schedule does not suit the segment or the device, so
// a schedule from a damaged cache does no harm.
std::optional<Kernel> Arrange(const Segment& segment, const Schedule& schedule);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_SCHEDULE_TILING_H_
