#include "plan/model.hpp"
#include "plan/planner.hpp"
#include "plan/spread.hpp"
#include "plan/timeline.hpp"

namespace triroute::plan {
namespace {

/// Re-timing the plan once for each option is quadratic; past this many routes in all, each is estimated instead.
constexpr std::int64_t kMostRetimedRoutes = 100'000;

/// Answers "what if this job were on that option" by timing the whole plan again.
class Retimer {
 public:
  Retimer(const Problem& problem, const Plan& plan)
      : routes_(plan.routes), timeline_(problem, Timeline::Streams::replayed), spreader_(problem) {}

  Point moved(std::span<const Route> own, int option) {
    const int job = own.front().job;
    const auto before = routes_.first(own.data() - routes_.data());
    timeline_.clear();
    timeline_.add_jobs(before);
    timeline_.add_job(spreader_.spread_on(timeline_, job, option));
    timeline_.add_jobs(routes_.subspan(before.size() + own.size()));
    return timeline_.point();
  }

 private:
  std::span<const Route> routes_;
  Timeline timeline_;
  Spreader spreader_;
};

/// Answers it from the job's neighbours and the load on the device. Among so many jobs, one that leaves a device is
/// taken not to shorten the run.
class Estimator {
 public:
  Estimator(const Problem& problem, const Plan& plan)
      : problem_(problem), timeline_(problem), mean_end_(problem.devices.size()) {
    timeline_.add_jobs(plan.routes);
    whole_ = {plan.time.value, plan.energy.value};
    std::vector<double> durations(problem.jobs.size());
    for (const Route& route : plan.routes) {
      durations[route.job] = std::max(durations[route.job], route.finish - route.start);
    }
    tails_ = tails_of(problem, durations);
    idle_power_ = idle_power_of(problem, timeline_.powered());
    for (int device = 0; device < std::ssize(mean_end_); ++device) {
      for (const double free : timeline_.slots_free(device)) mean_end_[device] += free / problem.devices[device].slots;
    }
  }

  Point moved(std::span<const Route> own, int index) const {
    const Job& job = problem_.jobs[own.front().job];
    const Option& option = job.options[index];
    double energy = whole_.energy + whole_energy(job, option);
    double slot_time = whole_time(job, option) * option.width;
    for (const Route& route : own) {
      const Option& old = job.options[route.option];
      energy -= route.items * old.energy + (route.pays_setup ? old.setup_energy : 0);
      if (old.device == option.device) slot_time -= (route.finish - route.start) * old.width;
    }
    const double by_load = mean_end_[option.device] + slot_time / problem_.devices[option.device].slots;
    const double by_chain =
        timeline_.ready(own.front().job, option.device) + spread_time(problem_, job, option) + tails_[own.front().job];
    const double time = std::max(whole_.time, std::max(by_load, by_chain) + problem_.join);
    for (const int device : {option.device, option.holds}) {
      const bool is_off = device >= 0 && !timeline_.powered()[device] && !problem_.devices[device].always_on;
      if (is_off) energy += problem_.devices[device].idle_power * time;
    }
    return {time, energy + idle_power_ * (time - whole_.time)};
  }

 private:
  const Problem& problem_;
  Timeline timeline_;
  Point whole_;
  double idle_power_ = 0;
  std::vector<double> mean_end_;
  std::vector<double> tails_;
};

template <typename Judge>
std::vector<std::vector<Point>> judge_each(const Problem& problem, const Plan& plan, Judge&& judge) {
  std::vector<std::vector<Point>> points(problem.jobs.size());
  for (std::span<const Route> rest = plan.routes; !rest.empty();) {
    const auto own = first_job_of(rest);
    rest = rest.subspan(own.size());
    const int job = own.front().job;
    points[job].assign(problem.jobs[job].options.size(), {plan.time.value, plan.energy.value});
    for (int option = 0; option < std::ssize(points[job]); ++option) {
      if (own.front().option != option || own.back().option != option) points[job][option] = judge.moved(own, option);
    }
  }
  return points;
}

}  // namespace

std::vector<std::vector<Point>> alternatives(const Problem& problem, const Plan& plan) {
  const std::int64_t options = option_offsets(problem).back();
  if (options * std::ssize(plan.routes) > kMostRetimedRoutes)
    return judge_each(problem, plan, Estimator(problem, plan));
  return judge_each(problem, plan, Retimer(problem, plan));
}

}  // namespace triroute::plan
