#include "backends/worker/protocol.hpp"

#include "core/hash.hpp"
#include "embedded/protocol_text.hpp"
#include "embedded/work_order_text.hpp"

namespace triroute::worker {

std::uint64_t protocol_version() { return quick_hash(embedded::protocol_text, quick_hash(embedded::work_order_text)); }

}  // namespace triroute::worker
