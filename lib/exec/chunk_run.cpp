#include "exec/chunk_run.hpp"

#include <algorithm>

#include "device/filing_lane.hpp"

namespace triroute::exec {

Runner::ChunkRun::ChunkRun(Runner& runner, const Task& task, Timeline& timeline, Outcome& outcome)
    : runner_(runner),
      task_(task),
      timeline_(timeline),
      outcome_(outcome),
      job_(runner.settings_.jobs[task.job]),
      candidate_(runner.settings_.routing.candidates[task.candidate]),
      stage_(runner.stages_[task.job]),
      delivery_(runner, task.job, task.range, task.candidate) {
  if (candidate_.precision > job_.work.precision) std::ranges::fill(delivery_.trust, Trust::narrowed);
}

void Runner::ChunkRun::run() {
  const double began = outcome_.finish - outcome_.start;
  read();
  try {
    Journal* journal = runner_.settings_.journal;
    journal != nullptr ? journal->oversee(task_.job, [&] { compute(); }) : compute();
  } catch (const Error& error) {
    timeline_.close(Phase::compute);
    return give_up(Outcome::Status::device_failed, error.what());
  }
  if (!verify()) return;
  inputs_.clear();
  if (stage_.expectation) {
    delivery_.compare_with_expected();
    outcome_.checking += timeline_.close(Phase::verify);
  }
  delivery_.hand_on(task_.spill, [&] { return timeline_.elapsed() - began; });
  delivery_.count(outcome_);
  results_.clear();
  const double writing = timeline_.close(Phase::write);
  if (job_.output && job_.joins_into(*job_.output)) outcome_.joining += writing;
}

void Runner::ChunkRun::read() {
  Inputs::Parts parts = stage_.inputs->take(task_.range);
  if (runner_.settings_.routing.jobs[task_.job].candidates.size() > 1) undecoded_ = parts;
  std::vector<bool> inherited;
  inputs_ = stage_.inputs->assemble(std::move(parts), inherited);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inherited[i]) fates_[i] = Fate::inherited;
    outcome_.input_bytes += inputs_[i].footprint();
  }
  timeline_.close(Phase::read);
}

void Runner::ChunkRun::compute() {
  std::vector<std::size_t> pending;
  pending.reserve(inputs_.size());
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].ok()) {
      pending.push_back(i);
    } else {
      results_[i].error = inputs_[i].error;
    }
  }
  for (int attempt = 0; attempt <= job_.retries && !pending.empty(); ++attempt) {
    run_lane(pending);
    // A check that said no has answered, and is not asked again.
    std::erase_if(pending, [&](std::size_t i) { return results_[i].ok() || results_[i].failed_check; });
  }
}

ItemName Runner::ChunkRun::name_of_item(std::int64_t index) const {
  ItemName name{.path = job_.naming->name(index)};
  if (const FileList* files = job_.naming->files()) name.source = files->path(index);
  if (job_.output) name.output = job_.output->fill(index, name.path, "");
  return name;
}

void Runner::ChunkRun::run_lane(const std::vector<std::size_t>& positions) {
  Route& route = runner_.routes_[task_.candidate];
  std::unique_ptr<Lane>& lane = route.lanes[task_.lane];
  if (!lane) {
    lane = route.program->open_lane(task_.lane);
    outcome_.one_off += timeline_.close(Phase::setup);
    if (outcome_.spans.back().duration == 0) outcome_.spans.pop_back();
  }
  Chunk chunk;
  chunk.items.reserve(positions.size());
  chunk.indices.reserve(positions.size());
  for (const std::size_t i : positions) {
    chunk.items.push_back(std::move(inputs_[i]));
    const std::int64_t index = task_.range.first + static_cast<std::int64_t>(i);
    chunk.indices.push_back(job_.whole_index(index));
    if (job_.command() != nullptr) chunk.names.push_back(name_of_item(index));
  }
  // A chunk in which some item has failed is too rare to be worth filing.
  const bool may_file = stage_.writer && stage_.writer->takes_filed() && positions.size() == inputs_.size();
  auto* filing = may_file ? dynamic_cast<FilingLane*>(lane.get()) : nullptr;
  ChunkResult result = filing != nullptr ? filing->run_into_files(chunk, delivery_.filed) : lane->run(chunk);
  if (result.items.size() != positions.size())
    throw Error("it answered {} items with {}", positions.size(), result.items.size());
  const double duration = timeline_.close(result.spans, Phase::compute);
  outcome_.one_off += std::min(result.one_off_time, duration);
  outcome_.energy += result.energy.value_or(0);
  if (!result.device_failure.empty()) throw Error("{}", result.device_failure);
  outcome_.tally.divergent += result.divergent;

  // Work in this process cannot be cut short, so its timeout is judged afterwards.
  const double timeout = runner_.settings_.timeouts[task_.job];
  const bool too_slow = timeout > 0 && duration - result.one_off_time > timeout * positions.size() * (1 + 1e-9);
  for (std::size_t k = 0; k < positions.size(); ++k) {
    const Item& input = inputs_[positions[k]] = std::move(chunk.items[k]);
    Item& item = results_[positions[k]] = std::move(result.items[k]);
    if (too_slow && item.ok()) item = {.error = "it outlasted its timeout"};
    if (item.geometry.source_width == 0) item.geometry = input.geometry;
    if (item.failed_check) fates_[positions[k]] = Fate::wrong;
  }
}

bool Runner::ChunkRun::sampled(std::size_t position) const {
  if (job_.verify == Verify::all) return true;
  if (!candidate_.verified) return false;
  if (task_.sampling.all || (task_.sampling.first && position == 0) ||
      (task_.sampling.last && position + 1 == results_.size()))
    return true;
  // Narrow arithmetic can overflow on any item, sampled or not.
  return candidate_.precision > job_.work.precision && !std::ranges::all_of(results_[position].tensors, is_finite);
}

bool Runner::ChunkRun::verify() {
  if (!stage_.verifier) return true;
  std::string imprecise;
  for (std::size_t i = 0; i < results_.size() && imprecise.empty(); ++i) {
    if (!results_[i].ok() || !sampled(i)) continue;
    const std::int64_t index = task_.range.first + static_cast<std::int64_t>(i);
    delivery_.trust[i] = Trust::verified;
    std::string how = stage_.verifier->check(inputs_[i], job_.whole_index(index), results_[i]);
    if (how.empty()) continue;
    // One bad sample speaks against all that the route was trusted with.
    if (Journal* journal = runner_.settings_.journal;
        journal != nullptr && job_.verify != Verify::all && !task_.sampling.all)
      journal->distrust(task_.job);
    if (runner_.settings_.layout.candidates[task_.candidate].on_probation) {
      imprecise = fmt::format("{} does not keep the tolerance: for item {}, {}", name_of(candidate_.precision),
                              job_.naming->name(index), how);
    }
    results_[i] = {.error = std::move(how)};
    fates_[i] = Fate::wrong;
  }
  if (std::ranges::count(delivery_.trust, Trust::verified) == 0) return true;
  const double duration = timeline_.close(Phase::verify);
  (job_.verify == Verify::all ? outcome_.checking : outcome_.one_off) += duration;
  if (!imprecise.empty()) give_up(Outcome::Status::imprecise, imprecise);
  return imprecise.empty();
}

void Runner::ChunkRun::give_up(Outcome::Status status, std::string_view cause) {
  runner_.give_up(task_, status, cause, outcome_);
  if (!undecoded_.empty()) stage_.inputs->give_back(task_.range, std::move(undecoded_));
}

}  // namespace triroute::exec
