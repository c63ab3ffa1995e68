// What the compiler may know about a GPU: limits and traits, never a vendor.

#ifndef GLINFER_COMMON_DEVICE_INFO_H_
#define GLINFER_COMMON_DEVICE_INFO_H_

#include <cstdint>
#include <string>

namespace glinfer {

// The defaults are the least that OpenGL ES 3.1 guarantees.
struct DeviceInfo {
  std::string name;    // For people to read.
  std::string driver;  // With `name`, identifies the shader compiler.
  bool software = false;

  // Limits of one compute shader.
  int max_threads = 128;  // In a work group that is one-dimensional.
  int max_shared_bytes = 16384;
  int max_groups = 65535;  // Along one axis of a dispatch.
  int max_storage_blocks = 4;
  int max_images = 4;
  int max_blocks_and_images = 4;  // Both kinds together.
  int max_samplers = 16;
  int max_texture_size = 2048;
  int64_t max_block_bytes = int64_t{1} << 27;
  int buffer_alignment = 256;

  // The size of the GPU, for the cost model: cores that each run whole work
  // groups, and the threads that run in lockstep. Estimates where the driver
  // does not tell.
  int compute_units = 4;
  int subgroup_size = 32;

  // Set by the quirk table.
  bool prefers_textures = false;
  bool rejects_readonly_blocks = false;
  int max_loop_iterations = 0;  // In all loops of one thread; 0 for no limit.
  int max_accumulators = 4;     // The vec4 sums that a thread holds unspilled.
  int flush_interval = 0;       // Dispatches between flushes; 0 for no need.
  bool barrier_orders_shared = false;  // Needs no memory barrier beside it.
  bool hides_trip_counts = false;      // Keeps the driver from unrolling loops.
  // Each storage block i is also bound as a buffer texture of four words, to
  // unit `max_samplers` + i, and shaders read it from there if they can.
  bool fetches_blocks = false;
};

}  // namespace glinfer

#endif  // GLINFER_COMMON_DEVICE_INFO_H_
