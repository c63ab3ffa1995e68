// Ranks the schedules of one run of stages by the cost model.

#ifndef GLINFER_COMPILER_SCHEDULE_RANKING_H_
#define GLINFER_COMPILER_SCHEDULE_RANKING_H_

#include <vector>

#include "compiler/schedule/tiling.h"

namespace glinfer::compiler {

struct Candidate {
  Schedule schedule;
  double seconds = 0;
  uint64_t segment = 0;  // Its hash, which runs of stages that are alike share.
};

// Legal schedules for stages `first` to `last`, best guess first. About
// `effort` tiles are looked at closely; with an effort of 1, for one size of
// work group.
std::vector<Candidate> RankSchedules(const StagedGraph& staged, int first,
                                     int last, int effort);

// The schedules that differ from `schedule`, which starts at stage `first`, in
// how one step is threaded. Best guess first.
std::vector<Candidate> RankNeighbours(const StagedGraph& staged, int first,
                                      const Schedule& schedule);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_SCHEDULE_RANKING_H_
