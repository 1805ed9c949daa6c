#include "backends/host/pixel_pass.hpp"

#include <algorithm>
#include <exception>

#include "backends/host/pixel_outlet.hpp"
#include "backends/host/pixel_readahead.hpp"
#include "io/npy.hpp"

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

/// It takes several stages to hide the wait, and an image that is read from top to bottom and is not in cache already.
bool gains_from_readahead(const std::vector<PixelStage>& stages) {
  constexpr std::size_t kSmallImage = std::size_t{1} << 20;
  const auto turns = [](const PixelStage& stage) {
    return std::holds_alternative<TransposeStage>(stage.action) || std::holds_alternative<MirrorStage>(stage.action);
  };
  return stages.size() > 1 && stages.front().in.bytes() >= kSmallImage && std::ranges::none_of(stages, turns);
}

/// Makes some rows of a chain's result.
class Band {
 public:
  Band(const LoweredChain& chain, Interval rows, const RowKernels& kernels, Scratch scratch)
      : chain_(chain), rows_(rows), kernels_(kernels), scratch_(std::move(scratch)) {}

  void run(const Tensor& image, ResultPlace& result) {
    connect(image);
    if (const auto* tensor = std::get_if<TensorStage>(&chain_.stages.back().action)) {
      write_floats(*tensor, result);
    } else {
      write_bytes(result);
    }
  }

 private:
  void connect(const Tensor& image) {
    const std::vector<PixelStage>& stages = chain_.stages;
    const std::vector<Window> windows = chain_.windows_for({{0, chain_.size.width}, rows_});
    sources_.push_back(image_rows(image.elements<std::uint8_t>().data(), stages.front().in, windows.front()));
    if (gains_from_readahead(stages)) {
      readahead_.emplace(image.elements<std::uint8_t>().data(), stages.front().in, windows.front(), stages.size() - 1);
      sources_.back() = rows_then(std::move(sources_.back()), [this](int y) { readahead_->reached(y); });
    }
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
      if (readahead_)
        sources_.back() = rows_then(std::move(sources_.back()), [this](int) { readahead_->fetch_some(); });
    }
  }

  void write_bytes(ResultPlace& result) {
    const std::size_t length = chain_.size.row_bytes();
    RowOutlet outlet(result, length, rows_.begin, rows_.size(), scratch_);
    for (int y = rows_.begin; y < rows_.end; ++y, outlet.advance()) sources_.back()->put(y, outlet.room(), length);
  }

  void write_floats(const TensorStage& tensor, ResultPlace& result) {
    const ImageSize size = chain_.size;
    const std::size_t count = tensor.planar ? size.channels : 1;
    std::vector<RowOutlet> outlets;
    outlets.reserve(count);
    for (std::size_t plane = 0; plane < count; ++plane) {
      outlets.emplace_back(result, size.row_bytes() * sizeof(float) / count, plane * size.height + rows_.begin,
                           rows_.size(), scratch_);
    }
    std::uint8_t* const room = scratch_.rows(size.row_bytes());
    for (int y = rows_.begin; y < rows_.end; ++y) {
      const Row row = sources_.back()->get(y, room);
      std::array<float*, 4> planes{};
      std::ranges::transform(outlets, planes.begin(),
                             [](const RowOutlet& outlet) { return reinterpret_cast<float*>(outlet.room()); });
      if (tensor.planar) {
        kernels_.normalize_planes(row, planes.data(), size.width, size.channels, tensor.gain.data(),
                                  tensor.bias.data());
      } else {
        kernels_.normalize_pixels(row, planes[0], size.width, size.channels, tensor.gain.data(), tensor.bias.data());
      }
      for (RowOutlet& outlet : outlets) outlet.advance();
    }
  }

  const LoweredChain& chain_;
  Interval rows_;
  const RowKernels& kernels_;
  Scratch scratch_;
  std::optional<Readahead> readahead_;
  std::vector<RowSourcePtr> sources_;
};

/// The image and its result count wherever the result goes, so that the same items fit the limit on every route.
std::size_t checked_memory(const LoweredChain& chain, const PassOptions& options) {
  const ImageSize size = chain.stages.front().in;
  const std::size_t needed = size.bytes() + chain.result.byte_size();
  require_memory(size, needed, options.memory_limit);
  return needed;
}

/// Returns how many there were.
int run_bands(const LoweredChain& chain, const Tensor& image, const PassOptions& options, std::size_t memory_used,
              ResultPlace& result) {
  const int bands = std::min(options.bands, chain.size.height);
  const auto run_band = [&](std::int64_t band) {
    const Interval rows{static_cast<int>(chain.size.height * band / bands),
                        static_cast<int>(chain.size.height * (band + 1) / bands)};
    Band(chain, rows, *options.kernels, {chain.stages.front().in, memory_used, options.memory_limit, bands})
        .run(image, result);
  };
  if (bands == 1) {
    run_band(0);
    return bands;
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
  return bands;
}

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
  const std::size_t memory = checked_memory(chain, options);
  Tensor result = Tensor::allocate(chain.result.dtype, chain.result.shape);
  ResultPlace place{.memory = result.elements<std::uint8_t>().data()};
  run_bands(chain, image, options, memory, place);
  return result;
}

FiledResult run_pass_into(const File& file, const LoweredChain& chain, const Tensor& image,
                          const PassOptions& options) {
  const std::size_t memory = checked_memory(chain, options);
  const std::string header = npy_header(chain.result);
  const std::size_t size = chain.result.byte_size();
  file.reserve(0, header.size() + size);
  file.fill(0, std::as_bytes(std::span(header)));
  ResultPlace place{.file = &file, .offset = header.size()};
  const int bands = run_bands(chain, image, options, memory, place);
  return {{chain.result.dtype, chain.result.shape, file.read(header.size(), size)}, place.seconds_writing / bands};
}

}  // namespace triroute
