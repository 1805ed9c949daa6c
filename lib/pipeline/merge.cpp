#include "pipeline/merge.hpp"

#include <algorithm>
#include <filesystem>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "exec/journal.hpp"
#include "io/interrupt.hpp"
#include "pipeline/merge_report.hpp"
#include "pipeline/merge_results.hpp"
#include "pipeline/merge_set.hpp"
#include "pipeline/run.hpp"
#include "pipeline/shard.hpp"
#include "pipeline/shard_division.hpp"
#include "pipeline/shard_identity.hpp"
#include "report/files.hpp"
#include "report/joined_trace.hpp"
#include "report/wording.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;

/// The options of the shards' run, for this machine. Paths are from the shard's folder, or else from this one.
Options options_at_merge(const ShardRequest& request, const Options& given) {
  const auto found = [&](const std::string& path) -> std::string {
    std::error_code absent;
    return fs::exists(fs::path(request.cwd) / path, absent) ? fs::path(request.cwd) / path : fs::path(path);
  };
  Options options{.manifest = given.manifest.empty() ? found(request.manifest) : given.manifest,
                  .overrides = request.overrides,
                  .cores = given.cores,
                  .memory = given.memory,
                  .effort = given.effort,
                  .force = true,
                  .fail_fast = given.fail_fast};
  if (request.machine) options.machine = found(*request.machine);
  if (auto& power = options.overrides.power_file) power = found(*power);
  if (given.overrides.power_file) options.overrides.power_file = given.overrides.power_file;
  return options;
}

class Merger {
 public:
  Merger(OutputFolder& folder, const Options& options, const Submission* submission)
      : folder_(folder), options_(options), submission_(submission), began_(steady_seconds()) {}

  RunReport merge() {
    gather();
    folder_.claim(first_ ? first_->request.manifest : options_.manifest);
    if (problems_.empty()) check_totals();
    try {
      if (problems_.empty()) join_and_publish();
    } catch (const std::exception& exception) {
      const auto* failure = dynamic_cast<const Failure*>(&exception);
      if (failure != nullptr && failure->verdict() == Verdict::invalid) throw;
      stop(failure != nullptr ? failure->verdict() : Verdict::error, exception.what());
    }
    RunReport report = conclude();
    write_reports({report, {}, {}}, folder_,
                  {.trace = [&](const TextSink& sink) { write_joined_trace(report.shards, own_trace_, sink); }});
    return report;
  }

 private:
  void stop(Verdict verdict, std::string cause) {
    stopped_by_ = std::max(stopped_by_, verdict);
    problems_.push_back({std::move(cause)});
  }

  std::string fate_of(int shard) const {
    return submission_ == nullptr || submission_->fates[shard].empty() ? "" : "; " + submission_->fates[shard];
  }

  void gather() {
    ShardSet set = sort_out_shards(options_.shard_folders);
    if (set.folders.empty() && submission_ == nullptr)
      throw Invalid("{}; give the --out folders of runs with --shard", set.strays.front().text);
    for (Message& stray : set.strays) stop(Verdict::refused, std::move(stray.text));
    folders_ = std::move(set.folders);
    if (submission_ != nullptr) folders_.resize(submission_->fates.size());
    for (Shard shard{0, static_cast<int>(folders_.size())}; shard.index < shard.count; ++shard.index) {
      const std::string& path = folders_[shard.index];
      if (path.empty()) {
        stop(submission_ != nullptr ? Verdict::error : Verdict::refused,
             fmt::format("{} is missing{}", shard.name(), fate_of(shard.index)));
        continue;
      }
      ShardRecord record = read_record(path);
      report_.add(record, path);
      if (const RunReport& run = record.report; !run.published) {
        stop(std::max(run.verdict, Verdict::fail),
             fmt::format("{} in {} published nothing{}{}", shard.name(), path,
                         run.errors.empty() ? "" : ": " + error_text(run.errors.front()), fate_of(shard.index)));
      }
      if (first_) continue;
      record.report = {};  // It is counted, and may be large.
      first_ = std::move(record);
    }
    is_whole_ = problems_.empty();
  }

  void check_totals() {
    if (const std::int64_t failed = report_.tally().failed; failed > first_->max_failed) {
      stop(Verdict::error, fmt::format(R"({} failed over all shards, and "max_failed" is {})", counted(failed, "item"),
                                       with_commas(first_->max_failed)));
    }
    if (submission_ == nullptr) return;
    changed_ = submission_->sources.changed();
    for (const std::string& path : first_few(changed_, 1000))
      stop(Verdict::fail, fmt::format("the source {} changed during the run", path));
  }

  Manifest reread_manifest(const Options& options) const {
    if (std::error_code absent; !fs::is_regular_file(options.manifest, absent)) {
      throw Invalid("this merge needs the manifest, which is not at {}; say where it is with --manifest",
                    options.manifest);
    }
    if (manifest_hash(options.manifest) != first_->identity.at(kManifestAspect))
      throw Refusal("{} is not the manifest that the shards ran; restore it, or run them again", options.manifest);
    Manifest manifest = read_manifest(options.manifest, options.overrides);
    keep_jobs(manifest.jobs, first_->jobs_of_merge);
    return manifest;
  }

