#include "backends/cublas/ability.hpp"

#include <algorithm>

#include "backends/cublas/arrangement.hpp"
#include "core/quantity.hpp"

namespace triroute::cublas {
namespace {

/// Enough to hide a launch and a message to the worker.
constexpr std::size_t kWorthwhileBytes = std::size_t{4} << 20;
constexpr std::int64_t kLargestBatch = 4096;
/// So that both lanes, and other devices, get some.
constexpr std::int64_t kLeastChunks = 8;

SupportEntry entry_for(const Description& description, Precision precision) {
  SupportEntry entry{"matmul", std::string(name_of(precision))};
  if (std::ranges::count(description.precisions, precision) == 0) {
    entry.reason = fmt::format("this card has no {} arithmetic", name_of(precision));
    return entry;
  }
  const auto cores = std::ranges::find(description.units.front(), kTensorCoresProperty, &Property::name);
  const bool on_tensor_cores = precision > Precision::f32 && std::get<std::string>(cores->value) == "yes";
  entry.implementation = fmt::format("cublas:{}_{}", on_tensor_cores ? "tensor_op" : "gemm", name_of(precision));
  return entry;
}

}  // namespace

std::vector<SupportEntry> support_entries(const Description& description, const Work* work) {
  std::vector<SupportEntry> entries;
  if (work != nullptr && work->kind() != Kind::matmul) return entries;
  for (std::size_t i = 0; i < kKeywords<Precision>.size(); ++i) {
    const auto precision = static_cast<Precision>(i);
    if (work == nullptr || precision == work->precision) entries.push_back(entry_for(description, precision));
  }
  return entries;
}

Support support_of(const Description& description, const Work& work, Precision precision) {
  if (work.kind() != Kind::matmul) return {.obstacles = {"cuBLAS runs only matrix products"}, .other_kind = true};
  const SupportEntry entry = entry_for(description, precision);
  if (entry.implementation.empty()) return {{"matmul: " + entry.reason}};
  Support support{.implementation = entry.implementation};
  if (!work.demand) return support;
  try {
    const Arrangement typical = arrange(work, precision, *work.typical_input);
    typical.require_room(description.device.memory);
    support.batch = std::clamp<std::int64_t>(kWorthwhileBytes / (typical.item_bytes() + 1), 1,
                                             std::clamp<std::int64_t>(work.items / kLeastChunks, 1, kLargestBatch));
  } catch (const Error& error) {
    support.obstacles.push_back(fmt::format("matmul: {}", error.what()));
  }
  return support;
}

}  // namespace triroute::cublas
