#include "backends/opencl/pixel/pass_plan.hpp"

#include <algorithm>
#include <bit>

#include <cstring>

#include "backends/opencl/pixel/placement.hpp"
#include "backends/opencl/pixel/tiling.hpp"

namespace triroute::opencl {
namespace {

using Steps = std::vector<Step>;

/// `steps` and then `more`, with the reach of each set to suit.
Steps joined(Steps steps, const Steps& more) {
  steps.insert(steps.end(), more.begin(), more.end());
  for (std::size_t i = steps.size() - 1; i > 0; --i) {
    const bool resamples = steps[i].kind == kResampleAcross || steps[i].kind == kResampleDown;
    steps[i - 1].reach_x = steps[i].reach_x + (resamples ? 0 : steps[i].taps_x / 2);
    steps[i - 1].reach_y = steps[i].reach_y + (resamples ? 0 : steps[i].taps_y / 2);
  }
  return steps;
}

Step step_of(StepKind kind, ImageSize size, int taps_x = 1, int taps_y = 1, int weights = 0) {
  return {.kind = kind,
          .width = size.width,
          .height = size.height,
          .taps_x = taps_x,
          .taps_y = taps_y,
          .weights = weights,
          .then = {.channels = size.channels}};
}

/// Visits each stage in turn, and adds it to the open pass, or closes that pass and opens another.
class PassPlanner {
 public:
  PassPlanner(const LoweredChain& chain, ImageSize input)
      : chain_(chain), input_(input), windows_(chain.windows_for(Window::whole(chain.size))) {}

  PassPlan plan() && {
    // Where a crop leaves only padding, the stages before that padding make nothing.
    while (index_ < chain_.stages.size() && windows_[index_ + 1].empty()) ++index_;
    plan_.input = windows_[index_];
    open();
    for (; index_ < chain_.stages.size(); ++index_) std::visit(*this, stage().action);
    close();
    return std::move(plan_);
  }

  void operator()(const GrayStage& /*gray*/) { maps_with_room_for(kGray); }

  void operator()(const AlphaStage& alpha) {
    maps_with_room_for(alpha.premultiply ? kPremultiply : kUnpremultiply);
    channels_ = 4;  // only that build of the kernel has the arithmetic
  }

  void operator()(const LookupStage& lookup) {
    const int flags = open_maps().flags;
    if (const int last = std::bit_floor<unsigned>(flags); last == kFirstTable || last == kSecondTable) {
      const int offset = last == kFirstTable ? open_maps().first_table : open_maps().second_table;
      for (std::uint8_t& level : std::span(reinterpret_cast<std::uint8_t*>(&plan_.words[offset]), 256))
        level = lookup.table[level];
      return;
    }
    const bool after_gray = (flags & kGray) != 0;
    Maps& maps = maps_with_room_for(after_gray ? kSecondTable : kFirstTable);
    (after_gray ? maps.second_table : maps.first_table) = append(lookup.table.data(), sizeof lookup.table);
  }

  void operator()(const CropStage& crop) { move({.x = crop.x, .y = crop.y}); }
  void operator()(const TransposeStage& /*transpose*/) { move({.transposes = true}); }

  void operator()(const MirrorStage& mirror) {
    move(mirror.axis == Axis::x ? Placement{.x = size().width - 1, .x_sign = -1}
                                : Placement{.y = size().height - 1, .y_sign = -1});
  }

  void operator()(const PadStage& pad) {
    if (padded_) reopen();
    padded_ = true;
    std::memcpy(&pass_.fill, pad.fill.data(), size().channels);
    pass_.on_store.channels = size().channels;
    move({.x = -pad.x, .y = -pad.y});
  }

  void operator()(const TensorStage& tensor) {
    pass_.form = tensor.planar ? kPlanarTensor : kInterleavedTensor;
    pass_.swaps_red_blue = tensor.source[0] == 2 ? 1 : 0;
    std::ranges::copy(tensor.gain, pass_.gain);
    std::ranges::copy(tensor.bias, pass_.bias);
  }

  void operator()(const ResampleStage& resample) {
    std::vector<int> by_tap(resample.weights.size());
    for (std::size_t i = 0; i < by_tap.size(); ++i)
      by_tap[i % resample.taps * resample.first.size() + i / resample.taps] = resample.weights[i];
    Step step = resample.axis == Axis::x ? step_of(kResampleAcross, stage().out, resample.taps, 1, append(by_tap))
                                         : step_of(kResampleDown, stage().out, 1, resample.taps, append(by_tap));
    step.first = append(resample.first);
    filter({step}, steps_.size() == 1);  // the kernel finds a resampling's input tile for the first step alone
  }

  void operator()(const BlurStage& blur) {
    const int taps = blur.weights.size();
    const int weights = append(std::vector<int>(blur.weights.begin(), blur.weights.end()));
    filter({step_of(kBlurAcross, size(), taps, 1, weights), step_of(kBlurDown, size(), 1, taps, weights)});
  }

