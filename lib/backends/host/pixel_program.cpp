#include "backends/host/pixel_program.hpp"

#include <algorithm>
#include <list>

#include "backends/host/pixel_pass.hpp"
#include "core/clock.hpp"
#include "device/filing_lane.hpp"
#include "io/temporary.hpp"

namespace triroute {
namespace {

/// A lane remembers the lowering of this many input sizes.
constexpr std::size_t kRememberedSizes = 16;
/// Fewer samples than this are done before another thread would have woken.
constexpr std::size_t kSmallestBand = std::size_t{1} << 18;
/// A smaller result is still in cache when it is written whole.
constexpr std::size_t kSmallestFiled = std::size_t{1} << 22;

class PixelLane final : public FilingLane {
 public:
  PixelLane(const PixelWork& work, const ProgramOptions& options) : work_(work), options_(options) {}

  ChunkResult run(const Chunk& chunk) override { return run_items(chunk, {}); }

  ChunkResult run_into_files(const Chunk& chunk, std::vector<Blob>& files) override {
    const double began = steady_seconds();
    files.assign(chunk.items.size(), {});
    ChunkResult result = run_items(chunk, files);
    // Writing took turns with computing, and is shown after it.
    if (const double writing = std::exchange(seconds_writing_, 0); writing > 0) {
      const double computing = steady_seconds() - began - writing;
      result.spans = {{Phase::compute, 0, computing}, {Phase::write, computing, writing}};
    }
    return result;
  }

 private:
  ChunkResult run_items(const Chunk& chunk, std::span<Blob> files) {
    ChunkResult result;
    result.items.reserve(chunk.items.size());
    for (std::size_t i = 0; i < chunk.items.size(); ++i) {
      try {
        result.items.push_back(process(chunk.items[i], files.empty() ? nullptr : &files[i]));
      } catch (const Error& error) {
        result.items.push_back({.error = error.what()});
      } catch (const std::bad_alloc&) {
        result.items.push_back({.error = "the machine has too little free memory for this image"});
      }
    }
    return result;
  }

  Item process(const Item& item, Blob* file) {
    const PixelInput input = pixel_input_of(work_, item);
    const LoweredChain& chain = lowered(input);
    const std::size_t samples = std::max(input.size.bytes(), chain.size.bytes());
    const int bands = std::clamp<std::size_t>(samples / kSmallestBand, 1, std::max(options_.threads, 1));
    const PassOptions options{.bands = bands, .memory_limit = options_.memory_limit};
    std::optional<Tensor> filed;
    if (file != nullptr && !chain.stages.empty() && chain.result.byte_size() >= kSmallestFiled)
      filed = make_file(chain, item.tensors.front(), options, *file);
    Item result{.geometry = chain.geometry_after(item.geometry)};
    result.tensors.push_back(filed ? *std::move(filed) : run_pass(chain, item.tensors.front(), options));
    return result;
  }

  /// Nothing on any fault. A full disk must end the run, not one item, and will once the result is written as usual.
  std::optional<Tensor> make_file(const LoweredChain& chain, const Tensor& image, const PassOptions& options,
                                  Blob& made) {
    Blob file{.path = unique_path(options_.scratch_folder, ".npy")};
    file.lease = remove_later(file.path);
    try {
      FiledResult result = run_pass_into(File::create(file.path), chain, image, options);
      seconds_writing_ += result.seconds_writing;
      made = std::move(file);
      return std::move(result.tensor);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  const LoweredChain& lowered(const PixelInput& input) {
    const auto known = std::ranges::find(recent_, input, &Lowered::first);
    if (known != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, known);
    } else {
      recent_.emplace_front(input, lower_chain(work_, input));
      if (recent_.size() > kRememberedSizes) recent_.pop_back();
    }
    return recent_.front().second;
  }

  using Lowered = std::pair<PixelInput, LoweredChain>;

  const PixelWork& work_;
  const ProgramOptions& options_;
  std::list<Lowered> recent_;  ///< the latest first
  double seconds_writing_ = 0;
};

class PixelProgram final : public Program {
 public:
  PixelProgram(const PixelWork& work, ProgramOptions options) : work_(work), options_(std::move(options)) {}
  std::unique_ptr<Lane> open_lane(int /*index*/) override { return std::make_unique<PixelLane>(work_, options_); }

 private:
  const PixelWork& work_;
  ProgramOptions options_;
};

}  // namespace

std::unique_ptr<Program> make_pixel_program(const PixelWork& work, const ProgramOptions& options) {
  return std::make_unique<PixelProgram>(work, options);
}

std::string pixel_implementation() { return std::string("fused:") + usable_kernels().front()->name; }

}  // namespace triroute
