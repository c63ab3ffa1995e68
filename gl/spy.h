// For tests: watches the calls that reach the driver, and makes them fail.
//
// It replaces the loader's entry points, so the product holds no test code and
// nothing that the product does can go uncounted.

#ifndef GLINFER_GL_SPY_H_
#define GLINFER_GL_SPY_H_

#include <atomic>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace glinfer::gl {

enum class Fault {
  kAllocation,   // Of storage, a mapping or a fence.
  kCompile,      // Of a shader, or the loading of a binary.
  kLostContext,  // Noticed at a check for errors.
};

struct Spy {
  // Starts watching at the first call, which must come before any thread does.
  static Spy& Get();

  // Contexts and GL objects of every kind, made since then and not deleted.
  std::atomic<int> live_objects = 0;

  // Makes the next query of the reset status report one, with no GL error.
  std::atomic<bool> reset = false;

  std::atomic<int> allocations = 0;
  std::atomic<int> compiles = 0;
  std::atomic<int> dispatches = 0;
  std::atomic<int> flushes = 0;
  std::atomic<uint32_t> first_barrier_bits = 0;  // Since it was last zeroed.
};

// Calls `attempt` once for each place where `fault` can strike it, failing that
// place, and once more undisturbed. Each call must leave no object behind, and
// the last must succeed. Returns how many of the others reported an error.
int SweepFaults(Fault fault, absl::FunctionRef<absl::Status()> attempt);

}  // namespace glinfer::gl

#endif  // GLINFER_GL_SPY_H_
