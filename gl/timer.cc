#include "gl/timer.h"

#include <chrono>
#include <utility>

#include "common/status_macros.h"
#include "gl/api.h"

namespace glinfer::gl {

absl::Status GlTimer::Mark() {
  return context_->Run([&] {
    if (context_->capabilities().timer_queries) {
      const size_t mark = nanoseconds_.size();
      if (mark == queries_.size()) queries_.emplace_back(*context_);
      glQueryCounterEXT(queries_[mark].name(), GL_TIMESTAMP_EXT);
      nanoseconds_.push_back(0);
    } else {
      RETURN_IF_ERROR(context_->Finish());
      const std::chrono::nanoseconds now =
          std::chrono::steady_clock::now().time_since_epoch();
      nanoseconds_.push_back(now.count());
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<double>> GlTimer::TakeIntervals() {
  std::vector<uint64_t> marks = std::exchange(nanoseconds_, {});
  if (context_->capabilities().timer_queries) {
    RETURN_IF_ERROR(context_->Run([&] {
      for (size_t i = 0; i < marks.size(); ++i) {
        glGetQueryObjectui64vEXT(queries_[i].name(), GL_QUERY_RESULT,
                                 &marks[i]);
      }
      return absl::OkStatus();
    }));
  }
  std::vector<double> seconds;
  for (size_t i = 1; i < marks.size(); ++i) {
    seconds.push_back(1e-9 * static_cast<double>(marks[i] - marks[i - 1]));
  }
  return seconds;
}

}  // namespace glinfer::gl
