#include "backends/onednn/sizing.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "work/onnx/passes.hpp"

namespace triroute::onednn {
namespace {

/// Batches of small items grow until their largest value would leave a core's own cache.
constexpr double kCachedBytes = 512 << 10;
constexpr double kLargestBatch = 64;
/// Batches of items with large weights grow until each byte of those, read from memory, serves this many operations.
constexpr double kOperationsPerWeightByte = 100;
/// The last few percent from reading them still less often repay a second plan, and its verification, only in a long
/// job.
constexpr double kOperationsPerWeightByteInLongJob = 400;
constexpr std::int64_t kLongJob = 500;
constexpr double kUncachedWeightBytes = 16 << 20;
constexpr double kLargestValueBytes = 8 << 20;
/// Less work than this for each launch does not pay for waking other threads.
constexpr double kOperationsToShare = 2e6;
constexpr std::int64_t kRoundsToBalance = 4;

}  // namespace

std::int64_t best_batch(const nn::Graph& single, std::int64_t items_per_lane) {
  if (!nn::batched(single, 2)) return 1;
  double largest = 1;
  for (const nn::Node& node : single.nodes) {
    largest = std::max(largest, static_cast<double>(single.values[node.output].type.byte_size()));
  }
  const Demand demand = nn::demand_of(single);
  double batch = kCachedBytes / largest;
  if (demand.resident_bytes > kUncachedWeightBytes) {
    const double wanted = items_per_lane >= kLongJob ? kOperationsPerWeightByteInLongJob : kOperationsPerWeightByte;
    const double to_reuse = wanted * demand.resident_bytes / (demand.operations + 1);
    batch = std::max(batch, std::min(to_reuse, kLargestValueBytes / largest));
  }
  batch = std::min({batch, kLargestBatch, static_cast<double>(items_per_lane) / kRoundsToBalance});
  return static_cast<std::int64_t>(std::bit_floor(static_cast<unsigned>(std::max(batch, 1.0))));
}

int best_threads(const nn::Graph& single, std::int64_t items, int cores) {
  const Demand demand = nn::demand_of(single);
  if (items >= kRoundsToBalance * cores || demand.operations <= kOperationsToShare * demand.launches) return 1;
  return cores / static_cast<int>(std::gcd<std::int64_t>(items, cores));
}

}  // namespace triroute::onednn
