#if defined(__x86_64__)
#include "backends/onednn/avx512/convolution.hpp"

#include <omp.h>

#include <array>

namespace triroute::onednn::avx512 {
namespace {

/// Enough to repay fetching a panel, and few enough for their patches to stay in cache.
constexpr std::int64_t kTilesInBlock = 8;

}  // namespace

Convolution::Convolution(const nn::Conv& conv, Weights kind, Operands operands)
    : kind_(kind), operands_(std::move(operands)), strides_(conv.window.strides) {
  const nn::Window& window = conv.window;
  const Shape& steps = operands_.data.layout.strides;
  for (std::int64_t position = 0; position < element_count(window.kernel); ++position) {
    const Range run{position / window.kernel[1] * window.dilations[0] * steps[2] +
                        position % window.kernel[1] * window.dilations[1] * steps[3],
                    filters().channels};
    for (std::int64_t tap = run.first; tap < run.end(); ++tap) taps_.push_back(tap);
    if (runs_.empty() || runs_.back().end() != run.first) runs_.push_back({run.first, 0});
    runs_.back().count += run.count;
  }

  const bool is_fixed = kind == Weights::fixed_point;
  const Shape& result = operands_.result.layout.shape;
  const std::int64_t outputs = result[1] / conv.groups;
  // In fixed point, the taps' importance comes first.
  if (is_fixed) packed_size_ = patch_room(depth()) * sizeof(float);
  for (std::int64_t group = 0; group < conv.groups; ++group) {
    for (std::int64_t left = outputs; left > 0; left -= panels_.back().outputs.count) {
      // Three vectors where an odd number is left, so that none is left alone.
      const std::int64_t most = is_fixed || divide_up(left, kFloats) % 2 == 0 ? 2 * kFloats : kWidestPanel;
      panels_.push_back(
          {group, {(group + 1) * outputs - left, std::min(left, most)}, static_cast<std::int64_t>(packed_size_)});
      packed_size_ += is_fixed ? fixed_bytes(kFixedPanel, depth()) : panels_.back().width() * depth() * sizeof(float);
    }
  }

  pixels_ = result[0] * result[2] * result[3];
  const std::int64_t tiles = divide_up(pixels_, tile_height(pixels_));
  block_ = divide_up(tiles, divide_up(tiles, kTilesInBlock)) * tile_height(pixels_);
}

void Convolution::pack(std::byte* packed) const {
  auto* importance = reinterpret_cast<float*>(packed);
  const bool is_fixed = kind_ == Weights::fixed_point;
  if (is_fixed) weigh_taps(filters(), importance);
#pragma omp parallel
  {
    std::vector<float> scratch(is_fixed ? kFixedPanel * fixed_depth(depth()) : 0);
#pragma omp for
    for (const Panel& panel : panels_) {
      if (is_fixed) {
        pack_panel(filters(panel), kFixedPanel, scratch.data());
        round_panel(scratch.data(), depth(), importance, packed + panel.offset);
      } else {
        pack_panel(filters(panel), panel.width(), reinterpret_cast<float*>(packed + panel.offset));
      }
    }
  }
}

std::int64_t Convolution::scratch_size() const {
  if (kind_ == Weights::fixed_point) return fixed_scratch(block_, depth());
  return kind_ == Weights::packed_in_passing ? kWidestPanel * depth() * 4 : 0;
}

void Convolution::run(const Frame& frame, const std::byte* packed, std::byte* scratch) const {
  const std::int64_t units = divide_up(pixels_, block_) * std::ssize(panels_);
#pragma omp parallel
  {
    const std::int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
    const std::int64_t first = units * thread / threads;
    run_units(frame, packed, scratch + thread * scratch_size(), {first, units * (thread + 1) / threads - first});
  }
}

void Convolution::find_origins(std::int64_t first, std::span<std::int64_t> origins) const {
  const Shape& steps = operands_.data.layout.strides;
  const std::int64_t height = operands_.result.layout.shape[2], width = operands_.result.layout.shape[3];
  const std::int64_t step = strides_[1] * steps[3];
  for (std::int64_t row = first / width, column = first % width; !origins.empty(); ++row, column = 0) {
    const std::int64_t start = row / height * steps[0] + row % height * strides_[0] * steps[2];
    const std::int64_t count = std::min(width - column, std::ssize(origins));
    for (std::int64_t i = 0; i < count; ++i) origins[i] = start + (column + i) * step;
    origins = origins.subspan(count);
  }
}

/// A unit is one block by one panel. Whichever of them takes preparing changes less often.
void Convolution::run_units(const Frame& frame, const std::byte* packed, std::byte* scratch, Range units) const {
  const auto& [data, result, bias, addend, activation, weights] = operands_;
  const bool in_passing = kind_ == Weights::packed_in_passing;
  const std::int64_t inner_count = in_passing ? divide_up(pixels_, block_) : std::ssize(panels_);
  const std::int64_t stride = result.layout.shape[1], size = result.narrow ? 2 : 4;
  const std::byte* image = frame.address(data);
  const std::byte* addends = addend ? frame.address(*addend) : nullptr;
  const float* biases = bias ? frame.floats(*bias) : nullptr;
  std::byte* results = frame.address(result);
  std::array<std::int64_t, kTilesInBlock * kTallestTile> room;
  for (std::int64_t unit = units.first; unit < units.end(); ++unit) {
    const std::int64_t outer = unit / inner_count, inner = unit % inner_count;
    const bool outer_is_new = inner == 0 || unit == units.first;
    const Panel& panel = panels_[in_passing ? outer : inner];
    const std::int64_t first = (in_passing ? inner : outer) * block_;
    const std::span origins = std::span(room).first(std::min(block_, pixels_ - first));
    if (in_passing || outer_is_new) find_origins(first, origins);

    const std::int64_t place = (first * stride + panel.outputs.first) * size;
    const Destination to{.results = results + place,
                         .stride = stride,
                         .columns = panel.outputs.count,
                         .bias = bias ? biases + panel.outputs.first : nullptr,
                         .addend = addend ? addends + place : nullptr,
                         .activation = activation,
                         .narrow = result.narrow};
    if (kind_ == Weights::fixed_point) {
      if (outer_is_new) {
        to_fixed_point({image, data.narrow, origins, runs_, depth()}, reinterpret_cast<const float*>(packed), scratch);
      }
      multiply_fixed(scratch, std::ssize(origins), depth(), packed + panel.offset, to);
      continue;
    }
    const Patches patches{reinterpret_cast<const float*>(image) + panel.group * filters().channels, origins, taps_};
    if (in_passing) {
      if (outer_is_new) pack_panel(filters(panel), panel.width(), reinterpret_cast<float*>(scratch));
      multiply(patches, reinterpret_cast<float*>(scratch), filters().part(panel.outputs.end(), 0).weights, to);
    } else {
      const auto* columns = reinterpret_cast<const float*>(packed + panel.offset);
      multiply(patches, columns, columns + panel.width() * depth(), to);
    }
  }
}

}  // namespace triroute::onednn::avx512
#endif
