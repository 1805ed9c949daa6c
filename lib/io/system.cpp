#include "io/system.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <vector>

#include "core/text.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

const Quota& own_quota() {
  static const Quota kQuota = cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  return kQuota;
}

/// What follows `key` on the first line of a /proc file that starts with it.
std::string proc_field(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return std::string(trim(line.substr(line.find(':', key.size() - 1) + 1)));
  }
  return {};
}

/// The least that `read` finds in a controller's group and in those above it.
template <typename Read>
double tightest(const fs::path& mount, fs::path group, const Read& read) {
  double least = read(mount / group.relative_path());
  while (group.has_relative_path()) {
    group = group.parent_path();
    least = std::min(least, read(mount / group.relative_path()));
  }
  return least;
}

/// Reads "N" or "N PERIOD". Each of "max", -1 and an absent file is no limit.
double limit_in(const fs::path& path) {
  std::ifstream file(path);
  double limit = 0;
  double period = 0;
  if (!(file >> limit) || limit < 0) return kNoLimit;
  return file >> period ? limit / period : limit;
}

}  // namespace

Quota cgroup_quota(const std::string& membership, const std::string& mounts) {
  Quota quota{kNoLimit, kNoLimit};
  std::ifstream file(membership);
  for (std::string id, names, group; getline(file, id, ':') && getline(file, names, ':') && getline(file, group);) {
    // Version 2 has one tree and names no controllers; version 1 has a tree for each.
    const bool unified = names.empty();
    const auto has = [&](const std::string& controller) {
      return (',' + names + ',').find(',' + controller + ',') != std::string::npos;
    };
    const fs::path mount = fs::path(mounts) / names;
    if (unified || has("cpu")) {
      quota.cores = std::min(quota.cores, tightest(mount, group, [&](const fs::path& at) {
                               const double limit = limit_in(at / (unified ? "cpu.max" : "cpu.cfs_quota_us"));
                               return unified || limit == kNoLimit ? limit : limit / limit_in(at / "cpu.cfs_period_us");
                             }));
    }
    if (unified || has("memory")) {
      quota.memory = std::min(quota.memory, tightest(mount, group, [&](const fs::path& at) {
                                return unified ? std::min(limit_in(at / "memory.max"), limit_in(at / "memory.high"))
                                               : limit_in(at / "memory.limit_in_bytes");
                              }));
    }
  }
  return quota;
}

int available_cores() {
  std::vector<cpu_set_t> mask(8);
  const std::size_t size = mask.size() * sizeof(cpu_set_t);
  const double allowed = sched_getaffinity(0, size, mask.data()) == 0 ? CPU_COUNT_S(size, mask.data()) : 1;
  return static_cast<int>(std::max(1.0, std::min(allowed, std::ceil(own_quota().cores))));
}

std::uint64_t available_memory() {
  double bytes = std::strtod(proc_field("/proc/meminfo", "MemAvailable").c_str(), nullptr) * 1024;
  if (bytes == 0) bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return static_cast<std::uint64_t>(std::min(bytes, own_quota().memory));
}

std::string processor_name() {
  const std::string name = proc_field("/proc/cpuinfo", "model name");
  return name.empty() ? "CPU" : name;
}

}  // namespace triroute
