// What this process may use of the machine.
#pragma once

#include <cstdint>
#include <string>

namespace triroute {

/// The cores that affinity and the cgroup's quota allow.
int available_cores();

/// Bytes that are free or reclaimable, within the cgroup's limit.
std::uint64_t available_memory();

std::string processor_name();

}  // namespace triroute
