#include "compiler/schedule/search.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "common/parallel.h"
#include "compiler/cost/cost.h"

namespace glinfer::compiler {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// For comparing cuts, and then for the kernels that are chosen.
constexpr int kGuessEffort = 1;
constexpr int kFinalEffort = 6;

struct Run {
  int first;
  int last;
};

// The best guess for each run of stages. Runs that are alike share one search.
std::vector<std::optional<Candidate>> GuessEach(const StagedGraph& staged,
                                                const std::vector<Run>& runs,
                                                int effort) {
  std::map<uint64_t, std::vector<size_t>> alike;
  for (size_t i = 0; i < runs.size(); ++i) {
    const std::optional<Segment> segment =
        MakeSegment(staged, runs[i].first, runs[i].last, false);
    if (segment) alike[segment->hash].push_back(i);
  }
  std::vector<std::vector<size_t>> jobs;
  jobs.reserve(alike.size());
  for (auto& [hash, job] : alike) jobs.push_back(std::move(job));
  std::vector<std::optional<Candidate>> guesses(runs.size());
  ParallelFor(jobs.size(), jobs.size() > 4, [&](size_t job) {
    std::vector<Candidate> ranked;
    for (const size_t i : jobs[job]) {
      if (ranked.empty() ||
          !MakeKernel(staged, runs[i].first, ranked[0].schedule)) {
        ranked = RankSchedules(staged, runs[i].first, runs[i].last, effort);
      }
      if (ranked.empty()) return;
      guesses[i] = ranked[0];
    }
  });
  return guesses;
}

// Cuts the stages into kernels. A first run waits for each distinct shader, so
// each stage of one is charged a little, which the kernels that use it share.
// Repeated layers and recurrent steps then tend to be cut alike.
std::vector<const Candidate*> Cut(const CandidateTable& table) {
  constexpr int kRounds = 4;
  constexpr double kShareOfARun = 1e-3;
  const auto best = [&](int first, int last) {
    const size_t index = last - first;
    return index < table[last].size() && table[last][index]
               ? &*table[last][index]
               : nullptr;
  };
  std::vector<const Candidate*> path;
  for (int round = 0; round < kRounds; ++round) {
    double charge = 0;
    absl::flat_hash_map<uint64_t, int> uses;
    for (const Candidate* kernel : path) {
      charge += kShareOfARun * kernel->seconds;
      ++uses[kernel->segment];
    }
    path = ShortestPath(
        static_cast<int>(table.size()), best, [&](const Candidate& kernel) {
          return kernel.seconds + charge * kernel.schedule.stages /
                                      std::max(uses[kernel.segment], 1);
        });
  }
  return path;
}

absl::Status NoKernel(const StagedGraph& staged, int stage) {
  return absl::OutOfRangeError(absl::StrCat(
      "no kernel for ", ToString(staged.graph, staged.stages[stage].root),
      " fits this GPU's limits"));
}

}  // namespace

std::vector<const Candidate*> ShortestPath(
    int stages, absl::FunctionRef<const Candidate*(int first, int last)> best,
    absl::FunctionRef<double(const Candidate&)> cost) {
  std::vector<double> distance(stages + 1, kNever);
  std::vector<const Candidate*> arrival(stages + 1);
  distance[0] = 0;
  for (int end = 1; end <= stages; ++end) {
    for (int first = std::max(0, end - kLongestSegment); first < end; ++first) {
      const Candidate* candidate = best(first, end - 1);
      const double through =
          candidate == nullptr ? kNever : distance[first] + cost(*candidate);
      if (through >= distance[end]) continue;
      distance[end] = through;
      arrival[end] = candidate;
    }
  }
  std::vector<const Candidate*> path;
  for (int end = stages; arrival[end] != nullptr;
       end -= path.back()->schedule.stages) {
    path.push_back(arrival[end]);
  }
  std::reverse(path.begin(), path.end());
  return path;
}

