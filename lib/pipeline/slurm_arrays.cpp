#include "pipeline/slurm_arrays.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <thread>

#include "core/clock.hpp"
#include "core/keywords.hpp"
#include "core/text.hpp"
#include "io/console.hpp"
#include "io/interrupt.hpp"
#include "io/process.hpp"
#include "io/temporary.hpp"

namespace triroute {
namespace {

using Words = std::vector<std::string>;

/// Returns its stdout. Signals do not cut it short, or an array could be submitted and its id never read.
std::string ask_slurm(Words argv, const Words& more = {}) {
  constexpr int kPatienceMilliseconds = 300'000;
  argv.insert(argv.begin() + 1, more.begin(), more.end());
  const TemporaryFolder folder;
  const auto create = [&](const char* name) {
    return Descriptor(open((folder.path() + name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  };
  const Descriptor output = create("/out");
  const Descriptor messages = create("/err");
  Process process({.program = find_program(argv.front(), ".", inherited_search_path()),
                   .argv = argv,
                   .descriptors = {{output.get(), STDOUT_FILENO}, {messages.get(), STDERR_FILENO}}});
  pollfd ended{process.exit_descriptor(), POLLIN, 0};
  if (TEMP_FAILURE_RETRY(poll(&ended, 1, kPatienceMilliseconds)) == 0) throw Error("{} does not answer", argv.front());
  if (const int status = process.wait(); status != 0)
    throw Error("{}: {}: {}", argv.front(), describe_exit(status), trim(read_text(folder.path() + "/err")));
  return read_text(folder.path() + "/out");
}

std::optional<int> leading_number(std::string_view text) {
  int number = 0;
  const bool found = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  return found ? std::optional(number) : std::nullopt;
}

/// An array's indices have to stay below this.
int largest_array() {
  constexpr int kSlurmDefault = 1001;
  std::string settings;
  try {
    settings = ask_slurm({"scontrol", "show", "config"});
  } catch (const Error&) {
    return kSlurmDefault;  // If Slurm is out of reach, sbatch will say so.
  }
  const auto setting = [&](std::string_view name) {
    const std::size_t digits = settings.find_first_of("0123456789", settings.find(name));
    return digits == std::string::npos ? std::nullopt : leading_number(std::string_view(settings).substr(digits));
  };
  const int size = setting("\nMaxArraySize").value_or(kSlurmDefault);
  return std::max(1, std::min(size, setting("max_array_tasks=").value_or(size)));
}

/// "0-3,7".
std::string index_list(std::span<const int> tasks, int offset) {
  Words runs;
  for (std::size_t first = 0, last = 0; first < tasks.size(); first = ++last) {
    while (last + 1 < tasks.size() && tasks[last + 1] == tasks[last] + 1) ++last;
    runs.push_back(std::to_string(tasks[first] - offset) +
                   (last > first ? fmt::format("-{}", tasks[last] - offset) : ""));
  }
  return join(runs, ",");
}

bool is_final(std::string_view state) {
  return find_keyword(keywords("completed", "failed", "cancelled", "timeout", "out_of_memory", "node_fail", "preempted",
                               "boot_fail", "deadline", "revoked"),
                      lowercase(state))
      .has_value();
}

}  // namespace

void require_slurm() {
  Words missing;
  for (const char* name : {"sbatch", "squeue", "scancel"}) {
    if (find_program(name, ".", inherited_search_path()).empty()) missing.emplace_back(name);
  }
  if (missing.empty()) return;
  throw Refusal(
      "--slurm needs Slurm's commands, and the PATH has no {}; run it on a cluster's login node, or install them "
      "(slurm-client on Debian). Without Slurm, run each --shard I/N yourself, and then `triroute merge`",
      join(missing));
}

SlurmArrays::~SlurmArrays() {
  cancel();
  for (const auto& [process, lifeline] : guards_) {
    kill(process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(process, nullptr, 0));
  }
}

void SlurmArrays::submit(const std::string& script, std::span<const int> tasks, const Words& sbatch_arguments) {
  const int limit = tasks.empty() ? 1 : largest_array();
  while (!tasks.empty() && caught_signal() == 0) {
    const int offset = tasks.front() / limit * limit;
    const std::span<const int> these(tasks.begin(), std::ranges::lower_bound(tasks, offset + limit));
    const std::string indices = index_list(these, offset);
    const std::string answer =
        ask_slurm({"sbatch", "--parsable", "--array=" + indices, script, std::to_string(offset)}, sbatch_arguments);
    // ID or ID;CLUSTER, after whatever a site's wrapper has to say.
    const std::vector<std::string_view> lines = split_lines(trim(answer));
    const std::string_view line = lines.empty() ? "" : lines.back();
    const std::size_t id_length = std::min(line.find(';'), line.size());
    if (id_length == 0 || line.find_first_not_of("0123456789") < id_length)
      throw Error(R"(sbatch gave no job id, but "{}"; check the arguments of --sbatch)", trim(answer));
    Array& array = arrays_.emplace_back(Array{std::string(line.substr(0, id_length)), offset});
    if (id_length < line.size()) array.cluster = {fmt::format("--clusters={}", line.substr(id_length + 1))};
    guard(array);
    submitted_ += std::ssize(these);
    print_message(fmt::format("submitted {} as Slurm job {}", counted(these.size(), "shard"), array.id));
    tasks = tasks.subspan(these.size());
  }
}

/// Starts a shell that cancels the array once its stdin closes, which it does even if this process is killed outright.
void SlurmArrays::guard(const Array& array) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot watch over Slurm job {}: {}", array.id, errno_text());
  const Descriptor far_end(ends[0]);
  Descriptor lifeline(ends[1]);
  Words words{"sh", "-c", R"(exec >/dev/null 2>&1; read -r _; exec scancel "$@")", "triroute-guard"};
  words.insert(words.end(), array.cluster.begin(), array.cluster.end());
  words.push_back(array.id);
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawn_file_actions_adddup2(&actions, far_end.get(), STDIN_FILENO);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t process = 0;
  const int failure = posix_spawn(&process, "/bin/sh", &actions, &attributes, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  errno = failure;
  if (failure != 0) throw Error("cannot watch over Slurm job {}: {}", array.id, errno_text());
  guards_.emplace_back(process, std::move(lifeline));
}

int SlurmArrays::look_at(Array& array) {
  std::string answer;
  try {
    answer =
        ask_slurm({"squeue", "--noheader", "--all", "--array", "--states=all", "--format=%K %T", "--jobs=" + array.id},
                  array.cluster);
  } catch (const Error& error) {
    // Slurm forgets a job some minutes after its end.
    if (std::string_view(error.what()).find("Invalid job id") == std::string_view::npos) throw;
  }
  int left = 0;
  for (const std::string_view line : split_lines(answer)) {
    const std::optional<int> index = leading_number(line);
    if (!index) continue;
    const std::string_view state = trim(line.substr(line.find(' ') + 1));
    if (is_final(state)) {
      states_[array.offset + *index] = state;
    } else {
      states_.erase(array.offset + *index);
      ++left;
    }
  }
  array.ended = left == 0;
  return left;
}

std::map<int, std::string> SlurmArrays::wait() {
  // A controller is shared by everyone, and it may be restarted while jobs go on.
  constexpr double kShortestPause = 0.25;
  constexpr double kLongestPause = 30;
  constexpr double kLongestSilence = 1800;
  const double began = steady_seconds();
  for (double heard = began; caught_signal() == 0;) {
    try {
      std::int64_t left = 0;
      for (Array& array : arrays_) left += array.ended ? 0 : look_at(array);
      heard = steady_seconds();
      print_progress(
          left == 0 ? "" : fmt::format("{} of {} ended", with_commas(submitted_ - left), counted(submitted_, "shard")));
      if (left == 0) return states_;
    } catch (const Error& error) {
      if (steady_seconds() - heard > kLongestSilence) throw;
      print_progress(error.what());
    }
    pollfd interrupt{interrupt_descriptor(), POLLIN, 0};
    poll(&interrupt, 1,
         static_cast<int>(1000 * std::clamp((steady_seconds() - began) / 10, kShortestPause, kLongestPause)));
  }
  cancel();
  throw Failure(Verdict::error, interrupt_cause() + ", and its Slurm jobs were cancelled; --resume runs what is left");
}

/// Waits a while for the tasks to stop, since until then they hold their folders against a resumed run.
void SlurmArrays::cancel() {
  constexpr double kPatience = 40;
  const double began = steady_seconds();
  std::erase_if(arrays_, [](const Array& array) { return array.ended; });
  const auto for_each_array = [&](const auto& step) {
    for (Array& array : arrays_) {
      try {
        step(array);
      } catch (const Error& error) {
        print_message(fmt::format("triroute: warning: Slurm job {} may still be running: {}", array.id, error.what()));
        array.ended = true;
      }
    }
  };
  for_each_array([](const Array& array) { ask_slurm({"scancel", array.id}, array.cluster); });
  for_each_array([&](Array& array) {
    while (!array.ended && look_at(array) > 0 && steady_seconds() - began < kPatience)
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
  });
  arrays_.clear();
}

}  // namespace triroute
