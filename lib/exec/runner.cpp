#include "exec/runner.hpp"

#include <algorithm>

#include "exec/chunk_run.hpp"

namespace triroute::exec {

Runner::Runner(RunnerSettings settings)
    : settings_(std::move(settings)), routes_(settings_.routing.candidates.size()), stages_(settings_.jobs.size()) {
  for (int job = 0; job < std::ssize(stages_); ++job) {
    stages_[job].inputs = std::make_unique<Inputs>(settings_.jobs, job, settings_.scratch_folder, settings_.memory,
                                                   wanted_items(settings_.layout.jobs[job]));
    const std::vector<Operand>& operands = settings_.jobs[job].operands;
    for (int operand = 0; operand < std::ssize(operands); ++operand) {
      if (const int producer = operands[operand].producer(); producer >= 0)
        stages_[producer].readers.emplace_back(job, operand);
    }
  }
}

Outcome Runner::perform(const Task& task, const Clock& clock) {
  Outcome outcome;
  Timeline timeline(clock, outcome);
  try {
    switch (task.kind) {
      case Task::Kind::prepare:
        prepare(task, timeline, outcome);
        break;
      case Task::Kind::chunk:
        run_chunk(task, timeline, outcome);
        break;
      case Task::Kind::finish:
        finish(task.job, outcome);
        break;
    }
  } catch (const std::exception& exception) {
    const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&exception) != nullptr;
    outcome.status = Outcome::Status::fatal;
    outcome.cause = fmt::format("job \"{}\": {}", settings_.jobs[task.job].id(),
                                out_of_memory ? "out of memory; lower --cores" : exception.what());
    outcome.tally = {};
  }
  if (task.kind != Task::Kind::finish)
    outcome.energy += settings_.watts[task.candidate] * (outcome.finish - outcome.start);
  return outcome;
}

void Runner::cancel() {
  const std::scoped_lock lock(programs_mutex_);
  cancelled_ = true;
  for (const Route& route : routes_) {
    if (route.program) route.program->cancel();
  }
}

ProgramOptions Runner::program_options(int index) const {
  const Job& job = settings_.jobs[index];
  ProgramOptions options{.one_at_a_time = job.targets.latency_p95.has_value(),
                         .memory_limit = settings_.memory,
                         .item_timeout = settings_.timeouts[index],
                         .results_folder = settings_.results_folder,
                         .scratch_folder = settings_.scratch_folder};
  for (int operand = 0; operand < std::ssize(job.operands); ++operand) {
    if (job.operands[operand].shared) options.shared_inputs.push_back(operand);
  }
  const Operand& first = job.operands.front();
  if (!first.name.empty()) {
    for (const Operand& operand : job.operands) options.input_names.push_back(operand.name);
  } else if (first.producer() >= 0) {
    const Job& producer = settings_.jobs[first.producer()];
    options.input_extension = result_extension(producer);
    if (first.output < 0 && producer.result_names.size() > 1) options.input_names = producer.result_names;
  }
  return options;
}

void Runner::open(int index) {
  const Job& job = settings_.jobs[index];
  Stage& stage = stages_[index];
  if (job.output) {
    stage.writer = std::make_unique<ResultWriter>(job, *job.output, settings_.results_folder, settings_.scratch_folder,
                                                  stage.readers.empty());
  }
  if (job.expect) stage.expectation = std::make_unique<Expectation>(job, settings_.scratch_folder);
  if (Backend* reference = settings_.routing.jobs[index].reference;
      reference != nullptr && job.verify != Verify::none) {
    stage.verifier = std::make_unique<Verifier>(job, *reference, program_options(index));
  }
}

void Runner::prepare(const Task& task, Timeline& timeline, Outcome& outcome) {
  std::call_once(stages_[task.job].opened, [&] { open(task.job); });
  const Candidate& candidate = settings_.routing.candidates[task.candidate];
  ProgramOptions options = program_options(task.job);
  options.precision = candidate.precision;
  options.threads = candidate.support.cores_per_lane;
  if (candidate.holds >= 0) options.held = settings_.routing.devices[candidate.holds];
  Prepared prepared;
  try {
    prepared = candidate.backend->prepare(settings_.jobs[task.job].work, options);
  } catch (const Error& error) {
    give_up(task, Outcome::Status::device_failed, error.what(), outcome);
  }
  std::vector<Span> reported;
  if (prepared.duration) reported.push_back({Phase::setup, 0, *prepared.duration});
  if (prepared.transfer > 0) reported.push_back({Phase::transfer, 0, prepared.transfer});
  timeline.close(reported, Phase::setup);
  outcome.energy = prepared.energy.value_or(0);

  const std::scoped_lock lock(programs_mutex_);
  if (cancelled_ && prepared.program) prepared.program->cancel();
  routes_[task.candidate].program = std::move(prepared.program);
  routes_[task.candidate].lanes.resize(settings_.routing.devices[candidate.device].slots);
}

void Runner::run_chunk(const Task& task, Timeline& timeline, Outcome& outcome) {
  const std::int64_t step = task.slice > 0 ? task.slice : task.range.count;
  for (std::int64_t first = task.range.first; first < task.range.end(); first += step) {
    Task part = task;
    part.range = {first, std::min(step, task.range.end() - first)};
    part.sampling.first = task.sampling.first && first == task.range.first;
    part.sampling.last = task.sampling.last && part.range.end() == task.range.end();
    ChunkRun(*this, part, timeline, outcome).run();
    if (outcome.status != Outcome::Status::done) return;
  }
  if (step < task.range.count) timeline.gather();
  // On a virtual clock the host's steps take no time, and a command has nothing to read.
  constexpr double kNegligible = 0.02;
  const double least = kNegligible * (outcome.finish - outcome.start);
  std::erase_if(outcome.spans, [&](const Span& span) {
    return (span.phase == Phase::read || span.phase == Phase::write) && span.duration <= least;
  });
}

void Runner::finish(int job, Outcome& outcome) {
  Stage& stage = stages_[job];
  if (stage.writer) stage.writer->finish();
  if (stage.expectation && stage.expectation->compares_at_end()) {
    if (!settings_.jobs[job].part) outcome.tally.verified = stage.compared_at_end;
    if (std::string how = stage.expectation->finish(); !how.empty()) {
      outcome.tally.wrong = 1;
      outcome.problems.push_back({.kind = Problem::Kind::wrong, .job = job, .message = std::move(how)});
    }
  }
  stage.verifier.reset();
  for (const int candidate : settings_.routing.jobs[job].candidates) {
    std::unique_lock lock(programs_mutex_);
    const Route released = std::move(routes_[candidate]);
    lock.unlock();
  }
}

void Runner::give_up(const Task& task, Outcome::Status status, std::string_view cause, Outcome& outcome) const {
  outcome.status = status;
  outcome.cause = fmt::format("job \"{}\" on {}: {}", settings_.jobs[task.job].id(),
                              settings_.routing.label(task.candidate), cause);
  outcome.problems = {{Problem::Kind::dropped, task.job, -1, task.candidate, std::string(cause)}};
  outcome.tally = {};
}

}  // namespace triroute::exec
