#include "pipeline/steering.hpp"

#include <algorithm>
#include <cmath>

#include "core/clock.hpp"
#include "pipeline/energy_steering.hpp"
#include "pipeline/shard.hpp"

namespace triroute {
namespace {

/// Seconds of a route's own time. A short trial is enough to choose by; a refusal or a printed plan needs a long one.
constexpr double kShortTrial = 0.02;
constexpr double kLongTrial = 0.25;
/// A real run is refused only where it is this far over. Past the second figure, a short trial cannot be that wrong.
constexpr double kRefusalMargin = 1.25;
constexpr double kBeyondDoubt = 5;
/// Each revision plans every job, so their number has to stay bounded.
constexpr int kMostRevisions = 8;
/// A model this heavy takes long to compile and gains from narrowing, and so many items repay verifying that.
constexpr double kHeavyOperations = 2e9;
constexpr std::int64_t kManyItems = 32;

}  // namespace

Steering::Steering(const Batch& batch, plan::Effort effort, Purpose purpose)
    : batch_(batch),
      effort_(effort),
      purpose_(purpose),
      start_(batch.platform->now()),
      full_layout_(lay_out(batch)),
      runs_(batch.jobs.size(), purpose != Purpose::measure),
      tried_(batch.routing.candidates.size()) {
  full_layout_.fail_fast = batch.fail_fast && purpose != Purpose::measure;
  for (std::size_t job = 0; job < batch.jobs.size(); ++job)
    full_layout_.jobs[job].timed_singly = batch.jobs[job].targets.latency_p95.has_value();
  if (purpose == Purpose::measure) {
    // A job that only has to follow another has no side effects to get out of order, so it can be timed at once.
    partial_layout_ = full_layout_;
    partial_layout_->time_limit.reset();
    for (std::size_t job = 0; job < partial_layout_->jobs.size(); ++job) {
      std::erase_if(partial_layout_->jobs[job].needs, [&](const plan::Edge& edge) {
        return !edge.streamed && (partial_layout_->jobs[edge.from].items > 1 ||
                                  std::ranges::count(batch.jobs[job].operands, edge.from, &Operand::producer) == 0);
      });
    }
  }
  for (const exec::Layout::Job& job : layout().jobs) {
    const auto flows = [&](const plan::Edge& edge) {
      return measurable_now_[edge.from] && (edge.streamed || layout().jobs[edge.from].items == 1);
    };
    measurable_now_.push_back(!job.command && std::ranges::all_of(job.needs, flows));
  }
}

void Steering::keep(std::vector<std::vector<Range>> items) {
  purpose_ = Purpose::forced_run;
  for (std::size_t job = 0; job < items.size(); ++job) full_layout_.jobs[job].kept = std::move(items[job]);
}

double Steering::share_left(int job) const {
  const exec::Layout::Job& layout = full_layout_.jobs[job];
  std::int64_t left = layout.items;
  for (const Range kept : layout.kept) left -= kept.count;
  return static_cast<double>(left) / static_cast<double>(layout.items);
}

void Steering::start_again(std::vector<bool> jobs, const exec::RunRecord& seen) {
  runs_ = std::move(jobs);
  keep(std::vector<std::vector<Range>>(runs_.size()));
  partial_layout_ = full_layout_;
  for (exec::Layout::Job& job : partial_layout_->jobs)
    std::erase_if(job.needs, [&](const plan::Edge& edge) { return !runs_[edge.from]; });
  for (std::size_t candidate = 0; candidate < seen.dropped.size(); ++candidate) {
    if (seen.dropped[candidate])
      partial_layout_->candidates[candidate].allowed = partial_layout_->candidates[candidate].fallback = false;
  }
}

void Steering::replan(const exec::RunRecord& seen) {
  const double began = steady_seconds();
  read_meters(batch_);
  outlook_.costs.clear();
  for (const Candidate& candidate : batch_.routing.candidates) {
    outlook_.costs.push_back(
        batch_.platform->cost(candidate, batch_.jobs[candidate.job], seen.samples[outlook_.costs.size()]));
  }
  outlook_.dropped = seen.dropped;
  // The planner wants whole jobs, so what is kept of one makes each of its items cheaper.
  std::vector<Cost> costs = outlook_.costs;
  for (std::size_t candidate = 0; candidate < costs.size(); ++candidate) {
    const double share = share_left(full_layout_.candidates[candidate].job);
    costs[candidate].time *= share;
    costs[candidate].energy *= share;
    if (share == 0) costs[candidate].setup = costs[candidate].setup_energy = 0;
  }
  std::vector<bool> left_out = seen.dropped;
  for (int candidate = 0; candidate < std::ssize(left_out); ++candidate)
    left_out[candidate] = left_out[candidate] || yields_to_narrower(candidate, seen.dropped);
  outlook_.table = tabulate(batch_, full_layout_, costs, left_out, start_);
  outlook_.plan = plan_for_share(outlook_.table.problem, batch_.share, effort_);
  outlook_.costs_known = std::ranges::all_of(outlook_.plan.routes, [&](const plan::Route& route) {
    return outlook_.costs[outlook_.table.candidate_of(route)].known();
  });
  outlook_.planning_time += steady_seconds() - began;
}

std::optional<exec::Schedule> Steering::decide(const exec::RunRecord& seen) {
  do {
    replan(seen);
  } while (plan_lacks_a_meter(batch_, outlook_));
  const bool may_refuse =
      purpose_ == Purpose::run && (batch_.deadline || batch_.energy_budget) && !seen.command_started;
  const bool misses = outlook_.plan.fit != plan::Fit::fits;
  if (batch_.platform->simulated) {
    refused_ = purpose_ != Purpose::measure && (!outlook_.costs_known || (may_refuse && misses));
    return refused_ || purpose_ == Purpose::measure ? std::nullopt : std::optional(schedule({}));
  }

  const bool far_over =
      may_refuse && misses && seen.total.settled() < batch_.total_items() && misses_on_fresh_costs(kRefusalMargin);
  std::vector<exec::Schedule::Trial> trials;
  if (++revisions_ < kMostRevisions)
    trials = wanted_trials(seen, far_over || purpose_ == Purpose::measure ? kLongTrial : kShortTrial);
  const bool awaiting = std::ranges::any_of(trials, &exec::Schedule::Trial::awaited);
  refused_ = far_over && (!awaiting || misses_on_fresh_costs(kBeyondDoubt));
  if (refused_ || (purpose_ == Purpose::measure && !awaiting)) return std::nullopt;
  exec::Schedule next = schedule(std::move(trials));
  next.hold_commands = purpose_ == Purpose::measure || (may_refuse && awaiting);
  return next;
}

/// Whether the targets, stretched by `allowance`, are missed even if all that this run has not timed were free.
bool Steering::misses_on_fresh_costs(double allowance) const {
  std::vector<Cost> costs = outlook_.costs;
  bool any_fresh = false;
  for (Cost& cost : costs) {
    any_fresh = any_fresh || cost.evidence == Evidence::this_run;
    if (cost.evidence != Evidence::this_run)
      cost = {.evidence = Evidence::estimate, .energy_evidence = Evidence::estimate};
  }
  if (!any_fresh) return false;
  plan::Problem problem = tabulate(batch_, full_layout_, costs, outlook_.dropped, start_).problem;
  problem.join = 0;
  if (!may_refuse_on_energy(batch_, costs)) problem.energy_budget.reset();
  if (problem.deadline) *problem.deadline *= allowance;
  if (problem.energy_budget) *problem.energy_budget *= allowance;
  return plan::make_plan(problem, effort_).fit != plan::Fit::fits;
}

/// On the CPU, a heavy model is not compiled and timed at full width until its narrowed route has failed, unless a
/// target needs every route's cost.
bool Steering::yields_to_narrower(int candidate, const std::vector<bool>& dropped) const {
  const Candidate& wide = batch_.routing.candidates[candidate];
  const Job& job = batch_.jobs[wide.job];
  if (purpose_ == Purpose::measure || batch_.platform->simulated || batch_.energy_budget || !job.auto_precision ||
      job.work.kind() != Kind::infer || wide.runtime() != "onednn" || outlook_.costs[candidate].samples > 0 ||
      job.work.items < kManyItems || !job.work.demand || job.work.demand->operations < kHeavyOperations)
    return false;
  return std::ranges::any_of(batch_.routing.jobs[wide.job].candidates, [&](int other) {
    const Candidate& narrow = batch_.routing.candidates[other];
    return narrow.backend == wide.backend && narrow.precision > wide.precision && !dropped[other];
  });
}

/// Another route is worth its start-up only where the first leaves enough time to gain, or a target is at stake.
bool Steering::worth_trying(int candidate, int first) const {
  if (candidate == first || purpose_ == Purpose::measure) return true;
  const Cost& cost = outlook_.costs[first];
  if (!cost.known()) return false;
  const exec::Layout::Candidate& layout = full_layout_.candidates[first];
  const double seconds =
      cost.time * batch_.jobs[layout.job].work.items * layout.width / full_layout_.devices[layout.device].slots;
  const bool needs_a_driver = batch_.routing.candidates[candidate].backend != batch_.routing.candidates[first].backend;
  return outlook_.plan.fit != plan::Fit::fits || seconds > (needs_a_driver ? 0.5 : 0.1);
}

std::vector<exec::Schedule::Trial> Steering::wanted_trials(const exec::RunRecord& seen, double seconds) {
  // Remembered costs never refuse a run, so where they predict a miss they are measured afresh.
  const bool in_doubt = purpose_ == Purpose::run && !seen.command_started && outlook_.plan.fit != plan::Fit::fits;
  std::vector<exec::Schedule::Trial> trials;
  for (int job = 0; job < std::ssize(batch_.jobs); ++job) {
    const bool now = measurable_now_[job];
    if (batch_.jobs[job].command() != nullptr || seen.jobs[job].settled() >= batch_.jobs[job].work.items ||
        (purpose_ == Purpose::measure && !now))
      continue;
    int first = -1;
    for (const int candidate : batch_.routing.jobs[job].candidates) {
      if (!batch_.routing.candidates[candidate].allowed || seen.dropped[candidate]) continue;
      if (outlook_.plan.fit == plan::Fit::fits && yields_to_narrower(candidate, seen.dropped)) continue;
      if (first < 0) first = candidate;
      const double for_energy = energy_trial(batch_, outlook_, candidate, in_doubt && now);
      const double length = std::max(seconds, for_energy);
      const bool measured = outlook_.costs[candidate].samples > 0 && for_energy == 0;
      const bool wanted = now ? tried_[candidate] < length && (!measured || in_doubt) : !measured;
      if (!wanted || !worth_trying(candidate, first)) continue;
      if (candidate != first && !energy_allows_trial(batch_, outlook_, candidate)) continue;
      trials.push_back({candidate, length, now});
      tried_[candidate] = length;
    }
  }
  return trials;
}

exec::Schedule Steering::schedule(std::vector<exec::Schedule::Trial> trials) const {
  const plan::Problem& problem = outlook_.table.problem;
  exec::Schedule next{.trials = std::move(trials),
                      .costs = costs_for_moves(batch_, outlook_),
                      .end = outlook_.plan.time.value,
                      .join = problem.join,
                      .fixed_energy = problem.fixed_energy,
                      .deadline = problem.deadline,
                      .energy_budget = problem.energy_budget,
                      .thrifty = problem.objective == plan::Objective::energy};
  // To measure, a job runs only as far as a trial downstream needs its results.
  std::vector<bool> runs = runs_;
  std::vector<bool> on_trial(batch_.jobs.size());
  for (const exec::Schedule::Trial& trial : next.trials) on_trial[full_layout_.candidates[trial.candidate].job] = true;
  for (std::size_t job = runs.size(); job-- > 0;) {
    for (const plan::Edge& edge : layout().jobs[job].needs)
      runs[edge.from] = runs[edge.from] || runs[job] || on_trial[job];
  }
  for (const plan::Route& route : outlook_.plan.routes) {
    const auto items = static_cast<std::int64_t>(std::ceil(route.items * share_left(route.job)));
    if (runs[route.job]) next.shares.push_back({outlook_.table.candidate_of(route), route.slot, items, route.finish});
  }
  // A command of unknown length may be the longest thing in the run, so it must not be left to the end.
  std::ranges::stable_partition(next.shares, [&](const exec::Schedule::Share& share) {
    return !next.costs[share.candidate].known() &&
           full_layout_.jobs[full_layout_.candidates[share.candidate].job].command;
  });
  return next;
}

}  // namespace triroute
