#include "backends/opencl/pixel/pixel_ability.hpp"

#include <algorithm>

#include "backends/opencl/inventory.hpp"

namespace triroute::opencl {
namespace {

constexpr std::string_view kImplementation = "fused:per_pixel.cl";
constexpr auto kPerPixelOps = keywords("gray", "gamma", "linear", "threshold", "tensor");

SupportEntry pixel_entry(std::string_view op) {
  if (find_keyword(kPerPixelOps, op)) return {std::string(op), "u8", std::string(kImplementation)};
  return {std::string(op), "u8", "", "only gray, gamma, linear, threshold and tensor have OpenCL kernels"};
}

/// The larger of a typical image and its result, in bytes; 0 where that is not known.
std::size_t typical_buffer(const Work& work) {
  const auto* pixel = std::get_if<PixelWork>(&work.action);
  if (pixel == nullptr || !work.typical_input || work.typical_input->empty()) return 0;
  const TensorType& input = work.typical_input->front();
  try {
    return std::max(input.byte_size(), demand_of(*pixel, input).results.front().byte_size());
  } catch (const Failure&) {
    return 0;  // such an item fails on any device, and says why then
  }
}

/// Enough images to hide the cost of a launch and of a message to the worker.
std::int64_t images_per_launch(std::size_t buffer) {
  constexpr std::size_t kWorthwhileBytes = std::size_t{4} << 20;
  return buffer == 0 ? 16 : std::clamp<std::size_t>(kWorthwhileBytes / buffer, 1, 1024);
}

}  // namespace

std::vector<SupportEntry> pixel_entries(const Description& /*description*/, const Work* work) {
  std::vector<SupportEntry> entries;
  for (const std::string_view op : kPixelOpNames) {
    if (work == nullptr || std::ranges::count(std::get<PixelWork>(work->action).ops, op, op_name) > 0)
      entries.push_back(pixel_entry(op));
  }
  return entries;
}

Support pixel_support(const Description& description, const Work& work, Precision precision) {
  const std::size_t buffer = typical_buffer(work);
  Support support{.implementation = std::string(kImplementation), .batch = images_per_launch(buffer)};
  for (const SupportEntry& entry : pixel_entries(description, &work)) {
    if (entry.implementation.empty()) support.obstacles.push_back(fmt::format("{}: {}", entry.operation, entry.reason));
  }
  if (support.ok() && precision != Precision::f32) {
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
