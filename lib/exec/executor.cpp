#include "exec/executor.hpp"

#include <algorithm>

namespace triroute::exec {

Executor::Executor(const Layout& layout, Schedule schedule)
    : layout_(layout), ledger_(layout.jobs), candidates_(layout.candidates.size()), jobs_(layout.jobs.size()) {
  for (const Layout::Device& device : layout.devices) {
    devices_.push_back({.owner = std::vector(device.slots, -1),
                        .queues = std::vector<std::deque<int>>(device.pooled ? 0 : device.slots)});
  }
  for (int candidate = 0; candidate < std::ssize(candidates_); ++candidate) {
    jobs_[layout.candidates[candidate].job].candidates.push_back(candidate);
  }
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    for (const plan::Edge& edge : layout.jobs[job].needs) {
      if (!edge.streamed) continue;
      jobs_[job].depth = std::max(jobs_[job].depth, jobs_[edge.from].depth + 1);
      ++jobs_[job].unfinished_streams;
    }
    finish_if_done(static_cast<int>(job));
  }
  revise(std::move(schedule));
}

void Executor::revise(Schedule schedule) {
  schedule_ = std::move(schedule);
  wants_plan_ = false;
  awaited_trials_ = 0;
  for (Route& route : routes_) route.left = 0;
  for (DeviceState& device : devices_) device.awake.clear();
  std::vector<std::int64_t> credit;
  for (CandidateState& state : candidates_) {
    credit.push_back(state.taken);
    state.routes.clear();
    state.trial.reset();
  }

  for (const Schedule::Share& share : schedule_.shares) {
    const std::int64_t taken = std::min(share.items, credit[share.candidate]);
    credit[share.candidate] -= taken;
    const std::vector<int>& existing = candidates_[share.candidate].routes;
    const bool merges = pooled(share.candidate) && !existing.empty();
    Route& route = routes_[merges ? existing.front() : add_route({share.candidate, share.slot}, false)];
    route.left += share.items - taken;
    route.taken += taken;
    route.planned_finish = std::max(route.planned_finish, share.finish);
  }
  for (const Schedule::Trial& trial : schedule_.trials) {
    CandidateState& state = candidates_[trial.candidate];
    state.trial = trial;
    awaited_trials_ += trial.awaited ? 1 : 0;
    const std::int64_t items = layout_.jobs[layout_.candidates[trial.candidate].job].items;
    if (state.routes.empty()) add_route({.candidate = trial.candidate, .left = items, .trial_only = true}, false);
  }
  for (int job = 0; job < std::ssize(jobs_); ++job) {
    review_trials(job);
    wake(job);
  }
}

int Executor::add_route(const Route& route, bool first_in_line) {
  const int index = static_cast<int>(routes_.size());
  routes_.push_back(route);
  candidates_[route.candidate].routes.push_back(index);
  for (const auto& [device, slot] : fixed_slots(route)) {
    if (layout_.devices[device].pooled) continue;
    std::deque<int>& queue = devices_[device].queues[slot];
    queue.insert(first_in_line ? queue.begin() : queue.end(), index);
  }
  return index;
}

void Executor::finished(const Task& task, const Outcome& outcome) {
  now_ = std::max(now_, outcome.finish);
  --in_flight_;
  flights_[task.id].active = false;
  for (DeviceState& device : devices_) std::ranges::replace(device.owner, task.id, -1);
  jobs_[task.job].has_wrong = jobs_[task.job].has_wrong || outcome.tally.wrong > 0;
  if (outcome.status == Outcome::Status::fatal) stop(outcome.cause);
  if (task.kind == Task::Kind::finish) return job_finished(task.job);

  CandidateState& state = candidates_[task.candidate];
  --state.running;
  --jobs_[task.job].running;
  state.lane_busy[task.lane] = false;
  state.energy += outcome.energy;
  if (outcome.status == Outcome::Status::done && task.kind == Task::Kind::chunk) {
    chunk_finished(task, outcome);
  } else if (outcome.status == Outcome::Status::done) {
    state.stage = CandidateState::Stage::ready;
  } else if (!stopped()) {
    drop(task, outcome);
  }
  review_trials(task.job);
}

void Executor::chunk_finished(const Task& task, const Outcome& outcome) {
  CandidateState& state = candidates_[task.candidate];
  JobState& job = jobs_[task.job];
  const auto items = static_cast<double>(task.range.count);
  const double duration = std::max(0.0, outcome.finish - outcome.start - outcome.one_off);
  state.completed += task.range.count;
  if (outcome.tally.completed == 0) {
    ++state.fruitless_chunks;
  } else {
    ++state.chunks;
    state.busy += duration;
    state.largest_chunk = std::max(state.largest_chunk, task.range.count);
    state.bytes_per_item = (outcome.input_bytes + outcome.result_bytes) / items;
    job.result_bytes_per_item = outcome.result_bytes / items;
    job.joins = job.joins || outcome.joining > 0;
    note_pace(task.candidate, duration / items);
  }
  failed_ += outcome.tally.failed;
  job.has_failures = job.has_failures || outcome.tally.completed < task.range.count;

  ledger_.complete(task.job, task.range, layout_.candidates[task.candidate].device, outcome.finish);
  for (const int consumer : ledger_.consumers(task.job)) wake(consumer);
  finish_if_done(task.job);
}

