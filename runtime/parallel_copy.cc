#include "runtime/parallel_copy.h"

#include <algorithm>
#include <cstring>

namespace glinfer {
namespace {

// The least that repays handing to a helper that spins, or to one that sleeps.
constexpr size_t kMinSpinningPart = 48 << 10;
constexpr size_t kMinSleepingPart = 1 << 20;

// Copies closer together than this are a steady stream, during which helpers
// spin. On a phone that would drain the battery, so there they always sleep.
#ifdef __ANDROID__
constexpr std::chrono::milliseconds kSteadyGap(0);
#else
constexpr std::chrono::milliseconds kSteadyGap(2);
#endif

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  std::this_thread::yield();
#endif
}

}  // namespace

ParallelCopier::~ParallelCopier() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  for (Part& part : parts_) {
    part.wake.notify_one();
    if (part.helper.joinable()) part.helper.join();
  }
}

void ParallelCopier::Copy(void* to, const void* from, size_t bytes) {
  if (bytes < 2 * kMinSpinningPart || parts_.empty()) {
    if (bytes > 0) std::memcpy(to, from, bytes);
    return;
  }
  const Clock::time_point now = Clock::now();
  const bool steady = now - last_copy_ < kSteadyGap;
  const size_t ways =
      std::clamp<size_t>(bytes / (steady ? kMinSpinningPart : kMinSleepingPart),
                         1, parts_.size() + 1);
  const size_t share = bytes / ways / 64 * 64;
  const size_t helpers = ways - 1;
  // Starting a thread may throw, so it comes before any work is posted.
  for (size_t i = 0; i < helpers; ++i) {
    Part& part = parts_[i];
    if (!part.helper.joinable()) {
      part.helper = std::thread([this, &part] { Help(part); });
    }
  }
  for (size_t i = 0; i < helpers; ++i) {
    Part& part = parts_[i];
    part.to = static_cast<char*>(to) + i * share;
    part.from = static_cast<const char*>(from) + i * share;
    part.bytes = share;
    part.spin_until = steady ? now + kSteadyGap : now;
    part.state = kPosted;
    if (part.asleep) {
      const std::lock_guard lock(mutex_);
      part.wake.notify_one();
    }
  }
  const size_t given = helpers * share;
  std::memcpy(static_cast<char*>(to) + given,
              static_cast<const char*>(from) + given, bytes - given);
  for (size_t i = helpers; i-- > 0;) CopyIfPosted(parts_[i]);
  for (size_t i = 0; i < helpers; ++i) {
    while (parts_[i].state != kIdle) Pause();
  }
  last_copy_ = Clock::now();
}

void ParallelCopier::CopyIfPosted(Part& part) {
  State expected = kPosted;
  if (part.state != kPosted ||
      !part.state.compare_exchange_strong(expected, kTaken)) {
    return;
  }
  std::memcpy(part.to, part.from, part.bytes);
  // Being sequentially consistent, this also drains write-combined stores.
  part.state = kIdle;
}

void ParallelCopier::Help(Part& part) {
  while (!stopping_) {
    CopyIfPosted(part);
    Pause();
    if (Clock::now() < part.spin_until.load()) continue;
    std::unique_lock lock(mutex_);
    part.asleep = true;
    part.wake.wait(lock, [&] {
      return stopping_ || part.state == kPosted ||
             Clock::now() < part.spin_until.load();
    });
    part.asleep = false;
  }
}

}  // namespace glinfer
