// Spreads work over the CPU's cores.

#ifndef GLINFER_COMMON_PARALLEL_H_
#define GLINFER_COMMON_PARALLEL_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace glinfer {

// Calls body(i) for each i below `count`, in rising order, on up to `threads`.
template <typename Body>
void OnThreads(size_t count, size_t threads, const Body& body) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) body(i);
  };

  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min(threads, count)) {
    others.push_back(std::async(work));
  }
  work();
  for (std::future<void>& other : others) other.get();
}

// The same on a few cores if the work `is_large`, and otherwise on one.
template <typename Body>
void ParallelFor(size_t count, bool is_large, const Body& body) {
  OnThreads(count,
            is_large ? std::min(std::thread::hardware_concurrency(), 8U) : 1,
            body);
}

}  // namespace glinfer

#endif  // GLINFER_COMMON_PARALLEL_H_
