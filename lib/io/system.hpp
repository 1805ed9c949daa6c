// What this process may use of the machine.
#pragma once

#include <cstdint>
#include <string>

namespace triroute {

/// Infinite where there is no limit.
struct Quota {
  double cores;
  double memory;
};

/// For the groups that the file `membership` lists, as /proc/self/cgroup does, with their trees under `mounts`.
Quota cgroup_quota(const std::string& membership, const std::string& mounts);

/// The cores that affinity and the cgroup's quota allow.
int available_cores();

/// Bytes that are free or reclaimable, within the cgroup's limit.
std::uint64_t available_memory();

std::string processor_name();

}  // namespace triroute