  void join_and_publish() {
    Options options = options_at_merge(first_->request, options_);
    const bool needs_manifest = !first_->jobs_of_merge.empty() || !options.overrides.jobs.empty();
    Manifest manifest = needs_manifest ? reread_manifest(options) : Manifest();
    // Through a link, a command that edits the staged results would edit the shard's too.
    ResultJoiner joiner(folder_, std::ranges::none_of(manifest.jobs, exec::reaches_results));
    for (const std::string& path : folders_) joiner.add(path, read_record(path));
    for (const auto& [job, difference] : joiner.finish()) report_.add_comparison(job, difference);
    if (report_.tally().wrong > 0) return;
    if (manifest.jobs.empty()) {
      publish_results(folder_, manifest);
      published_ = true;
      return;
    }
    manifest.targets.max_failed -= report_.tally().failed;
    options.started = steady_seconds();
    run_own_jobs(std::move(manifest), options);
    began_ += steady_seconds() - options.started;
  }

  /// They are a run of their own on top of the joined results, and so it is they that publish.
  void run_own_jobs(Manifest manifest, const Options& options) {
    Gating gating(options);
    const Batch batch(std::move(manifest), options, [&](const std::string& path) { folder_.forbid_source(path); });
    gating.open(batch);
    run_batch(batch, options, gating, folder_, [&](RunReport& report, const TraceInputs& run) {
      const int count = first_->shard.count;
      ShardRecord record{.shard = {count, count}, .max_failed = first_->max_failed, .report = report};
      for (std::size_t job = 0; job < batch.jobs.size(); ++job) {
        ShardJob& entry = record.jobs.emplace_back(describe_job(batch.jobs[job], first_->jobs_of_merge[job], {}));
        if (job < run.record.jobs.size()) entry.tally = run.record.jobs[job];
      }
      own_trace_ = merge_trace_json(run, count, report_.time());
      report_.add(record, folder_.path());
      published_ = report.published;
      if (!published_) stopped_by_ = report.verdict;
    });
  }

  RunReport conclude() {
    RunReport report = std::move(report_).finish(published_);
    if (!first_) report.plan.name = submission_->name;
    report.folder = folder_.path();
    if (!report.plan.simulated) report.merge_time = steady_seconds() - began_;
    const auto sources = std::ranges::find(report.checks, "sources_unchanged", &Check::name);
    if (!changed_.empty()) *sources = sources_check(submission_->sources.count(), changed_);
    const bool sound = is_whole_ && (stopped_by_ != Verdict::refused || problems_.empty());
    report.checks.push_back({"shards", sound ? Status::pass : Status::fail,
                             sound ? fmt::format("each of {} once", counted(folders_.size(), "shard"))
                                   : shortened(problems_.front().text, 400)});
    if (submission_ != nullptr && !is_whole_)
      report.warnings.emplace_back("the same command with --resume runs only the shards that did not finish");
    report.errors.insert(report.errors.begin(), problems_.begin(), problems_.end());
    report.verdict = std::max(report.verdict, stopped_by_);
    if (!sound || report.plan.verdict == PlanVerdict::fits) report.plan.verdict = PlanVerdict::unknown;
    if (report.verdict == Verdict::error) report.signal = caught_signal();
    return report;
  }

  OutputFolder& folder_;
  const Options& options_;
  const Submission* submission_;
  double began_;
  std::vector<std::string> folders_;
  std::optional<ShardRecord> first_;
  MergedReport report_;
  std::vector<Message> problems_;
  std::vector<std::string> changed_;
  Verdict stopped_by_ = Verdict::pass;
  bool is_whole_ = false;  ///< each shard is there once, with results
  bool published_ = false;
  std::string own_trace_;
};

void keep_apart(const std::string& shard, const std::string& out) {
  const std::string inner = fs::weakly_canonical(fs::absolute(shard)) / "";
  const std::string outer = fs::weakly_canonical(fs::absolute(out)) / "";
  const bool is_replaced = inner.starts_with(outer + "results/") || inner.starts_with(outer + '.');
  if (outer.starts_with(inner) || is_replaced)
    throw Invalid("merging into {} would write over the shard in {}; choose another --out", out, shard);
}

}  // namespace

RunReport merge_into(OutputFolder& folder, const Options& options, const Submission* submission) {
  return Merger(folder, options, submission).merge();
}

RunReport merge_shards(const Options& options) {
  for (const std::string& shard : options.shard_folders) keep_apart(shard, *options.out);
  OutputFolder folder(*options.out);
  folder.withdraw_reports();
  watch_for_interrupts();
  return or_leave_report(folder, options, "merge", [&] { return merge_into(folder, options, nullptr); });
}

}  // namespace triroute
