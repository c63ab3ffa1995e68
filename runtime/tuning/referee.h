// Judges whether another module of a graph is as right as the first, and
// faster.

#ifndef GLINFER_RUNTIME_TUNING_REFEREE_H_
#define GLINFER_RUNTIME_TUNING_REFEREE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "runtime/tuning/stopwatch.h"
#include "runtime/tuning/test_bed.h"

namespace glinfer {

// All commands must be attached to its bed.
class Referee {
 public:
  // Makes seeded inputs for the ends of `module`.
  Referee(Device& device, TestBed& bed, Stopwatch& watch,
          const compiler::Module& module);

  // Takes the outputs of `commands` as the right ones.
  absl::Status Expect(const CommandList& commands);
  // Whether `commands` give them too, and raise no guard unless those did.
  absl::StatusOr<bool> Agrees(const CommandList& commands);

  // The seconds for a run of each.
  struct Times {
    double first;
    double second;
  };
  absl::StatusOr<Times> Race(const CommandList& first,
                             const CommandList& second);

 private:
  using Bytes = std::vector<char>;

  struct Outcome {
    std::vector<Bytes> outputs;
    bool raised_guard = false;
  };

  absl::StatusOr<Outcome> Run(const CommandList& commands);

  Device& device_;
  TestBed& bed_;
  Stopwatch& watch_;
  std::vector<Bytes> inputs_;
  Outcome expected_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_TUNING_REFEREE_H_
