// What follows directly from a problem's numbers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/range.hpp"
#include "plan/problem.hpp"

namespace triroute::plan {

inline constexpr double kNever = std::numeric_limits<double>::infinity();
/// Figures closer than this, in proportion, differ only by rounding.
inline constexpr double kRounding = 1e-9;

inline bool has_edges(const Problem& problem) {
  return std::any_of(problem.jobs.begin(), problem.jobs.end(), [](const Job& job) { return !job.needs.empty(); });
}

inline std::int64_t chunks_of(const Job& job) { return job.items <= job.grain ? 1 : divide_up(job.items, job.grain); }

/// The whole job on one lane.
inline double whole_time(const Job& job, const Option& option) { return option.setup + job.items * option.time; }
inline double whole_energy(const Job& job, const Option& option) {
  return option.setup_energy + job.items * option.energy;
}

/// How many routes of the option can run at once.
inline int lanes_of(const Problem& problem, const Job& job, const Option& option) {
  int lanes = option.holds >= 0 ? 1 : problem.devices[option.device].slots / option.width;
  for (const int limit : {option.max_lanes, job.max_lanes}) {
    if (limit > 0) lanes = std::min(lanes, limit);
  }
  return lanes;
}

/// The most routes that the job could use on any one of its options.
inline int most_lanes(const Problem& problem, const Job& job) {
  int lanes = 1;
  for (const Option& option : job.options) lanes = std::max(lanes, lanes_of(problem, job, option));
  return static_cast<int>(std::min<std::int64_t>(lanes, chunks_of(job)));
}

/// The whole job on all of the option's lanes.
inline double spread_time(const Problem& problem, const Job& job, const Option& option) {
  const std::int64_t chunks = divide_up(chunks_of(job), lanes_of(problem, job, option));
  return option.setup + std::min(job.items, chunks * job.grain) * option.time;
}

/// Numbers the members of all `groups` in one run: group g has those from `result[g]` up to `result[g + 1]`.
template <typename Group, typename Size>
std::vector<int> offsets_of(const std::vector<Group>& groups, Size size_of) {
  std::vector<int> offsets;
  offsets.reserve(groups.size() + 1);
  offsets.push_back(0);
  for (const Group& group : groups) offsets.push_back(offsets.back() + static_cast<int>(size_of(group)));
  return offsets;
}

inline std::vector<int> slot_offsets(const Problem& problem) {
  return offsets_of(problem.devices, [](const Device& device) { return device.slots; });
}

inline std::vector<int> option_offsets(const Problem& problem) {
  return offsets_of(problem.jobs, [](const Job& job) { return job.options.size(); });
}

/// By device: whether it draws its idle power in every plan.
std::vector<char> surely_powered(const Problem& problem);

/// The idle power of the devices that `powered` marks.
double idle_power_of(const Problem& problem, const std::vector<char>& powered);

/// By job: the longest chain of `durations` among the jobs that wait for it.
std::vector<double> tails_of(const Problem& problem, const std::vector<double>& durations);

/// The positions of `keys`, smallest key first and equal keys in order.
std::vector<int> order_by(const std::vector<double>& keys);

}  // namespace triroute::plan
