// Stops a run whose loops go on for too long.

#ifndef GLINFER_RUNTIME_WATCHDOG_H_
#define GLINFER_RUNTIME_WATCHDOG_H_

#include <atomic>
#include <functional>

#include "absl/status/status.h"

namespace glinfer {

class Watchdog {
 public:
  // Starts the clock, and forgets a cancellation that came between runs.
  void BeginRun();
  // Fails if the run must stop. It is cheap enough for every turn of a loop.
  absl::Status Check();
  // Any thread, or a signal handler, may call this.
  void Cancel() { is_cancelled_ = true; }

  double time_limit = 0;  // In seconds; 0 for none.
  // If there is one, it is asked now and then whether to cancel the run.
  std::function<bool()> interrupt;

 private:
  std::atomic<bool> is_cancelled_ = false;
  double start_time_ = 0;
  double last_asked_ = 0;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_WATCHDOG_H_
