// Decides which kernel the tuner should time next.
//
// Compiling a candidate costs far more than running it, so only a few hundred
// are ever tried. Each goes where it could save the most: to a run of stages
// that is slow, little tried, repeated in the model, and on or near the
// shortest path as that is known so far.

#ifndef GLINFER_COMPILER_SCHEDULE_EXPLORER_H_
#define GLINFER_COMPILER_SCHEDULE_EXPLORER_H_

#include <array>
#include <optional>
#include <vector>

#include "compiler/schedule/search.h"

namespace glinfer::compiler {

class Explorer {
 public:
  struct Trial {
    int group = 0;
    int first = 0;  // The stage from which to make the kernel.
    Candidate candidate;
  };

  // `plan` is tried first.
  Explorer(const StagedGraph& staged, const Plan& plan);

  // Up to `count` trials; none once nothing is left that could gain.
  std::vector<Trial> Propose(int count);
  void Record(const Trial& trial, double seconds);

  // The fastest plan of timed kernels. Empty while they do not cover the
  // program.
  Plan Best() const;

 private:
  // Runs of stages that are alike, and share their timings.
  struct Group {
    int stages = 0;
    std::vector<int> firsts;
    std::vector<Candidate> untried;  // The next one is last.
    bool is_ranked = false;
    std::vector<uint64_t> tried;
    std::optional<Candidate> best;  // With its measured time.
    double guess = 0;               // The model's time for its first candidate.
    double best_guess = 0;          // And for the one that is `best`.
  };

  double Estimate(const Group& group) const;
  // For each group, what its next candidate might save.
  std::vector<double> Promise() const;
  std::optional<Trial> Take(int index);

  const StagedGraph& staged_;
  std::vector<Group> groups_;
  std::vector<std::vector<int>> group_at_;  // [last][stages - 1], or -1.
  std::vector<int> unmeasured_;             // The groups of the first plan.
  // Sums over first trials, whose ratio scales the model to this device: for
  // single stages, and for fused ones.
  struct Scale {
    double measured = 0;
    double guessed = 0;
  };
  std::array<Scale, 2> scales_;
};

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_SCHEDULE_EXPLORER_H_
