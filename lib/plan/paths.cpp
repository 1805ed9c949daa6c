#include "plan/paths.hpp"

#include <cmath>

#include "plan/model.hpp"

namespace triroute::plan {
namespace {

/// The soonest that a job can be done, by where it runs.
struct Soonest {
  double finish = kNever;
  int device = -1;            ///< where that is; -1 for a job that could be on several at once
  double elsewhere = kNever;  ///< on any other
  double first_item = kNever;

  void offer(double time, int where) {
    if (where != device) elsewhere = std::min(elsewhere, std::max(time, finish));
    if (time >= finish) return;
    finish = time;
    device = where;
  }

  /// When its results can be on `where`.
  double on(int where, double transfer) const {
    return device < 0 || device == where ? finish : std::min(elsewhere, finish + transfer);
  }
};

/// A lower bound on when the job's items are done, where each option can begin on them at its time in `begins`.
double divided_finish(const Problem& problem, const Job& job, const std::vector<double>& begins, double alone) {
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

/// The least time from the start of an option's first item to the end of its last, if it takes them all.
double least_work(const Problem& problem, const Job& job, const Option& option) {
  return divide_up(job.items, lanes_of(problem, job, option)) * option.time;
}

bool spans_devices(const Job& job) {
  const auto is_elsewhere = [&](const Option& option) { return option.device != job.options.front().device; };
  return std::any_of(job.options.begin(), job.options.end(), is_elsewhere);
}

}  // namespace

std::vector<Earliest> earliest_times(const Problem& problem) {
  std::vector<Earliest> times(problem.jobs.size(), {kNever});
  std::vector<Soonest> soonest(problem.jobs.size());
  std::vector<double> durations(problem.jobs.size(), kNever);
  std::vector<double> begins;
  for (std::size_t index = 0; index < times.size(); ++index) {
    const Job& job = problem.jobs[index];
    Soonest& own = soonest[index];
    double drained = kNever;  // the last item to come down a stream still has to be run
    begins.clear();
    for (const Option& option : job.options) {
      double ready = problem.start;
      double first_fed = 0;
      double last_fed = 0;
      for (const Edge& edge : job.needs) {
        double& wait = edge.streamed ? last_fed : ready;
        wait = std::max(wait, soonest[edge.from].on(option.device, edge.transfer));
        if (edge.streamed) first_fed = std::max(first_fed, soonest[edge.from].first_item);
      }
      const double item_time = job.items > 0 ? option.time : 0;
      const double begin = begins.emplace_back(std::max(ready + option.setup, first_fed));
      const double work = least_work(problem, job, option);
      own.offer(std::max(begin + work, last_fed + item_time), option.device);
      own.first_item = std::min(own.first_item, begin + item_time);
      drained = std::min(drained, last_fed + item_time);
      times[index].start = std::min(times[index].start, ready);
      durations[index] = std::min(durations[index], option.setup + work);
    }
    if (job.items > 1 && job.max_lanes != 1 && job.options.size() > 1) {
      const double finish = std::max(drained, divided_finish(problem, job, begins, own.finish));
      own = {finish, spans_devices(job) ? -1 : own.device, kNever, own.first_item};
      durations[index] = 0;
    }
    times[index].finish = own.finish;
  }
  for (std::size_t index = times.size(); index-- > 0;) {
    for (const Edge& edge : problem.jobs[index].needs) {
      const double after = times[index].after + (edge.streamed ? 0 : durations[index]);
      times[edge.from].after = std::max(times[edge.from].after, after);
    }
  }
  return times;
}

}  // namespace triroute::plan
