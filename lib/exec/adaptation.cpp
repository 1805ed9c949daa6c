// How the executor moves unstarted items: from routes that run late, and from routes that have been dropped.
#include <algorithm>
#include <cmath>

#include "exec/executor.hpp"
#include "plan/planner.hpp"

namespace triroute::exec {
namespace {

/// Less than this is noise, as a share of the time in question.
constexpr double kNoticeable = 0.05;
/// Routes further back on a device are looked at when they come forward.
constexpr int kRoutesExamined = 8;

}  // namespace

double Executor::pace_of(int candidate) const {
  return candidates_[candidate].pace.value_or(schedule_.costs[candidate].time);
}

void Executor::note_pace(int candidate, double pace) {
  // A real device's pace is smoothed, so that one disturbed chunk does not make it look slow.
  constexpr double kMostSlowing = 2;
  std::optional<double>& known = candidates_[candidate].pace;
  known = known && pooled(candidate) ? (*known + std::min(pace, *known * (2 * kMostSlowing - 1))) / 2 : pace;
  if (pooled(candidate)) known = std::max(*known, 1e-9);
  behind_ = behind_ || pooled(candidate) || pace > schedule_.costs[candidate].time * (1 + kNoticeable);
}

/// A chunk that has not come back shows its route to be slow, however long it finally takes.
void Executor::watch_overdue() {
  for (Flight& flight : flights_) {
    if (!flight.active || !flight.overdue) continue;
    if (*flight.overdue <= now_) {
      note_pace(routes_[flight.route].candidate, (now_ - flight.start) / flight.items);
      flight.overdue = now_ + (now_ - flight.start);
    }
    if (spent(flight.route) || !std::isfinite(*flight.overdue) || !must_wait_until(*flight.overdue))
      flight.overdue.reset();
  }
}

bool Executor::rebalance() {
  if (std::ranges::none_of(devices_,
                           [](const DeviceState& device) { return std::ranges::count(device.owner, -1) > 0; }))
    return false;
  for (DeviceState& device : devices_) {
    int examined = 0;
    for (auto next = device.awake.begin(); next != device.awake.end() && examined++ < kRoutesExamined; ++next) {
      if (relieve(std::get<2>(*next), now_)) return true;
    }
    for (std::size_t slot = 0; slot < device.queues.size(); ++slot) {
      double begins = now_;
      if (const int task = device.owner[slot]; task >= 0) {
        begins = std::max(
            now_, flights_[task].start + flights_[task].items * pace_of(routes_[flights_[task].route].candidate));
      }
      for (std::size_t place = 0; place < std::min<std::size_t>(device.queues[slot].size(), kRoutesExamined); ++place) {
        const int route = device.queues[slot][place];
        if (relieve(route, begins)) return true;
        begins += std::max<std::int64_t>(routes_[route].left, 0) * pace_of(routes_[route].candidate);
      }
    }
  }
  return false;
}

/// A slot on which this candidate could start at once without holding up anything that is ready.
std::optional<int> Executor::idle_slot(int candidate) {
  const Layout::Candidate& layout = layout_.candidates[candidate];
  const CandidateState& state = candidates_[candidate];
  const auto live = std::ranges::count_if(state.routes, [&](int route) { return !spent(route); });
  if (!layout.allowed || state.stage == CandidateState::Stage::dropped || !schedule_.costs[candidate].known() ||
      live >= (pooled(candidate) ? 1 : lanes(candidate))) {
    return std::nullopt;
  }
  // A route that is only waiting for a stream keeps its slot; one whose job cannot start yet does not.
  const auto is_claimed = [&](const std::pair<int, int>& slot) {
    const int route = layout_.devices[slot.first].pooled ? -1 : head(slot.first, slot.second);
    return route >= 0 && ledger_.unblocked(layout_.candidates[routes_[route].candidate].job);
  };
  for (int slot = 0; slot + layout.width <= layout_.devices[layout.device].slots; ++slot) {
    const auto slots = free_slots({candidate, slot});
    if (!slots.empty() && std::ranges::none_of(slots, is_claimed)) return slot;
    if (pooled(candidate)) break;
  }
  return std::nullopt;
}

/// Gives some of a late route's items to the idle candidate that shortens it most, as far as the energy budget allows.
bool Executor::relieve(int index, double begins) {
  const Route late = routes_[index];
  const int job = layout_.candidates[late.candidate].job;
  if (jobs_[job].candidates.size() < 2 || spent(index) || late.trial_only || !ledger_.unblocked(job)) return false;
  const auto rate_of = [&](int candidate) { return pace_of(candidate) / (pooled(candidate) ? lanes(candidate) : 1); };
  const std::int64_t left = std::min(late.left, ledger_.unstarted(job));
  const double finish = begins + left * rate_of(late.candidate);
  if (finish <= late.planned_finish * (1 + kNoticeable)) return false;

  const bool is_last = ledger_.consumers(job).empty() && ledger_.dependants(job).empty();
  const auto run_end = [&](double route_end) {
    return std::max(schedule_.end,
                    is_last ? route_end + schedule_.join : schedule_.end + route_end - late.planned_finish);
  };
  if (schedule_.thrifty && plan::keeps(run_end(finish), schedule_.deadline)) return false;

  std::optional<Route> best;
  double best_finish = finish - kNoticeable * (finish - now_);
  for (const int candidate : jobs_[job].candidates) {
    const std::optional<int> slot = idle_slot(candidate);
    if (!slot) continue;
    const int device = layout_.candidates[candidate].device;
    // Two routes on one pool of cores only take turns.
    if (pooled(candidate) && device == layout_.candidates[late.candidate].device) continue;
    const Cost& cost = schedule_.costs[candidate];
    const bool cold = candidates_[candidate].stage == CandidateState::Stage::cold;
    const double ready = std::max(now_, ledger_.arrival(job, device)) + (cold ? cost.setup : 0);
    const auto finish_with = [&](std::int64_t moved) {
      return std::max(ready + moved * rate_of(candidate), moved < left ? finish - moved * rate_of(late.candidate) : 0);
    };
    const double even = (finish - ready) / (rate_of(candidate) + rate_of(late.candidate));
    if (!(even > 0)) continue;
    auto items = static_cast<std::int64_t>(std::min<double>(std::ceil(even), left));
    if (items > 1 && finish_with(items - 1) < finish_with(items)) --items;
    if (schedule_.thrifty) {
      const double excess = run_end(finish) - *schedule_.deadline * (1 - kNoticeable);
      items = static_cast<std::int64_t>(std::min<double>(items, std::ceil(excess / rate_of(late.candidate))));
    }
    if (schedule_.energy_budget) {
      const double unmoved = projected_energy(run_end(finish), late.candidate, candidate, 0);
      const auto affordable = [&](std::int64_t moved) {
        const double energy = projected_energy(run_end(finish_with(moved)), late.candidate, candidate, moved);
        return plan::keeps(energy, schedule_.energy_budget) || energy <= unmoved;
      };
      if (!affordable(items)) {
        std::int64_t too_many = std::exchange(items, 0);
        while (too_many - items > 1) (affordable((items + too_many) / 2) ? items : too_many) = (items + too_many) / 2;
      }
    }
    if (items == 0 || finish_with(items) >= best_finish) continue;
    best_finish = finish_with(items);
    best = {.candidate = candidate, .slot = *slot, .left = items, .planned_finish = late.planned_finish};
  }
  if (!best) return false;
  routes_[index].left = left - best->left;
  move(late.candidate, *best, false);
  return true;
}

/// The whole run's energy if it ended at `end`, with so many unstarted items moved between two candidates.
double Executor::projected_energy(double end, int from, int to, std::int64_t moved) const {
  double energy = schedule_.fixed_energy;
  std::vector<bool> on(devices_.size());
  for (int candidate = 0; candidate < std::ssize(candidates_); ++candidate) {
    const CandidateState& state = candidates_[candidate];
    const Cost& cost = schedule_.costs[candidate];
    std::int64_t to_come =
        state.taken - state.completed + (candidate == to ? moved : 0) - (candidate == from ? moved : 0);
    for (const int route : state.routes) to_come += spent(route) ? 0 : routes_[route].left;
    if (to_come == 0 && state.stage == CandidateState::Stage::cold) continue;
    // A real device draws its power for as long as it takes.
    const double stretch = pooled(candidate) && cost.time > 0 ? pace_of(candidate) / cost.time : 1;
    const bool set_up = state.stage >= CandidateState::Stage::ready;
    energy += state.energy + to_come * cost.energy * stretch + (set_up ? 0 : cost.setup_energy);
    on[layout_.candidates[candidate].device] = true;
    if (const int held = layout_.candidates[candidate].holds; held >= 0) on[held] = true;
  }
  for (std::size_t device = 0; device < on.size(); ++device) {
    if (on[device] || layout_.devices[device].always_on) energy += layout_.devices[device].idle_power * end;
  }
  return energy;
}

void Executor::move(int from, const Route& to, bool forced) {
  add_route(to, true);
  moves_.push_back({now_, from, to.candidate, to.slot, to.left, forced});
  wake(layout_.candidates[to.candidate].job);
}

/// Takes a candidate out of the run, and gives its items to the quickest that the manifest allows in its place.
void Executor::drop(const Task& task, const Outcome& outcome) {
  CandidateState& state = candidates_[task.candidate];
  state.stage = CandidateState::Stage::dropped;
  state.taken -= task.range.count;
  if (task.range.count > 0) ledger_.give_back(task.job, task.range);
  for (const int route : state.routes) routes_[route].left = 0;

  const bool imprecise = outcome.status == Outcome::Status::imprecise;
  std::int64_t orphans = ledger_.unstarted(task.job);
  std::optional<int> heir;
  const auto slowness = [&](int candidate) {
    return schedule_.costs[candidate].known() ? pace_of(candidate) / lanes(candidate) : INFINITY;
  };
  for (const int candidate : jobs_[task.job].candidates) {
    for (const int route : candidates_[candidate].routes)
      orphans -= routes_[route].trial_only ? 0 : std::max<std::int64_t>(routes_[route].left, 0);
    const Layout::Candidate& layout = layout_.candidates[candidate];
    if (candidates_[candidate].stage == CandidateState::Stage::dropped ||
        !(imprecise ? layout.allowed : layout.fallback))
      continue;
    if (!heir || slowness(candidate) < slowness(*heir)) heir = candidate;
  }
  if (!heir) return stop(outcome.cause);
  wants_plan_ = wants_plan_ || (pooled(*heir) && imprecise);
  const int parts = pooled(*heir) ? 1 : lanes(*heir);
  for (int part = 0; part < parts && orphans > 0; ++part) {
    const std::int64_t items = divide_up(orphans, parts - part);
    move(task.candidate,
         {.candidate = *heir,
          .slot = part * layout_.candidates[*heir].width,
          .left = items,
          .planned_finish = now_,
          .took_over = !imprecise},
         true);
    orphans -= items;
  }
  behind_ = true;
  wake(task.job);
}

}  // namespace triroute::exec