/// A job whose items were all kept still ends only after the jobs that it needs.
void Executor::finish_if_done(int job) {
  JobState& state = jobs_[job];
  if (ledger_.done(job) < layout_.jobs[job].items || !ledger_.unblocked(job) || state.unfinished_streams > 0) return;
  if (!std::exchange(state.finishing, true)) launch({.kind = Task::Kind::finish, .job = job}, -1);
}

void Executor::job_finished(int job) {
  JobState& state = jobs_[job];
  for (const plan::Edge& edge : layout_.jobs[job].needs)
    state.has_wrong = state.has_wrong || jobs_[edge.from].has_wrong;
  for (const int consumer : ledger_.consumers(job)) {
    --jobs_[consumer].unfinished_streams;
    finish_if_done(consumer);
  }
  // Nothing will be published, so what was to follow this job must not act on its results.
  if (state.has_wrong || (state.has_failures && failed_ > layout_.max_failed)) return;
  ledger_.release(job);
  for (const int dependant : ledger_.dependants(job)) {
    wake(dependant);
    finish_if_done(dependant);
  }
}

void Executor::review_trials(int job) {
  constexpr int kChunksWanted = 4;
  constexpr int kMostFruitless = 16;
  constexpr double kLongEnoughAlone = 25;
  for (const int candidate : jobs_[job].candidates) {
    CandidateState& state = candidates_[candidate];
    if (!state.trial) continue;
    const bool timed = (state.chunks >= kChunksWanted && state.busy >= state.trial->seconds) ||
                       (state.chunks >= 2 && state.busy >= kLongEnoughAlone * state.trial->seconds) ||
                       state.fruitless_chunks > kMostFruitless;
    const bool has_items = !std::ranges::all_of(state.routes, [&](int route) { return spent(route); });
    if (!timed && state.stage != CandidateState::Stage::dropped && (has_items || state.running > 0)) continue;

    for (const int route : state.routes) {
      devices_[layout_.candidates[candidate].device].awake.erase(priority(route));
      if (routes_[route].trial_only) routes_[route].left = 0;
    }
    awaited_trials_ -= state.trial->awaited ? 1 : 0;
    state.trial.reset();
    wants_plan_ = wants_plan_ || awaited_trials_ == 0;
    wake(job);
  }
}

void Executor::stop(std::string cause) {
  if (!stopped()) stop_cause_ = std::move(cause);
}

std::vector<Task> Executor::advance(double now) {
  now_ = std::max(now_, now);
  timer_.reset();
  const auto is_unbounded = [&](const Flight& flight) {
    return flight.active && flight.route >= 0 &&
           !layout_.jobs[layout_.candidates[routes_[flight.route].candidate].job].has_timeout;
  };
  if (layout_.time_limit && now_ >= *layout_.time_limit && std::ranges::any_of(flights_, is_unbounded)) {
    stop(
        R"(the run was stopped at ten times its deadline, or 60 s if that is later, with a job at work that has no "timeout")");
  }
  if (stopped()) {
    in_flight_ -= static_cast<int>(std::exchange(outbox_, {}).size());
    return {};
  }
  dispatch();
  watch_overdue();
  while (behind_ && rebalance()) {
    dispatch();
    watch_overdue();
  }
  if (in_flight_ == 0 && !timer_) dispatch_out_of_order();
  if (in_flight_ > 0 && layout_.time_limit) must_wait_until(*layout_.time_limit);
  return std::exchange(outbox_, {});
}

void Executor::wake(int job) {
  if (!ledger_.unblocked(job)) return;
  for (const int candidate : jobs_[job].candidates) {
    const CandidateState& state = candidates_[candidate];
    // A consumer is prepared while its first items are being made, but not long before.
    const auto is_running = [&](const plan::Edge& edge) { return edge.streamed && jobs_[edge.from].running > 0; };
    if (!pooled(candidate) || (ledger_.ready(job) == 0 && std::ranges::none_of(layout_.jobs[job].needs, is_running)))
      continue;
    for (const int route : state.routes) {
      if (!spent(route)) devices_[layout_.candidates[candidate].device].awake.insert(priority(route));
    }
  }
}

Executor::Priority Executor::priority(int route) const {
  const int candidate = routes_[route].candidate;
  return {!candidates_[candidate].trial, -jobs_[layout_.candidates[candidate].job].depth, route};
}

bool Executor::spent(int route) const {
  return routes_[route].left <= 0 || ledger_.unstarted(layout_.candidates[routes_[route].candidate].job) == 0;
}

int Executor::lanes(int candidate) const {
  const Layout::Candidate& layout = layout_.candidates[candidate];
  int lanes = layout.holds >= 0 ? 1 : layout_.devices[layout.device].slots / layout.width;
  for (const int limit : {layout.max_lanes, layout_.jobs[layout.job].max_lanes}) {
    if (limit > 0) lanes = std::min(lanes, limit);
  }
  return lanes;
}

}  // namespace triroute::exec