  void operator()(const SobelStage& /*sobel*/) { filter({step_of(kSobel, size(), 3, 3)}); }

  void operator()(const ConvolveStage& convolve) {
    filter({step_of(kConvolve, size(), convolve.width, convolve.height, append(convolve.weights))});
  }

 private:
  const PixelStage& stage() const { return chain_.stages[index_]; }
  /// Of the image between the stages that are done and the others.
  ImageSize size() const { return index_ == 0 ? input_ : chain_.stages[index_ - 1].out; }

  int append(const void* data, std::size_t bytes) {
    const std::size_t offset = plan_.words.size();
    plan_.words.resize(offset + bytes / sizeof(int));
    std::memcpy(&plan_.words[offset], data, bytes);
    return offset;
  }
  template <typename Word>
  int append(const std::vector<Word>& words) {
    return append(words.data(), words.size() * sizeof(int));
  }

  Maps& open_maps() { return padded_ ? pass_.on_store : steps_.empty() ? pass_.on_load : steps_.back().then; }

  Maps& maps_with_room_for(MapFlag flag) {
    if (open_maps().flags >= flag) reopen();
    open_maps().flags |= flag;
    return open_maps();
  }

  void move(const Placement& next) {
    placement_ = placement_.then(next);
    moved_ = true;
  }

  Tiling tiling_for(const Steps& steps, const Window& window) const {
    return choose_tiling(steps, plan_.words, size().channels, window.x.size(), window.y.size());
  }

  /// Adds a filter to the open pass where that costs less than a trip through global memory and another launch.
  void filter(const Steps& added, bool may_follow = true) {
    const Window& wanted = windows_[index_ + 1];
    // By itself it reads a tile that was copied to local memory, unless it is so wide that it must read global memory.
    Steps alone = joined({step_of(kCopy, size())}, added);
    if (const Steps direct = joined({}, added);
        added.front().kind != kSobel && tiling_for(direct, wanted).cost <= tiling_for(alone, wanted).cost) {
      alone = direct;
    }
    if (channels_ > size().channels || (steps_.empty() ? padded_ || placement_.transposes : moved_)) reopen();
    if (!steps_.empty()) {
      const Steps fused = joined(steps_, added);
      if (may_follow && fused.size() <= kMostSteps &&
          tiling_for(fused, wanted).cost <= tiling_for(steps_, picture_).cost + tiling_for(alone, wanted).cost) {
        steps_ = fused;
        picture_ = wanted;
        return;
      }
      reopen();
    }
    pass_.input = placement_.reading(given_);
    placement_ = {};
    moved_ = false;
    steps_ = alone;
    channels_ = size().channels;
    picture_ = wanted;
  }

  void open() {
    given_ = picture_ = windows_[index_];
    placement_ = {};
    pass_ = {.input = placement_.reading(given_), .on_load = {.channels = size().channels}};
    opening_size_ = size();
    steps_.clear();
    channels_ = 0;
    moved_ = padded_ = false;
  }

  void close() {
    if (steps_.empty()) steps_ = {step_of(kCopy, opening_size_)};
    pass_.step_count = steps_.size();
    std::ranges::copy(steps_, pass_.steps);
    const Window& result = windows_[index_];
    pass_.area = box_of(placement_.source_of(result));
    pass_.picture = box_of(picture_);
    pass_.output = placement_.writing(result);
    pass_.transposes = placement_.transposes ? 1 : 0;
    pass_.result_channels = size().channels;

    const Tiling tiling = choose_tiling(steps_, plan_.words, channels_, pass_.area.width, pass_.area.height);
    pass_.tile_width = tiling.width;
    pass_.tile_height = tiling.height;
    pass_.second_tile = tiling.second_tile;
    plan_.launches.push_back(
        {.offset = append(&pass_, sizeof pass_),
         .channels = channels_,
         .tiles = tiling.count,
         .local_bytes = tiling.words * sizeof(int),
         .result_bytes = result.pixels() * size().channels * (pass_.form == kLevels ? 1 : sizeof(float))});
  }

  void reopen() {
    close();
    open();
  }

  const LoweredChain& chain_;
  ImageSize input_;
  std::vector<Window> windows_;
  std::size_t index_ = 0;
  PassPlan plan_;

  // The open pass.
  Pass pass_{};
  Steps steps_;
  int channels_ = 0;
  ImageSize opening_size_;
  Window given_;         ///< what its input buffer holds
  Window picture_;       ///< what its last step makes
  Placement placement_;  ///< the crops, flips, turns and padding since that step
  bool moved_ = false;
  bool padded_ = false;
};

}  // namespace

PassPlan plan_passes(const LoweredChain& chain, ImageSize input) { return PassPlanner(chain, input).plan(); }

}  // namespace triroute::opencl
