#include <malloc.h>
#include <omp.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "backends/opencl/opencl_worker.hpp"
#include "command_line.hpp"
#include "core/clock.hpp"
#include "energy/meters/nvml.hpp"

namespace {

/// Loading the libraries comes before main and counts against the deadline. It is all the processor time used so
/// far, unless the process was something else before its exec, which the cap guards against.
double process_start() {
  constexpr double kLongestLoading = 0.05;
  return triroute::steady_seconds() - std::min(static_cast<double>(std::clock()) / CLOCKS_PER_SEC, kLongestLoading);
}

/// Items come and go by the megabyte. By default each would be mapped and faulted in afresh.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // Without this a thread gives back each 64 MiB heap the moment it is empty, whatever the threshold.
  mallopt(M_TOP_PAD, 64 << 20);
}

/// Clang's OpenMP threads would spin for 200 ms after each loop, on cores that other work has been given.
void let_idle_threads_sleep() {
#ifdef KMP_VERSION_MAJOR
  if (std::getenv("KMP_BLOCKTIME") == nullptr) kmp_set_defaults("KMP_BLOCKTIME=1");
#endif
}

}  // namespace

int main(int argc, char** argv) {
  const double started = process_start();
  keep_freed_memory();
  if (argc > 1 && argv[1] == triroute::kOpenclWorkerArgument) return triroute::serve_opencl_worker();
  if (argc > 1 && argv[1] == triroute::kNvmlWorkerArgument) return triroute::serve_nvml_worker();
  let_idle_threads_sleep();
  // A closed stdout must not end a run. A handler, unlike ignoring the signal, is not inherited by commands.
  std::signal(SIGPIPE, [](int /*signal*/) {});
  // Where the caller ignores this one, children's exit statuses would be thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  return triroute::run_command_line(argc, argv, started);
}
