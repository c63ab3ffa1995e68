// Spreads load-time work over the CPU's cores.

#ifndef GLINFER_COMMON_PARALLEL_H_
#define GLINFER_COMMON_PARALLEL_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace glinfer {

// Calls body(i) for each i below `count`, on several threads if `is_large`.
template <typename Body>
void ParallelFor(size_t count, bool is_large, const Body& body) {
  constexpr size_t kMostThreads = 8;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) body(i);
  };
  const size_t cores = is_large ? std::thread::hardware_concurrency() : 1;
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min({cores, count, kMostThreads})) {
    others.push_back(std::async(work));
  }
  work();
  for (std::future<void>& other : others) other.get();
}

}  // namespace glinfer

#endif  // GLINFER_COMMON_PARALLEL_H_
