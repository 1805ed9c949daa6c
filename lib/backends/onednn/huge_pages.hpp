#pragma once

#include "core/bytes.hpp"

namespace triroute::onednn {

/// Uninitialised memory, in huge pages where the system grants them: far fewer faults to fill it, and misses to read
/// it.
Bytes allocate_huge(std::size_t size);

}  // namespace triroute::onednn