CandidateTable GuessSchedules(const StagedGraph& staged) {
  const int stages = static_cast<int>(staged.stages.size());
  CandidateTable table(stages);
  // A run grows only while it is not much worse than its own best cut.
  const auto is_promising = [&](int last, int length) {
    if (last < 0 || static_cast<int>(table[last].size()) < length) return false;
    const std::optional<Candidate>& whole = table[last][length - 1];
    for (int tail = 1; whole && tail < length; ++tail) {
      const std::optional<Candidate>& end = table[last][tail - 1];
      if (!end || static_cast<int>(table[last - tail].size()) < length - tail)
        continue;
      const std::optional<Candidate>& start =
          table[last - tail][length - tail - 1];
      if (start &&
          whole->seconds > start->seconds + end->seconds + DispatchCost() / 2)
        return false;
    }
    return whole.has_value() ||
           !MakeSegment(staged, last - length + 1, last, false);
  };
  for (int length = 1; length <= kLongestSegment; ++length) {
    std::vector<Run> runs;
    for (int last = length - 1; last < stages; ++last) {
      const bool is_attention =
          length == 2 && staged.stages[last - 1].joins_next;
      if (length > 1 && !is_attention &&
          !(is_promising(last, length - 1) &&
            is_promising(last - 1, length - 1)))
        continue;
      table[last].resize(length);
      runs.push_back({last - length + 1, last});
    }
    std::vector<std::optional<Candidate>> guesses =
        GuessEach(staged, runs, kGuessEffort);
    for (size_t i = 0; i < runs.size(); ++i)
      table[runs[i].last].back() = std::move(guesses[i]);
  }
  // No kernel ends with scores that the next stage can take in shared memory.
  for (int last = 0; last + 1 < stages; ++last) {
    if (staged.stages[last].joins_next && table[last + 1].size() > 1 &&
        table[last + 1][1])
      table[last].assign(1, std::nullopt);
  }
  return table;
}

absl::Status CheckSchedulable(const StagedGraph& staged) {
  for (int i = 0; i < static_cast<int>(staged.stages.size()); ++i) {
    if (staged.stages[i].joins_next && MakeSegment(staged, i, i + 1, false)) {
      ++i;
    } else if (!MakeSegment(staged, i, i, false)) {
      return NoKernel(staged, i);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Plan> GuessPlan(const StagedGraph& staged) {
  const CandidateTable table = GuessSchedules(staged);
  const std::vector<const Candidate*> path = Cut(table);
  for (int i = 0; path.empty() && i < static_cast<int>(table.size()); ++i) {
    if (!table[i][0]) return NoKernel(staged, i);
  }
  Plan plan;
  std::vector<Run> runs;
  for (const Candidate* kernel : path) {
    const int first = runs.empty() ? 0 : runs.back().last + 1;
    runs.push_back(
        {first, first + plan.emplace_back(kernel->schedule).stages - 1});
  }
  std::vector<std::optional<Candidate>> better =
      GuessEach(staged, runs, kFinalEffort);
  for (size_t i = 0; i < plan.size(); ++i) {
    if (std::optional<Candidate>& candidate = better[i])
      plan[i] = std::move(candidate->schedule);
  }
  return plan;
}

std::optional<Kernel> MakeKernel(const StagedGraph& staged, int first,
                                 const Schedule& schedule) {
  if (schedule.stages < 1 ||
      schedule.stages > static_cast<int>(staged.stages.size()) - first) {
    return std::nullopt;
  }
  const std::optional<Segment> segment =
      MakeSegment(staged, first, first + schedule.stages - 1, schedule.copies);
  return segment ? Arrange(*segment, schedule) : std::nullopt;
}

std::optional<std::vector<Kernel>> MakeKernels(const StagedGraph& staged,
                                               const Plan& plan) {
  std::vector<Kernel> kernels;
  size_t first = 0;
  for (const Schedule& schedule : plan) {
    std::optional<Kernel> kernel =
        MakeKernel(staged, static_cast<int>(first), schedule);
    if (!kernel) return std::nullopt;
    kernels.push_back(*std::move(kernel));
    first += schedule.stages;
  }
  if (first != staged.stages.size()) return std::nullopt;
  return kernels;
}

}  // namespace glinfer::compiler
