#include "runtime/watchdog.h"

#include "absl/strings/str_cat.h"
#include "runtime/tuning/stopwatch.h"

namespace glinfer {

void Watchdog::BeginRun() {
  is_cancelled_ = false;
  start_time_ = last_asked_ = Now();
}

absl::Status Watchdog::Check() {
  constexpr double kSecondsBetweenQuestions = 0.02;
  const double now = Now();
  if (interrupt && now - last_asked_ > kSecondsBetweenQuestions) {
    last_asked_ = now;
    if (interrupt()) is_cancelled_ = true;
  }
  if (is_cancelled_) return absl::CancelledError("the run was cancelled");
  if (time_limit > 0 && now - start_time_ > time_limit) {
    return absl::DeadlineExceededError(absl::StrCat(
        "a loop was still running at the time limit of ", time_limit, " s"));
  }
  return absl::OkStatus();
}

}  // namespace glinfer
