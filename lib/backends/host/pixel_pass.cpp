#include "backends/host/pixel_pass.hpp"

#include <algorithm>
#include <cstring>
#include <exception>

#include "backends/host/pixel_rows.hpp"

namespace triroute {
namespace {

/// Whether the result of the stage at `index` is asked for from its last row to its first.
bool is_read_bottom_up(const std::vector<PixelStage>& stages, std::size_t index) {
  bool bottom_up = false;
  for (const PixelStage& later : std::span(stages).subspan(index + 1)) {
    if (std::holds_alternative<TransposeStage>(later.action)) break;
    const auto* mirror = std::get_if<MirrorStage>(&later.action);
    if (mirror != nullptr && mirror->axis == Axis::y) bottom_up = !bottom_up;
  }
  return bottom_up;
}

/// The level, where the stage at `index` is a Sobel whose magnitudes are only compared with one.
std::optional<std::uint8_t> edge_threshold(const std::vector<PixelStage>& stages, std::size_t index) {
  if (index + 1 == stages.size() || !std::holds_alternative<SobelStage>(stages[index].action)) return std::nullopt;
  const auto* lookup = std::get_if<LookupStage>(&stages[index + 1].action);
  return lookup != nullptr && stages[index].out.channels < 4 ? threshold_level(*lookup) : std::nullopt;
}

/// Makes some rows of a chain's result.
class Band {
 public:
  Band(const LoweredChain& chain, Interval rows, const RowKernels& kernels, Scratch scratch)
      : chain_(chain), rows_(rows), kernels_(kernels), scratch_(std::move(scratch)) {}

  void run(const Tensor& image, const Tensor& result) {
    connect(image);
    if (const auto* tensor = std::get_if<TensorStage>(&chain_.stages.back().action)) {
      write_floats(*tensor, result.elements<float>().data());
    } else {
      write_bytes(result.elements<std::uint8_t>().data());
    }
  }

 private:
  void connect(const Tensor& image) {
    const std::vector<PixelStage>& stages = chain_.stages;
    const std::vector<Window> windows = chain_.windows_for({{0, chain_.size.width}, rows_});
    sources_.push_back(image_rows(image.elements<std::uint8_t>().data(), stages.front().in, windows.front()));
    for (std::size_t i = 0; i < stages.size(); ++i) {
      if (windows[i + 1].empty()) continue;
      const StageSetting setting{kernels_,      scratch_,   *sources_.back(), stages[i].in,
                                 stages[i].out, windows[i], windows[i + 1],   is_read_bottom_up(stages, i)};
      if (const auto level = edge_threshold(stages, i)) {
        sources_.push_back(sobel_threshold_rows(*level, setting));
        ++i;
      } else {
        sources_.push_back(std::visit([&](const auto& action) { return rows_of(action, setting); }, stages[i].action));
      }
    }
  }

  void write_bytes(std::uint8_t* pixels) {
    const std::size_t length = chain_.size.row_bytes();
    std::uint8_t* const spare = scratch_.rows(length);
    for (int y = rows_.begin; y < rows_.end; ++y) {
      // A row is made in place while its slack falls on later rows of this band.
      if ((rows_.end - 1 - y) * length >= kRowSlack) {
        sources_.back()->put(y, pixels + y * length, length);
      } else {
        std::memcpy(pixels + y * length, sources_.back()->get(y, spare), length);
      }
    }
  }

  void write_floats(const TensorStage& tensor, float* values) {
    const ImageSize size = chain_.size;
    std::uint8_t* const room = scratch_.rows(size.row_bytes());
    for (std::ptrdiff_t y = rows_.begin; y < rows_.end; ++y) {
      const Row row = sources_.back()->get(y, room);
      if (tensor.planar) {
        std::array<float*, 4> planes{};
        for (int c = 0; c < size.channels; ++c) planes[c] = values + c * size.pixels() + y * size.width;
        kernels_.normalize_planes(row, planes.data(), size.width, size.channels, tensor.gain.data(),
                                  tensor.bias.data());
      } else {
        kernels_.normalize_pixels(row, values + y * size.row_bytes(), size.width, size.channels, tensor.gain.data(),
                                  tensor.bias.data());
      }
    }
  }

  const LoweredChain& chain_;
  Interval rows_;
  const RowKernels& kernels_;
  Scratch scratch_;
  std::vector<RowSourcePtr> sources_;
};

}  // namespace

const std::vector<const RowKernels*>& usable_kernels() {
  static const std::vector<const RowKernels*> usable = [] {
    std::vector<const RowKernels*> builds;
#if defined(__x86_64__)
    const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    const bool v4 = v3 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512dq");
    if (v4 && __builtin_cpu_supports("avx512vbmi")) builds.push_back(&kVbmiKernels);
    if (v4) builds.push_back(&kV4Kernels);
    if (v3) builds.push_back(&kV3Kernels);
#endif
    builds.push_back(&kBaselineKernels);
    return builds;
  }();
  return usable;
}

Tensor run_pass(const LoweredChain& chain, const Tensor& image, const PassOptions& options) {
  if (chain.stages.empty()) return {DType::u8, chain.result.shape, image.bytes};
  const ImageSize size = chain.stages.front().in;
  const std::size_t fixed = size.bytes() + chain.result.byte_size();
  require_memory(size, fixed, options.memory_limit);
  Tensor result = Tensor::allocate(chain.result.dtype, chain.result.shape);

  const int bands = std::min(options.bands, chain.size.height);
  const auto run_band = [&](std::int64_t band) {
    const Interval rows{static_cast<int>(chain.size.height * band / bands),
                        static_cast<int>(chain.size.height * (band + 1) / bands)};
    Band(chain, rows, *options.kernels, {size, fixed, options.memory_limit, bands}).run(image, result);
  };
  if (bands == 1) {
    run_band(0);
    return result;
  }
  std::vector<std::exception_ptr> failures(bands);
#pragma omp parallel for num_threads(bands)
  for (int band = 0; band < bands; ++band) {
    try {
      run_band(band);
    } catch (...) {
      failures[band] = std::current_exception();
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  return result;
}

}  // namespace triroute
