// memcpy on several cores, since one cannot keep up with a GPU's bus.

#ifndef GLINFER_RUNTIME_PARALLEL_COPY_H_
#define GLINFER_RUNTIME_PARALLEL_COPY_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

namespace glinfer {

// Helper threads start at the first large copy. They spin between copies that
// follow each other closely, and otherwise sleep. The caller does any part that
// a helper has not begun, so a late helper costs nothing.
class ParallelCopier {
 public:
  explicit ParallelCopier(int helpers) : parts_(helpers) {}
  ~ParallelCopier();

  // For one thread at a time.
  void Copy(void* to, const void* from, size_t bytes);

 private:
  using Clock = std::chrono::steady_clock;
  enum State { kIdle, kPosted, kTaken };

  struct alignas(64) Part {
    std::atomic<State> state = kIdle;
    char* to = nullptr;
    const char* from = nullptr;
    size_t bytes = 0;
    std::atomic<Clock::time_point> spin_until = Clock::time_point();
    std::atomic<bool> asleep = false;
    std::condition_variable wake;
    std::thread helper;
  };

  static void CopyIfPosted(Part& part);
  void Help(Part& part);

  std::vector<Part> parts_;  // One for each helper.
  Clock::time_point last_copy_;
  std::mutex mutex_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_PARALLEL_COPY_H_
