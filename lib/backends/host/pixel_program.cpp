#include "backends/host/pixel_program.hpp"

#include <algorithm>
#include <list>

#include "backends/host/pixel_pass.hpp"

namespace triroute {
namespace {

/// A lane remembers the lowering of this many input sizes.
constexpr std::size_t kRememberedSizes = 16;
/// Fewer samples than this are done before another thread would have woken.
constexpr std::size_t kSmallestBand = std::size_t{1} << 18;

class PixelLane final : public Lane {
 public:
  PixelLane(const PixelWork& work, const ProgramOptions& options) : work_(work), options_(options) {}

  ChunkResult run(const Chunk& chunk) override {
    ChunkResult result;
    result.items.reserve(chunk.items.size());
    for (const Item& item : chunk.items) {
      try {
        result.items.push_back(process(item));
      } catch (const Error& error) {
        result.items.push_back({.error = error.what()});
      } catch (const std::bad_alloc&) {
        result.items.push_back({.error = "the machine has too little free memory for this image"});
      }
    }
    return result;
  }

 private:
  Item process(const Item& item) {
    const PixelInput input = pixel_input_of(work_, item);
    const LoweredChain& chain = lowered(input);
    const std::size_t samples = std::max(input.size.bytes(), chain.size.bytes());
    const int bands = std::clamp<std::size_t>(samples / kSmallestBand, 1, std::max(options_.threads, 1));
    Item result{.geometry = chain.geometry_after(item.geometry)};
    result.tensors.push_back(
        run_pass(chain, item.tensors.front(), {.bands = bands, .memory_limit = options_.memory_limit}));
    return result;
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
