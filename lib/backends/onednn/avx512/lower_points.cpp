// The 36 products of a convolution by Winograd's method.
#if defined(__x86_64__)
#include <omp.h>

#include "backends/onednn/avx512/kernels.hpp"
#include "backends/onednn/avx512/lowering.hpp"
#include "backends/onednn/winograd_tiles.hpp"

namespace triroute::onednn::avx512 {
namespace {

using winograd::kPoints;

std::vector<std::int64_t> multiples(std::int64_t count, std::int64_t step) {
  std::vector<std::int64_t> numbers(count);
  for (std::int64_t i = 0; i < count; ++i) numbers[i] = i * step;
  return numbers;
}

float* plane(const Frame& frame, const Placed& array, std::int64_t point) {
  return frame.floats(array) + point * array.layout.strides[0];
}

Destination columns_of(const Frame& frame, const Placed& products, std::int64_t point, Range columns) {
  return {reinterpret_cast<std::byte*>(plane(frame, products, point) + columns.first), products.layout.shape[2],
          columns.count};
}

Step points_in_f32(Assembler& assembler, const nn::Node& node, const Placed& points, const Placed& products,
                   std::int64_t tiles) {
  const std::int64_t inputs = points.layout.shape[2], outputs = products.layout.shape[2];
  std::int64_t width = outputs % kWidestPanel == 0 ? kWidestPanel : kFloats;
  if (outputs % (2 * kFloats) == 0) width = 2 * kFloats;
  const auto transform = [=, weights = ScaledWeights(assembler.graph(), node)](std::byte* memory) {
    winograd::transform_weights(weights.filters(), width, reinterpret_cast<float*>(memory));
  };
  const auto packed = assembler.arranged(node, fmt::format("winograd {}", outputs),
                                         kPoints * inputs * outputs * sizeof(float), transform);
  const auto run = [=, origins = multiples(tiles, inputs), taps = multiples(inputs, 1)](const Frame& frame) {
    const auto* weights = reinterpret_cast<const float*>(packed->storage.data());
#pragma omp parallel for
    for (std::int64_t point = 0; point < kPoints; ++point) {
      for (std::int64_t column = 0; column < outputs; column += width) {
        const float* panel = weights + (point * outputs + column) * inputs;
        multiply({plane(frame, points, point), origins, taps}, panel, panel + width * inputs,
                 columns_of(frame, products, point, {column, width}));
      }
    }
  };
  return {run, kFloatingPoint, {points.buffer, products.buffer}};
}

/// The channels' importance, and then each point's panels.
struct FixedPoints {
  std::int64_t inputs, outputs;

  std::int64_t offset(std::int64_t point, std::int64_t column) const {
    return 4 * patch_room(inputs) + (point * outputs + column) / kFixedPanel * fixed_bytes(kFixedPanel, inputs);
  }

  void pack(const Filters& filters, std::byte* packed) const {
    std::vector<float> by_position(patch_room(filters.depth()));
    weigh_taps(filters, by_position.data());
    auto* importance = reinterpret_cast<float*>(packed);
    std::fill_n(importance, patch_room(inputs), 0);
    for (std::int64_t tap = 0; tap < filters.depth(); ++tap) importance[tap % inputs] += by_position[tap];
    std::vector<float> spread(kPoints * inputs * kFixedPanel);
    for (std::int64_t column = 0; column < outputs; column += kFixedPanel) {
      winograd::transform_weights(filters.part(column, kFixedPanel), kFixedPanel, spread.data());
      for (std::int64_t point = 0; point < kPoints; ++point)
        round_panel(&spread[point * inputs * kFixedPanel], inputs, importance, packed + offset(point, column));
    }
  }
};

Step points_in_fixed_point(Assembler& assembler, const nn::Node& node, const Placed& points, const Placed& products,
                           std::int64_t tiles) {
  const FixedPoints shape{points.layout.shape[2], products.layout.shape[2]};
  const auto packed =
      assembler.arranged(node, fmt::format("winograd {} in fixed point", shape.outputs), shape.offset(kPoints, 0),
                         [=, weights = ScaledWeights(assembler.graph(), node)](std::byte* memory) {
                           shape.pack(weights.filters(), memory);
                         });
  const std::int64_t room = fixed_scratch(tiles, shape.inputs);
  const Placed scratch = assembler.allocate({DType::u8, nn::Layout::row_major({omp_get_max_threads() * room})});
  const auto run = [=, origins = multiples(tiles, shape.inputs)](const Frame& frame) {
    const std::byte* weights = packed->storage.data();
    const Range whole_row{0, shape.inputs};
#pragma omp parallel for
    for (std::int64_t point = 0; point < kPoints; ++point) {
      std::byte* rows = frame.address(scratch) + omp_get_thread_num() * room;
      const auto* data = reinterpret_cast<const std::byte*>(plane(frame, points, point));
      to_fixed_point({data, false, origins, {&whole_row, 1}, shape.inputs}, reinterpret_cast<const float*>(weights),
                     rows);
      for (std::int64_t column = 0; column < shape.outputs; column += kFixedPanel) {
        multiply_fixed(rows, tiles, shape.inputs, weights + shape.offset(point, column),
                       columns_of(frame, products, point, {column, kFixedPanel}));
      }
    }
  };
  return {run, kFixedPoint, {points.buffer, products.buffer, scratch.buffer}};
}

}  // namespace

bool has_narrow_points(std::int64_t outputs, std::int64_t inputs, Precision precision) {
  // The transforms multiply rounding errors about fivefold, which longer rows could not afford.
  constexpr std::int64_t kMostInputs = 512;
  return has_fixed_point(precision) && outputs % kFixedPanel == 0 && inputs % kFixedChunk == 0 &&
         std::min(outputs, inputs) >= 64 && inputs <= kMostInputs;
}

std::optional<Step> multiply_points(Assembler& assembler, const nn::Node& node, const Placed& points,
                                    const Placed& products, std::int64_t tiles) {
  if (!has_avx512()) return std::nullopt;
  return (assembler.narrows() ? points_in_fixed_point : points_in_f32)(assembler, node, points, products, tiles);
}

}  // namespace triroute::onednn::avx512
#endif
