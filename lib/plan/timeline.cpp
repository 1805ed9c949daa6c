#include "plan/timeline.hpp"

#include "plan/model.hpp"

namespace triroute::plan {

Timeline::Timeline(const Problem& problem, Streams streams)
    : problem_(&problem),
      streams_(streams),
      first_slot_(slot_offsets(problem)),
      streaming_(problem.jobs.size()),
      jobs_(problem.jobs.size()),
      replay_(problem) {
  for (std::size_t job = 0; job < problem.jobs.size(); ++job) {
    for (const Edge& edge : problem.jobs[job].needs) {
      if (edge.streamed) streaming_[job] = streaming_[edge.from] = 1;
    }
  }
  clear();
}

void Timeline::clear() {
  free_.assign(first_slot_.back(), problem_->start);
  powered_.assign(problem_->devices.size(), 0);
  replay_.clear();
  routes_.clear();
  end_ = problem_->start;
  energy_ = problem_->fixed_energy;
  options_used_ = 0;
}

void Timeline::add_job(std::span<const Route> routes) {
  const int index = routes.front().job;
  const Job& job = problem_->jobs[index];
  jobs_[index] = {};
  begins_.clear();
  int current = -1;
  double setup_end = 0;
  for (Route route : routes) {
    const Option& option = job.options[route.option];
    route.pays_setup = route.option != current;
    route.start = std::max(lane_free(option, route.slot), route.pays_setup ? ready(index, option.device) : setup_end);
    if (route.pays_setup) {
      current = route.option;
      setup_end = route.start + option.setup;
      energy_ += option.setup_energy;
      ++options_used_;
    }
    const double begin = begins_.emplace_back(std::max(route.start, setup_end));
    route.finish = begin + route.items * option.time;
    if (streaming_[index]) route.finish = flow(route, static_cast<int>(routes.size()), begin);
    routes_.push_back(route);
  }
  const std::span added = std::span(routes_).last(routes.size());
  if (streaming_[index] && streams_ == Streams::replayed) replay_.run(added, begins_);
  for (const Route& route : added) occupy(route, job.options[route.option]);
}

void Timeline::add_jobs(std::span<const Route> routes) {
  while (!routes.empty()) {
    const auto job = first_job_of(routes);
    add_job(job);
    routes = routes.subspan(job.size());
  }
}

double Timeline::ready(int job, int device) const {
  double time = problem_->start;
  for (const Edge& edge : problem_->jobs[job].needs) {
    if (edge.streamed) continue;
    const JobTimes& before = jobs_[edge.from];
    time = std::max(time, before.finish + (before.device == device ? 0 : edge.transfer));
    if (before.device == device && before.finish_elsewhere >= 0) {
      time = std::max(time, before.finish_elsewhere + edge.transfer);
    }
  }
  return time;
}

double Timeline::first_fed(int job, int device) const {
  double time = 0;
  if (!streaming_[job]) return time;
  for (const Edge& edge : problem_->jobs[job].needs) {
    if (edge.streamed) time = std::max(time, jobs_[edge.from].supply.first + stream_transfer(edge, device));
  }
  return time;
}

double Timeline::lane_free(const Option& option, int slot) const {
  const auto own = slots_free(option.device).subspan(slot, option.width);
  const double time = *std::max_element(own.begin(), own.end());
  if (option.holds < 0) return time;
  const auto held = slots_free(option.holds);
  return std::max(time, *std::max_element(held.begin(), held.end()));
}

std::span<const double> Timeline::slots_free(int device) const {
  return {free_.data() + first_slot_[device], free_.data() + first_slot_[device + 1]};
}

Point Timeline::point() const {
  const double time = end_ + problem_->join;
  return {time, energy_ + idle_power_of(*problem_, powered_) * time};
}

double Timeline::stream_transfer(const Edge& edge, int device) const {
  const JobTimes& producer = jobs_[edge.from];
  return producer.device == device && producer.finish_elsewhere < 0 ? 0 : edge.transfer;
}

double Timeline::flow(const Route& route, int routes, double begin) {
  const Job& job = problem_->jobs[route.job];
  const Option& option = job.options[route.option];
  Flow flow(job, routes, route.items, option.time, begin);
  for (const Edge& edge : job.needs) {
    if (!edge.streamed) continue;
    flow.wait_for(problem_->jobs[edge.from], jobs_[edge.from].supply, stream_transfer(edge, option.device));
  }
  flow.cover(jobs_[route.job].supply);
  return flow.finish();
}

void Timeline::occupy(const Route& route, const Option& option) {
  std::fill_n(free_.begin() + first_slot_[option.device] + route.slot, option.width, route.finish);
  powered_[option.device] = 1;
  if (option.holds >= 0) {
    std::fill_n(free_.begin() + first_slot_[option.holds], problem_->devices[option.holds].slots, route.finish);
    powered_[option.holds] = 1;
  }
  JobTimes& job = jobs_[route.job];
  if (job.device >= 0 && job.device != option.device) {
    job.finish_elsewhere = std::max(job.finish_elsewhere, std::min(job.finish, route.finish));
  }
  job.supply.last = std::max(job.supply.last, route.finish);
  if (route.finish >= job.finish) {
    job.finish = route.finish;
    job.device = option.device;
  }
  end_ = std::max(end_, route.finish);
  energy_ += route.items * option.energy;
}

std::span<const Route> first_job_of(std::span<const Route> routes) {
  std::size_t count = 1;
  while (count < routes.size() && routes[count].job == routes.front().job) ++count;
  return routes.first(count);
}

}  // namespace triroute::plan
