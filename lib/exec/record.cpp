#include "exec/record.hpp"

#include <algorithm>
#include <cmath>

namespace triroute::exec {
namespace {

/// Beyond those that `max_failed` allows, which a joined output's reader needs to know of.
constexpr std::int64_t kProblemsListed = 1000;
/// Later chunks are traced several to a span, so that memory does not grow with the run.
constexpr std::size_t kDetailedSpans = 20'000;
constexpr double kCoarseSpansPerLifetime = 100;

double time_in(const Outcome& outcome, Phase phase) {
  double time = 0;
  for (const Span& span : outcome.spans) time += span.phase == phase ? span.duration : 0;
  return time;
}

}  // namespace

RunRecord blank_record(const Layout& layout) {
  return {.samples = std::vector<Samples>(layout.candidates.size()),
          .dropped = std::vector<bool>(layout.candidates.size()),
          .imprecise = std::vector<bool>(layout.candidates.size()),
          .jobs = std::vector<Tally>(layout.jobs.size()),
          .paces = std::vector<JobPace>(layout.jobs.size())};
}

std::optional<double> JobPace::latency(double quantile) const {
  double left = 0;
  for (const auto& [step, bucket] : latencies) left += bucket.first;
  left = std::ceil(left * quantile - 1e-9);
  for (const auto& [step, bucket] : latencies) {
    left -= bucket.first;
    if (left <= 0) return bucket.second;
  }
  return std::nullopt;
}

void add_items(RunRecord& record, const Layout& layout, int job, const Outcome& outcome) {
  record.jobs[job] += outcome.tally;
  record.total += outcome.tally;
  for (const Problem& problem : outcome.problems) {
    if (std::ssize(record.problems) < layout.max_failed + kProblemsListed) {
      record.problems.push_back(problem);
    } else {
      ++record.problems_left_out;
    }
  }
}

void Recorder::started(const Task& task) {
  record_.command_started = record_.command_started || layout_.jobs[task.job].command;
}

void Recorder::finished(const Task& task, const Outcome& outcome) {
  record_.end = std::max(record_.end, outcome.finish);
  add_items(record_, layout_, task.job, outcome);
  if (task.kind == Task::Kind::finish) return;

  const Layout::Candidate& candidate = layout_.candidates[task.candidate];
  const int slot = layout_.devices[candidate.device].pooled ? 0 : task.slot;
  RouteRecord& route =
      record_.routes.try_emplace({task.candidate, slot}, RouteRecord{task.candidate, slot, 0, outcome.start})
          .first->second;
  route.lanes = layout_.devices[candidate.device].pooled ? std::max(route.lanes, task.lane + 1) : 1;
  route.start = std::min(route.start, outcome.start);
  route.finish = std::max(route.finish, outcome.finish);
  route.transfer += time_in(outcome, Phase::transfer);
  route.energy += outcome.energy;
  route.tally += outcome.tally;
  add_spans(task, outcome);
  if (outcome.status == Outcome::Status::imprecise) record_.imprecise[task.candidate] = true;
  for (auto slots = record_.routes.lower_bound({task.candidate, 0});
       record_.imprecise[task.candidate] && slots != record_.routes.end() && slots->first.first == task.candidate;
       ++slots) {
    if (slots->second.tally.unverified > 0) record_.tainted_jobs.insert(task.job);
  }

  const double duration = outcome.finish - outcome.start;
  Samples& samples = record_.samples[task.candidate];
  if (outcome.status != Outcome::Status::done) {
    record_.dropped[task.candidate] = true;
  } else if (task.kind == Task::Kind::prepare) {
    samples.add_setup(duration);
  } else {
    record_.first_item_time = std::min(outcome.start, record_.first_item_time.value_or(outcome.start));
    add_pace(task, outcome);
    route.items += task.range.count;
    route.fallbacks += task.took_over ? task.range.count : 0;
    route.busy += duration - outcome.one_off;
    // Lanes bear their one-off costs side by side.
    samples.add_setup(outcome.one_off * candidate.width / layout_.devices[candidate.device].slots);
    if (outcome.tally.completed < task.range.count) return;
    samples.add_chunk({static_cast<double>(task.range.count), std::max(0.0, duration - outcome.one_off),
                       time_in(outcome, Phase::read), time_in(outcome, Phase::transfer),
                       time_in(outcome, Phase::write)});
  }
}

void Recorder::add_pace(const Task& task, const Outcome& outcome) {
  constexpr double kStep = 1.005;
  constexpr double kShortest = 1e-12;
  JobPace& pace = record_.paces[task.job];
  const double duration = outcome.finish - outcome.start;
  const double set_aside = std::min(duration, outcome.one_off + outcome.checking);
  pace.start = std::min(outcome.start, pace.start.value_or(outcome.start));
  pace.finish = std::max(pace.finish, outcome.finish);
  pace.busy += duration;
  pace.set_aside += set_aside;
  pace.completed += outcome.tally.completed;
  if (!layout_.jobs[task.job].timed_singly || outcome.tally.completed == 0) return;
  const double latency = duration - set_aside;
  auto& [count, longest] = pace.latencies[std::floor(std::log(std::max(latency, kShortest)) / std::log(kStep))];
  count += outcome.tally.completed;
  longest = std::max(longest, latency);
}

void Recorder::add_spans(const Task& task, const Outcome& outcome) {
  const int device = layout_.candidates[task.candidate].device;
  const Phase main_phase = task.kind == Task::Kind::prepare ? Phase::setup : Phase::compute;
  if (record_.spans.size() < kDetailedSpans) {
    double energy = outcome.energy;
    for (const Span& span : outcome.spans) {
      record_.spans.push_back({device, task.slot, task.candidate, span.phase, span.start, span.duration,
                               span.phase == main_phase ? std::exchange(energy, 0) : 0, task.range});
    }
    return;
  }
  const auto open = open_spans_.find({device, task.slot});
  if (open == open_spans_.end() ||
      outcome.finish - record_.spans[open->second].start > outcome.finish / kCoarseSpansPerLifetime) {
    open_spans_[{device, task.slot}] = record_.spans.size();
    record_.spans.push_back({device, task.slot, task.candidate, main_phase, outcome.start,
                             outcome.finish - outcome.start, outcome.energy, task.range});
    return;
  }
  TraceSpan& span = record_.spans[open->second];
  if (span.candidate != task.candidate) span.candidate = -1;
  span.phase = Phase::compute;
  span.duration = outcome.finish - span.start;
  span.energy += outcome.energy;
  span.range.count += task.range.count;
  ++span.chunks;
}

}  // namespace triroute::exec
