#include "pipeline/shard.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>

#include "core/hash.hpp"
#include "exec/expectation.hpp"
#include "pipeline/merge_results.hpp"
#include "pipeline/shard_division.hpp"
#include "pipeline/shard_identity.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// Jobs that shared a source share its part.
class SourceParts {
 public:
  void cut(std::shared_ptr<const Source>& source, Range range) {
    std::shared_ptr<const Source>& part = parts_[{source, range.first, range.count}];
    if (!part) part = range.count == source->count() ? source : part_of(source, range);
    source = part;
  }

  std::vector<std::shared_ptr<const Source>> of_files() const {
    std::vector<std::shared_ptr<const Source>> sources;
    for (const auto& [key, part] : parts_) {
      if (part->files() != nullptr) sources.push_back(part);
    }
    return sources;
  }

 private:
  std::map<std::tuple<std::shared_ptr<const Source>, std::int64_t, std::int64_t>, std::shared_ptr<const Source>> parts_;
};

void cut_job(Job& job, Range items, SourceParts& parts) {
  for (Operand& operand : job.operands) parts.cut(operand.source, operand.shared ? Range{0, 1} : items);
  parts.cut(job.naming, items);
  if (job.work.items == 1) return;
  job.part = {items.first, job.work.items};
  job.work.items = items.count;
  if (job.output) job.output->first_index = items.first;
  if (job.expect) job.expect->first_index = items.first;
  if (std::vector<std::int32_t>& truth = job.ranking.truth; !truth.empty())
    truth = std::vector(truth.begin() + items.first, truth.begin() + items.end());
  job.ranking.min_accuracy.reset();  // The merge judges it, on all items.
}

std::string output_path(const Job& job, const exec::TensorSelection& selection) {
  return fs::path(job.output->fill(0, job.naming->name(0), selection.name)).lexically_normal();
}

void describe_outputs(const Job& job, const std::string& results, ShardJob& entry) {
  for (const exec::TensorSelection& selection : exec::tensor_selections(job, *job.output)) {
    const std::string path = output_path(job, selection);
    if (entry.own_items.count == 0) entry.spare_outputs.push_back(path);
    if (job.part && job.joins_into(*job.output)) entry.joined.push_back(describe_piece(job, results, path));
  }
}

void keep_unchecked(const Job& job, const OutputFolder& folder, ShardJob& entry) {
  const std::string kept = folder.path() + kUncheckedFolder;
  fs::create_directories(kept);
  for (const exec::TensorSelection& selection : exec::tensor_selections(job, *job.expect)) {
    const fs::path collected = exec::collected_results(job, folder.scratch(), selection);
    const std::string name = fmt::format("{}-{}{}", entry.position, selection.first, collected.extension().native());
    const std::string path = fs::path(kept) / name;
    fs::rename(collected, path);
    JoinedPiece& piece = entry.unchecked.emplace_back(describe_piece(job, kept, name));
    piece.expected = job.expect->fill(0, "", selection.name);
    if (entry.own_items.first == 0) fs::copy_file(piece.expected, path + kExpectedSuffix);
  }
}

}  // namespace

ShardJob describe_job(const Job& job, int position, Range own_items) {
  const CommandWork* command = job.command();
  return {.position = position,
          .id = job.id(),
          .whole_items = job.work.items,
          .own_items = own_items,
          .is_command = command != nullptr,
          .is_check = command != nullptr && command->check,
          .writes_freely = command != nullptr && command->names(Placeholder::results),
          .has_truth = !job.ranking.truth.empty(),
          .min_accuracy = job.ranking.min_accuracy,
          .tolerance = job.tolerance};
}

void cut_to_shard(Batch& batch, const Options& options) {
  const Shard shard = parse_shard(*options.shard);
  const Division division(batch.jobs, shard.count);
  ShardRecord record{.shard = shard,
                     .identity = identify_run(batch.jobs, options),
                     .request = {fs::current_path(), options.manifest, options.machine, options.overrides},
                     .host = batch.platform->simulated ? "" : host_name(),
                     .whole_items = batch.total_items(),
                     .max_failed = batch.manifest.targets.max_failed,
                     .jobs_of_merge = division.jobs_of_merge()};
  const Units& units = batch.platform->units;
  record.identity["the number of shards"] = shard.count;
  record.identity["being simulated, or the units"] =
      quick_hash(fmt::format("{} {} {}", batch.platform->simulated, units.time, units.energy));
  std::ranges::copy(division.warnings(), std::back_inserter(batch.warnings));
  const std::vector<int> positions = division.jobs_of(shard.index);
  for (const int job : positions)
    record.jobs.push_back(describe_job(batch.jobs[job], job, division.own_items(job, shard.index)));

  keep_jobs(batch.jobs, positions);
  SourceParts parts;
  for (std::size_t job = 0; job < positions.size(); ++job) {
    const Range own = record.jobs[job].own_items;
    cut_job(batch.jobs[job], own.count > 0 ? own : Range{0, 1}, parts);
  }
  batch.files.watch_only(parts.of_files());
  // What `--job` leaves in place is for the merge to keep.
  batch.manifest.left_out.clear();
  batch.share = static_cast<double>(batch.total_items()) / static_cast<double>(record.whole_items);
  batch.shard = std::make_shared<const ShardRecord>(std::move(record));
}

ShardRecord close_shard(const Batch& batch, const RunReport& report, const exec::RunRecord& run,
                        const OutputFolder& folder) {
  ShardRecord record = *batch.shard;
  record.report = report;
  for (std::size_t job = 0; job < run.jobs.size(); ++job) record.jobs[job].tally = run.jobs[job];
  if (!report.published) return record;

  const std::string results = folder.path() + "/results";
  fs::remove_all(folder.path() + kUncheckedFolder);
  for (std::size_t index = 0; index < batch.jobs.size(); ++index) {
    const Job& job = batch.jobs[index];
    if (job.output) describe_outputs(job, results, record.jobs[index]);
    if (job.part && exec::is_compared_joined(job)) keep_unchecked(job, folder, record.jobs[index]);
  }
  record.contents = contents_of(results);
  return record;
}

plan::Plan plan_for_share(plan::Problem& problem, double share, plan::Effort effort) {
  if (const std::optional<double> whole = problem.energy_budget; whole && share < 1) {
    problem.energy_budget = *whole * share;
    if (plan::Plan within = plan::make_plan(problem, effort); within.fit == plan::Fit::fits) return within;
    problem.energy_budget = whole;
    problem.objective = Objective::energy;
  }
  return plan::make_plan(problem, effort);
}

}  // namespace triroute
