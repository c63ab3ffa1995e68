#include "cli/pipeline.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "common/parallel.h"

namespace glinfer::cli {
namespace {

// Each holds a photo, so their number bounds the memory.
constexpr unsigned kMostThreads = 16;

// Steps for the calling thread. An empty one ends them.
class Queue {
 public:
  void Push(std::packaged_task<void()> step) {
    const std::lock_guard lock(mutex_);
    steps_.push_back(std::move(step));
    filled_.notify_one();
  }

  std::packaged_task<void()> Pop() {
    std::unique_lock lock(mutex_);
    filled_.wait(lock, [this] { return !steps_.empty(); });
    std::packaged_task<void()> step = std::move(steps_.front());
    steps_.pop_front();
    return step;
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<std::packaged_task<void()>> steps_;
};

}  // namespace

void RunPipeline(size_t count, absl::FunctionRef<void(size_t, OnCaller)> job) {
  Queue queue;
  const auto on_caller = [&](absl::FunctionRef<void()> step) {
    std::packaged_task<void()> task(step);
    std::future<void> done = task.get_future();
    queue.Push(std::move(task));
    done.get();
  };
  std::future<void> workers = std::async(std::launch::async, [&] {
    const absl::Cleanup end = [&] { queue.Push({}); };
    // At least two, so that one can decode while another waits for the GPU.
    OnThreads(count,
              std::clamp(std::thread::hardware_concurrency(), 2U, kMostThreads),
              [&](size_t i) { job(i, on_caller); });
  });
  for (std::packaged_task<void()> step; (step = queue.Pop()).valid();) step();
  workers.get();
}

}  // namespace glinfer::cli
