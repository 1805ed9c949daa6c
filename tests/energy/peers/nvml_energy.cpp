// nvml_energy PCI-ADDRESS COMMAND...: runs the command, and prints the joules that NVML's own counter gained meanwhile.
// It shares no code with triroute, whose figure is held against it.
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

namespace {

constexpr int kNoCounter = 3;

template <typename... Arguments>
bool call(void* library, const char* name, Arguments... arguments) {
  auto* const function = library != nullptr ? reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name)) : nullptr;
  const int code = function != nullptr ? function(arguments...) : -1;
  if (code != 0) std::fprintf(stderr, "%s gave %d\n", name, code);
  return code == 0;
}

bool run(char** argv) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  int status = -1;
  if (posix_spawnp(&child, argv[0], &actions, nullptr, argv, environ) == 0) waitpid(child, &status, 0);
  posix_spawn_file_actions_destroy(&actions);
  return status == 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  void* card = nullptr;
  unsigned long long before = 0;
  unsigned long long after = 0;
  if (!call(nvml, "nvmlInit_v2") || !call(nvml, "nvmlDeviceGetHandleByPciBusId_v2", argv[1], &card) ||
      !call(nvml, "nvmlDeviceGetTotalEnergyConsumption", card, &before))
    return kNoCounter;
  if (!run(argv + 2) || !call(nvml, "nvmlDeviceGetTotalEnergyConsumption", card, &after)) return 1;
  std::printf("%.3f\n", static_cast<double>(after - before) / 1000);
  return 0;
}
