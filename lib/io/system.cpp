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

/// What follows `key` on the first line of a /proc file that starts with it.
std::string proc_field(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return std::string(trim(line.substr(line.find(':', key.size() - 1) + 1)));
  }
  return {};
}

/// The tightest value of a cgroup file ("N" or "N PERIOD"; "max" is no limit), over this group and those above it.
double cgroup_limit(const char* name) {
  double tightest = std::numeric_limits<double>::infinity();
  for (std::filesystem::path group = proc_field("/proc/self/cgroup", "0::");; group = group.parent_path()) {
    std::ifstream file("/sys/fs/cgroup" / group.relative_path() / name);
    if (double limit = 0, period = 0; file >> limit)
      tightest = std::min(tightest, file >> period ? limit / period : limit);
    if (!group.has_relative_path()) return tightest;
  }
}

}  // namespace

int available_cores() {
  std::vector<cpu_set_t> mask(8);
  const std::size_t size = mask.size() * sizeof(cpu_set_t);
  const double allowed = sched_getaffinity(0, size, mask.data()) == 0 ? CPU_COUNT_S(size, mask.data()) : 1;
  return static_cast<int>(std::max(1.0, std::min(allowed, std::ceil(cgroup_limit("cpu.max")))));
}

std::uint64_t available_memory() {
  double bytes = std::strtod(proc_field("/proc/meminfo", "MemAvailable").c_str(), nullptr) * 1024;
  if (bytes == 0) bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return static_cast<std::uint64_t>(std::min(bytes, cgroup_limit("memory.max")));
}

std::string processor_name() {
  const std::string name = proc_field("/proc/cpuinfo", "model name");
  return name.empty() ? "CPU" : name;
}

}  // namespace triroute
