#include "backends/opencl/pixel/pixel_ability.hpp"

#include <algorithm>

#include "backends/opencl/inventory.hpp"

namespace triroute::opencl {
namespace {

std::string implementation_for(bool per_pixel) { return per_pixel ? "fused:per_pixel.cl" : "fused:pixel_pass.cl"; }

/// The larger of what is read of a typical image and its result, in bytes; 0 where that is not known.
std::size_t typical_buffer(const Work& work) {
  if (!work.typical_input || work.typical_input->empty()) return 0;
  try {
    const Demand demand = demand_of(std::get<PixelWork>(work.action), work.typical_input->front());
    const std::size_t result = demand.results.front().byte_size();
    return std::max(static_cast<std::size_t>(demand.memory_bytes) - result, result);
  } catch (const Failure&) {
    return 0;  // such an item fails on any device, and says why then
  }
}

/// Enough images to hide the cost of a launch and of a message to the worker.
std::int64_t images_per_launch(const Work& work, std::size_t buffer) {
  constexpr std::size_t kWorthwhileBytes = std::size_t{4} << 20;
  if (buffer == 0) return 16;
  return std::clamp<std::size_t>(kWorthwhileBytes / std::max(buffer, work.typical_input->front().byte_size()), 1, 1024);
}

}  // namespace

std::vector<SupportEntry> pixel_entries(const Description& /*description*/, const Work* work) {
  const auto* pixel = work == nullptr ? nullptr : &std::get<PixelWork>(work->action);
  const std::string implementation =
      pixel == nullptr ? "fused" : implementation_for(std::ranges::all_of(pixel->ops, is_per_pixel));
  std::vector<SupportEntry> entries;
  for (const std::string_view op : kPixelOpNames) {
    if (pixel == nullptr || std::ranges::count(pixel->ops, op, op_name) > 0)
      entries.push_back({std::string(op), "u8", implementation});
  }
  return entries;
}

Support pixel_support(const Description& description, const Work& work, Precision precision) {
  const std::size_t buffer = typical_buffer(work);
  Support support{
      .implementation = implementation_for(std::ranges::all_of(std::get<PixelWork>(work.action).ops, is_per_pixel)),
      .batch = images_per_launch(work, buffer)};
  if (precision != Precision::f32) {
    support.obstacles.push_back(
        fmt::format("pixel: its arithmetic is fixed, so there is no {} form", name_of(precision)));
  }
  if (buffer > largest_buffer_of(description)) {
    support.obstacles.push_back(fmt::format("pixel: an image needs a buffer of {} MiB, and the driver allows {} MiB",
                                            buffer >> 20, largest_buffer_of(description) >> 20));
  }
  return support;
}

}  // namespace triroute::opencl
