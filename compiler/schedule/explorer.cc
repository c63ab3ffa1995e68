#include "compiler/schedule/explorer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "common/parallel.h"
#include "compiler/cost/cost.h"

namespace glinfer::compiler {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr int kEffort = 32;
// How far below its predicted time, past the dispatch, a kernel may well turn
// out.
constexpr double kDoubt = 0.3;

uint64_t HashOf(const Schedule& schedule) {
  return std::hash<std::string>()(ToString(schedule));
}

}  // namespace

Explorer::Explorer(const StagedGraph& staged, const Plan& plan)
    : staged_(staged),
      group_at_(staged.stages.size(), std::vector<int>(kLongestSegment, -1)) {
  std::map<uint64_t, int> by_hash;
  const auto add = [&](int first, const Schedule& schedule) {
    const int last = first + schedule.stages - 1;
    const std::optional<Segment> segment =
        MakeSegment(staged, first, last, schedule.copies);
    const std::optional<Kernel> kernel =
        segment ? Arrange(*segment, schedule) : std::nullopt;
    int& index = group_at_[last][last - first];
    if (!segment || !kernel || index >= 0) return index;
    const uint64_t hash =
        MakeSegment(staged, first, last, false).value_or(*segment).hash;
    index = by_hash.emplace(hash, groups_.size()).first->second;
    if (index == static_cast<int>(groups_.size()) ||
        !MakeKernel(staged, first, groups_[index].untried[0].schedule)) {
      index = static_cast<int>(groups_.size());
      Group& group = groups_.emplace_back();
      group.stages = schedule.stages;
      group.guess = KernelCost(*segment, *kernel);
      group.untried = {{schedule, group.guess}};
    }
    groups_[index].firsts.push_back(first);
    return index;
  };
  int first = 0;
  for (const Schedule& schedule : plan) {
    add(first, schedule);
    first += schedule.stages;
  }
  unmeasured_.resize(groups_.size());
  std::iota(unmeasured_.begin(), unmeasured_.end(), 0);
  const CandidateTable table = GuessSchedules(staged);
  for (int last = 0; last < static_cast<int>(table.size()); ++last) {
    for (const std::optional<Candidate>& guess : table[last]) {
      if (guess) add(last + 1 - guess->schedule.stages, guess->schedule);
    }
  }
}

double Explorer::Estimate(const Group& group) const {
  if (group.best) return group.best->seconds;
  if (group.untried.empty() && group.is_ranked) return kNever;
  // A kind of kernel that was never timed is taken to be fast, so that it will
  // be.
  const Scale& scale = scales_[group.stages > 1 ? 1 : 0];
  return group.guess *
         (scale.guessed > 0 ? scale.measured / scale.guessed : 0.1);
}

std::vector<double> Explorer::Promise() const {
  // The shortest paths from the start to each cut, and from each to the end.
  const int stages = static_cast<int>(group_at_.size());
  std::vector<double> before(stages + 1, kNever);
  std::vector<double> after(stages + 1, kNever);
  before[0] = after[stages] = 0;
  for (int i = 1; i <= stages; ++i) {
    for (int n = 1; n <= std::min(i, kLongestSegment); ++n) {
      if (const int group = group_at_[i - 1][n - 1]; group >= 0) {
        before[i] =
            std::min(before[i], before[i - n] + Estimate(groups_[group]));
      }
      if (const int group = group_at_[stages - i + n - 1][n - 1]; group >= 0) {
        after[stages - i] =
            std::min(after[stages - i],
                     after[stages - i + n] + Estimate(groups_[group]));
      }
    }
  }
  std::vector<double> promise;
  for (const Group& group : groups_) {
    const double estimate = Estimate(group);
    double& sum = promise.emplace_back(0);
    if (estimate == kNever || (group.untried.empty() && group.is_ranked))
      continue;
    const double guess = group.best ? group.best_guess : group.guess;
    const double work = estimate * (1 - DispatchCost() / guess);
    const double spread = work * kDoubt / std::sqrt(1 + group.tried.size());
    const double handicap =
        group.untried.empty()
            ? 0
            : estimate *
                  std::max(0.0, group.untried.back().seconds / guess - 1) / 2;
    for (const int first : group.firsts) {
      const double detour = before[first] + estimate +
                            after[first + group.stages] - before[stages];
      sum += spread * std::exp(-2 * (detour + handicap) / (spread + 1e-9));
    }
  }
  return promise;
}

std::optional<Explorer::Trial> Explorer::Take(int index) {
  Group& group = groups_[index];
  while (!group.untried.empty()) {
    Trial trial{index, group.firsts[0], std::move(group.untried.back())};
    group.untried.pop_back();
    const uint64_t hash = HashOf(trial.candidate.schedule);
    if (std::count(group.tried.begin(), group.tried.end(), hash) > 0) continue;
    group.tried.push_back(hash);
    return trial;
  }
  return std::nullopt;
}

std::vector<Explorer::Trial> Explorer::Propose(int count) {
  std::vector<int> chosen = std::exchange(unmeasured_, {});
  if (chosen.empty()) {
    const std::vector<double> promise = Promise();
    for (int i = 0; i < static_cast<int>(groups_.size()); ++i) {
      if (promise[i] > 0) chosen.push_back(i);
    }
    std::sort(chosen.begin(), chosen.end(),
              [&](int a, int b) { return promise[a] > promise[b]; });
    chosen.resize(std::min<size_t>(chosen.size(), count));
  }
  ParallelFor(chosen.size(), true, [&](size_t i) {
    Group& group = groups_[chosen[i]];
    const int first = group.firsts[0];
    if (group.untried.empty() && !group.is_ranked) {
      group.untried =
          RankSchedules(staged_, first, first + group.stages - 1, kEffort);
      std::reverse(group.untried.begin(), group.untried.end());
      group.is_ranked = true;
    }
    // Every other trial changes one step of the best so far.
    if (!group.best || group.tried.size() < 4 || group.tried.size() % 2 == 1)
      return;
    for (Candidate& near :
         RankNeighbours(staged_, first, group.best->schedule)) {
      if (std::count(group.tried.begin(), group.tried.end(),
                     HashOf(near.schedule)) > 0)
        continue;
      group.untried.push_back(std::move(near));
      break;
    }
  });
  std::vector<Trial> trials;
  for (const int index : chosen) {
    if (std::optional<Trial> trial = Take(index))
      trials.push_back(*std::move(trial));
  }
  return trials.empty() && !chosen.empty() ? Propose(count) : trials;
}

void Explorer::Record(const Trial& trial, double seconds) {
  Group& group = groups_[trial.group];
  if (!group.best) {
    Scale& scale = scales_[group.stages > 1 ? 1 : 0];
    scale.measured += seconds;
    scale.guessed += trial.candidate.seconds;
  } else if (group.best->seconds <= seconds) {
    return;
  }
  group.best = {trial.candidate.schedule, seconds};
  group.best_guess = trial.candidate.seconds;
}

Plan Explorer::Best() const {
  const auto timed = [&](int first, int last) -> const Candidate* {
    const int index = group_at_[last][last - first];
    if (index < 0) return nullptr;
    const std::optional<Candidate>& best = groups_[index].best;
    return best && MakeKernel(staged_, first, best->schedule) ? &*best
                                                              : nullptr;
  };
  Plan plan;
  for (const Candidate* kernel :
       ShortestPath(static_cast<int>(group_at_.size()), timed,
                    [](const Candidate& c) { return c.seconds; })) {
    plan.push_back(kernel->schedule);
  }
  return plan;
}

}  // namespace glinfer::compiler
