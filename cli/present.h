// Writes and prints the results of `glinfer run`.

#ifndef GLINFER_CLI_PRESENT_H_
#define GLINFER_CLI_PRESENT_H_

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/commands.h"
#include "cli/decoders/evidence.h"
#include "cli/inputs.h"
#include "cli/report.h"
#include "cli/tensors.h"

namespace glinfer::cli {

// A job that has been through the GPU.
struct Finished {
  std::vector<TensorInfo> tensors;  // The outputs.
  Buffers outputs;
  Scene scene = {};
  double milliseconds = 0;
};

// Takes the jobs' results from any thread, and prints them in order.
class Presenter {
 public:
  Presenter(const Arguments& arguments, const Jobs& jobs,
            const ModelFacts& facts, ViewOptions view, std::string device);

  // Decodes a job's outputs, and writes its files.
  void Add(size_t job, const Finished& run);
  // With many jobs, a photo that cannot be read does not stop the others.
  void Skip(size_t job, absl::Status why) {
    Queue(job, {std::move(why), {}, jobs_.many});
  }
  void Fail(size_t job, absl::Status why) { Queue(job, {std::move(why)}); }

  // Whether an error has made further jobs pointless.
  bool failed() const { return failed_; }

  absl::Status Finish() const;

 private:
  struct Entry {
    absl::StatusOr<Report> report;
    std::vector<std::string> notes = {};
    bool is_skipped = false;
  };

  absl::StatusOr<Report> Describe(size_t job, const Finished& run,
                                  std::vector<std::string>& notes) const;
  void Queue(size_t job, Entry entry);

  const Arguments& arguments_;
  const Jobs& jobs_;
  const ModelFacts& facts_;
  const ViewOptions view_;
  const std::string device_;
  const Originals originals_;
  const std::vector<std::string>
      folders_;  // Empty if nothing is to be written.

  std::atomic<bool> failed_ = false;
  std::mutex mutex_;  // Guards what follows.
  std::map<size_t, Entry> waiting_;
  std::set<std::string> noted_;  // Each note is printed once.
  size_t done_ = 0;
  size_t skipped_ = 0;
  absl::Status error_;
};

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_PRESENT_H_
