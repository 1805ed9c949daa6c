#include "pipeline/repeat.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "io/interrupt.hpp"
#include "io/process.hpp"
#include "pipeline/real_platform.hpp"
#include "pipeline/run.hpp"
#include "pipeline/series.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;

/// A file that holds what each run is to read on stdin.
std::string keep_stdin(const Options& options, const Series& series) {
  if (!lists_on_stdin(read_manifest(options.manifest, options.overrides))) return "/dev/null";
  std::string path = series.path() + "/stdin";
  replace_file(path, read_stdin(std::size_t{1} << 32));
  return path;
}

/// Returns its wait status. A run has a process group of its own, so signals to this one are passed on.
int run_once(Launch launch, const std::string& input_path) {
  const Descriptor input(open(input_path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) throw Error("cannot read {}: {}", input_path, errno_text());
  launch.descriptors = {{input.get(), STDIN_FILENO}};
  Process run(launch);
  std::array<pollfd, 2> events{{{run.exit_descriptor(), POLLIN}, {interrupt_descriptor(), POLLIN}}};
  TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1));
  if (caught_signal() != 0) syscall(SYS_pidfd_send_signal, run.exit_descriptor(), caught_signal(), nullptr, 0);
  return run.wait();
}

}  // namespace

void require_rereadable(const Options& options, std::string_view option) {
  for (const auto& path : {std::optional(options.manifest), options.machine, options.overrides.power_file}) {
    std::error_code absent;
    if (path && (fs::is_other(*path, absent) || *path == "/dev/stdin"))
      throw Invalid("{} reads {} once for each run, so it cannot be a pipe; save it to a file", option, *path);
  }
}

bool lists_on_stdin(const Manifest& manifest) {
  const auto is_stdin = [](const Operand& operand) {
    const auto* list = std::get_if<ListSpec>(&operand.spec);
    return list != nullptr && (list->path == "-" || list->path == "/dev/stdin");
  };
  return std::ranges::any_of(manifest.jobs,
                             [&](const Job& job) { return std::ranges::any_of(job.operands, is_stdin); });
}

int repeat_command(const Options& options, std::span<char* const> arguments) {
  const Series series = or_withdraw_reports(options, [&] {
    require_rereadable(options, "--repeat");
    return Series(options.gate);
  });
  const std::string input = or_withdraw_reports(options, [&] { return keep_stdin(options, series); });
  Launch launch{.program = own_executable(), .argv = {arguments.begin(), arguments.end()}};
  launch.argv.insert(std::ranges::find(launch.argv.begin() + 1, launch.argv.end(), "run") + 1,
                     {kSeriesOption, series.path()});
  watch_for_interrupts();
  for (std::size_t run = 1;; ++run) {
    const int status = run_once(launch, input);
    if (!WIFEXITED(status)) throw Error("run {} was {}", run, describe_exit(status));
    if (WEXITSTATUS(status) != 0 || runs_so_far(series.path()).size() < run) return WEXITSTATUS(status);
    if (caught_signal() != 0) throw Error("interrupted after run {}", run);
  }
}

}  // namespace triroute
