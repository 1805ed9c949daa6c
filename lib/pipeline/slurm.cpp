#include "pipeline/slurm.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "core/clock.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "io/console.hpp"
#include "io/interrupt.hpp"
#include "pipeline/merge.hpp"
#include "pipeline/open_jobs.hpp"
#include "pipeline/real_platform.hpp"
#include "pipeline/repeat.hpp"
#include "pipeline/run.hpp"
#include "pipeline/shard_division.hpp"
#include "pipeline/shard_identity.hpp"
#include "pipeline/slurm_arrays.hpp"
#include "report/terminal.hpp"
#include "report/wording.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;

std::string shell_word(std::string_view text) {
  std::string word = "'";
  // sbatch rejects a script in which a carriage return ends a line.
  for (const char c : text) word += c == '\'' ? R"('\'')" : c == '\r' ? "\r''" : std::string(1, c);
  return word + "'";
}

/// The options that each shard runs with, as words of a shell.
std::string options_for_shards(const Options& options) {
  std::string words;
  const auto add = [&](std::string_view name, const std::optional<std::string>& value) {
    if (value) words += fmt::format(" --{} {}", name, shell_word(*value));
  };
  const Overrides& overrides = options.overrides;
  for (const std::string& setting : overrides.vars) add("set", setting);
  for (const std::string& pin : overrides.pins) add("pin", pin);
  for (const std::string& job : overrides.jobs) add("job", job);
  add("deadline", overrides.deadline);
  add("energy", overrides.energy);
  add("objective", overrides.objective);
  add("power", overrides.power_file);
  add("machine", options.machine);
  add("memory", options.memory);
  add("effort", std::string(name_of(options.effort)));
  if (options.cores) add("cores", std::to_string(*options.cores));
  return words + (options.force ? " --force" : "") + (options.resume ? " --resume" : "") +
         (options.fail_fast ? " --fail-fast" : "");
}

class Submitter {
 public:
  Submitter(const Options& options, OutputFolder& folder)
      : options_(options),
        folder_(folder),
        count_(*options.slurm),
        shards_(folder.path() + "/shards"),
        notes_(folder.path() + "/slurm"),
        sources_([&folder](const std::string& path) { folder.forbid_source(path); }) {}

  RunReport run(Manifest manifest) {
    require_slurm();
    const bool reads_stdin = lists_on_stdin(manifest);
    if (reads_stdin) {
      folder_.mark(options_.manifest);
      replace_file(notes_ + "/stdin", read_stdin(SIZE_MAX));
      rewind_stdin();
    }
    const std::vector<int> tasks = prepare(check_and_stamp(manifest));
    const std::string script = fs::absolute(notes_ + "/shard.sh");
    replace_file(script, script_text(reads_stdin));

    std::vector<std::string> arguments{"--job-name=triroute-" + manifest.name, "--output=/dev/null"};
    if (options_.cores) arguments.push_back(fmt::format("--cpus-per-task={}", *options_.cores));
    arguments.insert(arguments.end(), options_.sbatch.begin(), options_.sbatch.end());
    SlurmArrays arrays;
    arrays.submit(script, tasks, arguments);
    std::map<int, std::string> states = arrays.wait();

    Submission submission{manifest.name, std::vector<std::string>(count_), sources_};
    const double ended = steady_seconds();
    for (const int shard : tasks) submission.fates[shard] = fate(shard, states[shard], ended);
    // The budgets are the nodes', not this machine's.
    Options merging{.manifest = options_.manifest, .effort = options_.effort, .fail_fast = options_.fail_fast};
    for (int shard = 0; shard < count_; ++shard) {
      if (has_ended(shard)) merging.shard_folders.push_back(folder_of(shard));
    }
    if (reads_stdin) rewind_stdin();
    return merge_into(folder_, merging, &submission);
  }

 private:
  std::string folder_of(int shard) const { return fmt::format("{}/{}", shards_, shard); }
  std::string log_of(int shard) const { return fmt::format("{}/{}.log", notes_, shard); }
  bool has_ended(int shard) const { return fs::exists(folder_of(shard) + '/' + kShardRecordName); }

  bool has_finished(int shard) const try {
    return read_record(folder_of(shard)).report.published;
  } catch (const Error&) {
    return false;
  }

  void rewind_stdin() const {
    const Descriptor kept(open((notes_ + "/stdin").c_str(), O_RDONLY | O_CLOEXEC));
    if (!kept || dup2(kept.get(), STDIN_FILENO) < 0) throw Error("cannot read {}/stdin: {}", notes_, errno_text());
  }

