#include "plan/paths.hpp"

#include <cmath>
#include <span>

#include "plan/model.hpp"

namespace triroute::plan {
namespace {

/// The soonest that a job can be done, by where it runs.
struct Soonest {
  double alone = kNever;      ///< on any one device
  int device = -1;            ///< where that is
  double elsewhere = kNever;  ///< on any other one
  double finish = kNever;     ///< on as many as it likes
  double first_item = kNever;
  double first_route = kNever;

  void offer(double time, int where) {
    if (where != device) elsewhere = std::min(elsewhere, std::max(time, alone));
    if (time >= alone) return;
    alone = finish = first_route = time;
    device = where;
  }

  /// When its results can be on `where`: either all were made there, or some route's had to travel.
  double on(int where, double transfer) const {
    return std::max(finish, std::min(device == where ? alone : elsewhere, first_route + transfer));
  }
};

/// The least time from the start of an option's first item to the end of its last, if it takes them all.
double least_work(const Problem& problem, const Job& job, const Option& option) {
  return divide_up(job.items, lanes_of(problem, job, option)) * option.time;
}

bool can_use_several_options(const Job& job) { return job.items > 1 && job.max_lanes != 1 && job.options.size() > 1; }

/// A lower bound on when the job's items are done, where each option can begin on them at its time in `begins`.
double least_finish(const Problem& problem, const Job& job, std::span<const double> begins) {
  double alone = kNever;
  for (std::size_t index = 0; index < begins.size(); ++index) {
    alone = std::min(alone, begins[index] + least_work(problem, job, job.options[index]));
  }
  if (!can_use_several_options(job)) return alone;

  std::vector<double> by_device(problem.devices.size());
  const auto done_by = [&](double time) {
    double items = 0;
    for (const Option& option : job.options) by_device[option.device] = 0;
    for (std::size_t index = 0; index < begins.size(); ++index) {
      const Option& option = job.options[index];
      if (time < begins[index]) continue;
      if (option.time == 0) return true;
      const double count = lanes_of(problem, job, option) * std::floor((time - begins[index]) / option.time);
      const double rival = option.holds < 0 ? by_device[option.device] : 0;  // only one of them is used
      items += std::max(0.0, count - rival);
      if (option.holds < 0) by_device[option.device] = std::max(rival, count);
    }
    return items >= job.items;
  };
  constexpr double kPrecision = 1e-12;
  if (!done_by(alone * (1 - kPrecision))) return alone;
  double low = 0;
  for (double high = alone; high - low > kPrecision * alone;) {
    const double middle = (low + high) / 2;
    (done_by(middle) ? high : low) = middle;
  }
  return low;
}

bool holds_devices(const Job& job) {
  return std::any_of(job.options.begin(), job.options.end(), [](const Option& option) { return option.holds >= 0; });
}

/// The last item to come down a stream still has to be run, though a split job may do that wherever it was made.
double drained(const Job& job, const std::vector<Soonest>& before) {
  double quickest = kNever;
  for (const Option& option : job.options) quickest = std::min(quickest, option.time);
  double time = 0;
  for (const Edge& edge : job.needs) time = std::max(time, before[edge.from].finish + quickest);
  return time;
}

/// Follows the edges forward to one more job, and adds it to `paths`.
Soonest reach(const Problem& problem, const Job& job, const std::vector<Soonest>& before, Paths& paths) {
  Soonest own;
  double start = kNever;
  for (const Option& option : job.options) {
    double ready = problem.start;
    double first_fed = 0;
    double last_fed = 0;
    for (const Edge& edge : job.needs) {
      double& wait = edge.streamed ? last_fed : ready;
      wait = std::max(wait, before[edge.from].on(option.device, edge.transfer));
      if (edge.streamed) first_fed = std::max(first_fed, before[edge.from].first_item);
    }
    const double item_time = job.items > 0 ? option.time : 0;
    const double begin = paths.begins.emplace_back(std::max(ready + option.setup, first_fed));
    own.offer(std::max(begin + least_work(problem, job, option), last_fed + item_time), option.device);
    own.first_item = std::min(own.first_item, begin + item_time);
    start = std::min(start, ready);
  }
  if (can_use_several_options(job)) {
    const auto begins = std::span(paths.begins).last(job.options.size());
    own.finish = std::max(least_finish(problem, job, begins), drained(job, before));
    own.first_route = own.first_item;
    if (holds_devices(job)) own.alone = own.elsewhere = own.finish;  // several of its options can share a device
  }
  paths.jobs.push_back({start, own.finish});
  return own;
}

}  // namespace

Paths trace_paths(const Problem& problem) {
  Paths paths;
  std::vector<Soonest> soonest;
  soonest.reserve(problem.jobs.size());
  for (const Job& job : problem.jobs) soonest.push_back(reach(problem, job, soonest, paths));

  std::vector<double> setups;
  for (std::size_t index = problem.jobs.size(); index-- > 0;) {
    const Job& job = problem.jobs[index];
    if (job.needs.empty()) continue;
    setups.clear();
    for (const Option& option : job.options) setups.push_back(option.setup);
    const double duration = least_finish(problem, job, setups);
    for (const Edge& edge : job.needs) {
      double& after = paths.jobs[edge.from].after;
      after = std::max(after, paths.jobs[index].after + (edge.streamed ? 0 : duration));
    }
  }
  return paths;
}

}  // namespace triroute::plan
