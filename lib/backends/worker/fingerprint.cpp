#include "backends/worker/fingerprint.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/surroundings.hpp"

namespace triroute::worker {

std::string file_fingerprint(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  // Using a device node may touch its times.
  const timespec changed = S_ISREG(status.st_mode) ? status.st_ctim : timespec{};
  return fmt::format("{} {} {} {}.{} {}\n", path, status.st_ino, status.st_size, changed.tv_sec, changed.tv_nsec,
                     access(path.c_str(), R_OK | W_OK));
}

std::string library_fingerprint(const std::string& name) {
  if (name.find('/') != std::string::npos) return file_fingerprint(name);
  // Installing or upgrading any library rewrites the linker's cache.
  std::string fingerprint = name + file_fingerprint("/etc/ld.so.cache");
  for (const std::string& folder : path_list("LD_LIBRARY_PATH")) {
    fingerprint += file_fingerprint(fmt::format("{}/{}", folder, name));
  }
  return fingerprint;
}

std::string environment_fingerprint(std::span<const std::string_view> prefixes) {
  std::vector<std::string> settings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return setting.starts_with(prefix); })) {
      settings.emplace_back(setting);
    }
  }
  std::ranges::sort(settings);
  return join(settings, "\n");
}

std::string hardware_fingerprint() {
  std::string fingerprint =
      fmt::format("{} {}\n", read_value("/proc/sys/kernel/random/boot_id"), std::thread::hardware_concurrency());
  for (const char* folder : {"/dev/dri", "/dev/accel", "/dev/nvidia-caps"}) {
    for (const std::string& node : entries_of(folder)) fingerprint += file_fingerprint(node);
  }
  for (const std::string& node : entries_of("/dev")) {
    if (node.starts_with("/dev/nvidia") || node == "/dev/kfd") fingerprint += file_fingerprint(node);
  }
  return fingerprint;
}

}  // namespace triroute::worker