  /// Finds the manifest's mistakes before anything is queued. Returns what finished shards stay good for.
  std::string check_and_stamp(Manifest& manifest) {
    std::vector<std::string> warnings;
    try {
      for (const auto& path : {std::optional(options_.manifest), options_.machine, options_.overrides.power_file}) {
        if (path) sources_.guard()(*path);
      }
      open_jobs(manifest, sources_, warnings);
    } catch (const SourceInOutputFolder&) {
      folder_.restore_reports();
      throw;
    }
    if (const Division division(manifest.jobs, count_); !division.warnings().empty())
      print_message(complaints(division.warnings(), {}, "", 0));
    const Overrides& overrides = options_.overrides;
    std::string stamp =
        fmt::format("{}\n{}\n{}\n{}\n{}", count_, options_.machine.value_or(""), overrides.deadline.value_or(""),
                    overrides.energy.value_or(""), to_hex(local_stamp(manifest.jobs)));
    for (const auto& [aspect, value] : identify_run(manifest.jobs, options_)) stamp += ' ' + to_hex(value);
    return stamp;
  }

  /// Returns the shards to run, having seen to it that none of them still looks finished.
  std::vector<int> prepare(const std::string& stamp) {
    folder_.mark(options_.manifest);
    fs::create_directories(shards_);
    const std::string stamp_file = notes_ + "/stamp";
    const bool unchanged = options_.resume && fs::exists(stamp_file) && read_text(stamp_file) == stamp;
    std::vector<int> tasks;
    // Past the last are those of an earlier run with more shards.
    for (int shard = 0; shard < count_ || fs::exists(folder_of(shard)); ++shard) {
      if (shard < count_ && unchanged && has_finished(shard)) continue;
      OutputFolder(folder_of(shard)).withdraw_reports();
      if (shard >= count_ || !options_.resume) fs::remove_all(folder_of(shard));
      fs::remove(log_of(shard));
      if (shard < count_) tasks.push_back(shard);
    }
    replace_file(stamp_file, stamp);
    return tasks;
  }

  std::string script_text(bool reads_stdin) const {
    const std::string notes = shell_word(fs::absolute(notes_).native());
    return fmt::format(R"(#!/bin/sh
shard=$(($1 + SLURM_ARRAY_TASK_ID))
exec >>{0}/"$shard".log 2>&1 <{1}
cd {2} || exit
unset GITHUB_STEP_SUMMARY
# A task that was pre-empted and queued again goes on from where it was.
if [ "${{SLURM_RESTART_COUNT:-0}}" -gt 0 ]; then set -- --resume; else set --; fi
exec {3} run {4} --shard "$shard/{5}" --out {6}/"$shard" "$@"{7}
)",
                       notes, reads_stdin ? notes + "/stdin" : "/dev/null", shell_word(fs::current_path().native()),
                       shell_word(own_executable()), shell_word(fs::absolute(options_.manifest).native()), count_,
                       shell_word(fs::absolute(shards_).native()), options_for_shards(options_));
  }

  std::string fate(int shard, const std::string& state, double ended) const {
    // A network file system may go on denying for a minute that another node has made a file.
    constexpr double kLongestDelay = 65;
    while (state == "COMPLETED" && !has_ended(shard) && steady_seconds() < ended + kLongestDelay &&
           caught_signal() == 0)
      std::this_thread::sleep_for(std::chrono::seconds(1));
    const std::string said = state.empty() ? "Slurm no longer lists it" : "Slurm says " + state;
    if (has_ended(shard)) return state == "FAILED" ? "" : said;
    if (!fs::exists(log_of(shard)))
      return said + (state == "CANCELLED" ? " before it began"
                                          : ", and it left no log: the nodes have to share " + folder_.path());
    const std::string log = read_text(log_of(shard));
    const std::vector<std::string_view> lines = split_lines(trim(log));
    return lines.empty() ? said
                         : fmt::format("{}, and {} ends: {}", said, log_of(shard), shortened(lines.back(), 1000));
  }

  const Options& options_;
  OutputFolder& folder_;
  int count_;
  std::string shards_;
  std::string notes_;  ///< the script, the logs and what `--resume` goes by
  WatchedFiles sources_;
};

}  // namespace

RunReport run_on_slurm(const Options& options) {
  Manifest manifest = or_withdraw_reports(options, [&] {
    check_sharding(options);
    return read_manifest(options.manifest, options.overrides);
  });
  const std::string name = manifest.name;
  OutputFolder folder(output_path(options, name));
  folder.withdraw_reports();
  watch_for_interrupts();
  return or_leave_report(folder, options, name, [&] { return Submitter(options, folder).run(std::move(manifest)); });
}

}  // namespace triroute
