#include "plan/seeds.hpp"

#include <cmath>
#include <numeric>

namespace triroute::plan {
namespace {

/// By job: how many lanes would make the longest chain through it last about as long as the whole run.
std::vector<double> lanes_needed(const Search& search) {
  const Problem& problem = search.problem;
  std::vector<double> durations(problem.jobs.size());
  for (std::size_t index = 0; index < durations.size(); ++index) {
    const Job& job = problem.jobs[index];
    for (const Option& option : job.options) durations[index] = std::max(durations[index], whole_time(job, option));
  }
  const std::vector<double> tails = tails_of(problem, durations);
  const double run = std::max(search.bounds.least_time() - problem.start - problem.join, 1e-100);
  std::vector<double> heads = durations;
  std::vector<double> lanes(durations.size());
  for (std::size_t job = 0; job < heads.size(); ++job) {
    for (const Edge& edge : problem.jobs[job].needs)
      heads[job] = std::max(heads[job], heads[edge.from] + durations[job]);
    lanes[job] = (heads[job] + tails[job]) / run;
  }
  return lanes;
}

class Sower {
 public:
  explicit Sower(const Search& search) : search_(search), problem_(search.problem), needed_(lanes_needed(search)) {}

  /// A job spread wider than it needs leaves lanes idle during its set-up, and makes many routes.
  std::vector<int> lanes(double generosity) const {
    std::vector<int> lanes(needed_.size());
    for (std::size_t job = 0; job < lanes.size(); ++job) {
      const double most = most_lanes(problem_, problem_.jobs[job]);
      lanes[job] = static_cast<int>(std::clamp(std::ceil(generosity * std::max(needed_[job], 1e-100)), 1.0, most));
    }
    return lanes;
  }

  static Seed limit_lanes(std::vector<int> lanes) {
    return [lanes = std::move(lanes)](Recipe& recipe) {
      for (int job = 0; job < std::ssize(lanes); ++job) recipe.limit_lanes(job, lanes[job]);
    };
  }

  /// The options that the relaxation gives at least `part` of what it gives its favourite.
  Seed open_shared(double part) const {
    return each_job(search_.bounds.guide().shares, [part](Recipe& recipe, int job, std::span<const double> shares) {
      const double most = *std::max_element(shares.begin(), shares.end());
      recipe.open_only(job, [&](int option) { return shares[option] >= part * most; });
    });
  }

  Seed copy_shares() const {
    return each_job(search_.bounds.guide().shares, [&problem = problem_](Recipe& recipe, int job,
                                                                         std::span<const double> shares) {
      recipe.open_only(job, [&](int option) { return shares[option] > kRounding; });
      for (int option = 0; option < std::ssize(shares); ++option) {
        if (shares[option] <= kRounding || shares[option] >= 1 - kRounding) continue;
        recipe.cap(job, option, static_cast<std::int64_t>(std::ceil(shares[option] * chunks_of(problem.jobs[job]))));
      }
    });
  }

  /// The options that the relaxation prices at no more than `leeway` times the least.
  Seed open_cheap(double leeway) const {
    return each_job(search_.bounds.guide().costs, [leeway](Recipe& recipe, int job, std::span<const double> costs) {
      const double least = *std::min_element(costs.begin(), costs.end());
      recipe.open_only(job, [&](int option) { return costs[option] <= leeway * least; });
    });
  }

  Seed open_frugal(double leeway) const {
    return [&problem = problem_, leeway](Recipe& recipe) {
      for (int index = 0; index < std::ssize(problem.jobs); ++index) {
        const Job& job = problem.jobs[index];
        double least = kNever;
        for (const Option& option : job.options) least = std::min(least, whole_energy(job, option));
        recipe.open_only(index, [&](int option) { return whole_energy(job, job.options[option]) <= leeway * least; });
      }
    };
  }

 private:
  /// Calls `change` for each job, with the part of `by_option` that is about its options.
  template <typename Change>
  Seed each_job(std::span<const double> by_option, Change change) const {
    return [&problem = problem_, by_option, change](Recipe& recipe) {
      auto rest = by_option;
      for (int job = 0; job < std::ssize(problem.jobs); ++job) {
        const std::size_t options = problem.jobs[job].options.size();
        change(recipe, job, rest.first(options));
        rest = rest.subspan(options);
      }
    };
  }

  const Search& search_;
  const Problem& problem_;
  std::vector<double> needed_;
};

}  // namespace

std::vector<Seed> seeds_for(const Search& search, std::int64_t most_routes) {
  constexpr double kAnyShare = 1e-6;
  const Sower sower(search);
  const bool minds_energy = search.goal.minds_energy();
  std::vector<Seed> seeds;
  for (const double generosity : {kNever, 40.0, 8.0, 2.0, 0.7}) {
    std::vector<int> lanes = sower.lanes(generosity);
    if (generosity <= 8 || std::accumulate(lanes.begin(), lanes.end(), std::int64_t{0}) <= most_routes) {
      seeds.push_back(Sower::limit_lanes(std::move(lanes)));
    }
  }
  seeds.insert(seeds.begin() + 1,
               {sower.open_shared(kAnyShare), minds_energy ? sower.open_frugal(1) : sower.open_cheap(1.1)});
  seeds.insert(seeds.end(), {sower.open_shared(kAnyShare), sower.copy_shares(), sower.open_shared(1)});
  for (const double leeway : {1.03, 1.3, 2.0, 1e12}) seeds.push_back(sower.open_cheap(leeway));
  if (minds_energy) seeds.insert(seeds.end(), {sower.open_frugal(1.5), sower.open_frugal(4)});
  return seeds;
}

}  // namespace triroute::plan
