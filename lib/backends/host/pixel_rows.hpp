// A fused pass is a chain of row sources. Each makes a row when it is asked, from the few rows that it keeps of the
// source before it, so that no image between two ops exists as a whole.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backends/host/pixel_kernels.hpp"
#include "work/pixel_stages.hpp"

namespace triroute {

/// Rows that already lie in memory, evenly spaced.
struct RowGrid {
  Row first;  ///< the window's corner
  std::ptrdiff_t stride;
};

/// One window of an image. Rows are numbered as in the whole image, and begin at the window's left edge.
class RowSource {
 public:
  virtual ~RowSource() = default;
  /// Returns row `y`: in `room`, or in memory that lasts for the pass. `kRowSlack` bytes follow both.
  virtual Row get(int y, std::uint8_t* room) = 0;
  virtual std::optional<RowGrid> grid() const { return std::nullopt; }

  /// As `get`, but always into `room`.
  void put(int y, std::uint8_t* room, std::size_t length);
};

/// The working memory of one band of a pass, released with it.
class Scratch {
 public:
  /// Work on an image of `size` has already `used` some of the `limit`, and each of its `bands` needs as much as this.
  Scratch(ImageSize size, std::size_t used, std::size_t limit, int bands)
      : size_(size), used_(used), limit_(limit), bands_(bands) {}

  /// The distance between rows of `length` bytes, which are then aligned and have their slack.
  static std::size_t stride_for(std::size_t length) { return (length + kRowSlack + 63) / 64 * 64; }
  /// Throws Error past the limit.
  std::uint8_t* rows(std::size_t length, std::size_t count = 1);

 private:
  ImageSize size_;
  std::size_t used_;
  std::size_t limit_;
  int bands_;
  std::vector<Bytes> blocks_;
};

/// What one stage's row source is built from.
struct StageSetting {
  const RowKernels& kernels;
  Scratch& scratch;
  RowSource& input;
  ImageSize in;
  ImageSize out;
  Window from;     ///< the part of the input that `input` gives
  Window to;       ///< the part of the result that is wanted
  bool bottom_up;  ///< whether rows will be asked for in that order

  std::size_t from_length() const { return static_cast<std::size_t>(from.x.size()) * in.channels; }
  std::size_t to_length() const { return static_cast<std::size_t>(to.x.size()) * out.channels; }
};

/// The latest rows of a source, for a stage that reads several at once.
class RowRing {
 public:
  RowRing(RowSource& source, std::size_t length, int count, const StageSetting& setting);

  /// Makes `rows`, which are at most `count`, available. The source is only ever asked in its order of travel, so
  /// that no row is made twice.
  void hold(Interval rows);
  Row operator[](int y) const { return slots_[y % static_cast<int>(slots_.size())]; }

 private:
  RowSource& source_;
  std::size_t stride_;
  std::uint8_t* rooms_;
  std::vector<Row> slots_;
  Interval held_;
  bool bottom_up_;
};

using RowSourcePtr = std::unique_ptr<RowSource>;

/// `pixels` is never written, nor read past its end.
RowSourcePtr image_rows(const std::uint8_t* pixels, ImageSize size, const Window& window);

RowSourcePtr rows_of(const LookupStage& lookup, const StageSetting& setting);
RowSourcePtr rows_of(const GrayStage& gray, const StageSetting& setting);
RowSourcePtr rows_of(const AlphaStage& alpha, const StageSetting& setting);
RowSourcePtr rows_of(const CropStage& crop, const StageSetting& setting);
RowSourcePtr rows_of(const PadStage& pad, const StageSetting& setting);
RowSourcePtr rows_of(const MirrorStage& mirror, const StageSetting& setting);
RowSourcePtr rows_of(const TransposeStage& transpose, const StageSetting& setting);
/// Only puts the channels in order; the pass turns its rows into floats.
RowSourcePtr rows_of(const TensorStage& tensor, const StageSetting& setting);

RowSourcePtr rows_of(const ResampleStage& resample, const StageSetting& setting);
RowSourcePtr rows_of(const BlurStage& blur, const StageSetting& setting);
RowSourcePtr rows_of(const ConvolveStage& convolve, const StageSetting& setting);
RowSourcePtr rows_of(const SobelStage& sobel, const StageSetting& setting);
RowSourcePtr sobel_threshold_rows(std::uint8_t level, const StageSetting& setting);

/// The level above which a table gives 255, where it gives 0 up to there.
std::optional<std::uint8_t> threshold_level(const LookupStage& lookup);

/// A source made of a function with the signature of `RowSource::get`.
template <typename Get>
RowSourcePtr rows_from(Get get) {
  class Rows final : public RowSource {
   public:
    explicit Rows(Get function) : get_(std::move(function)) {}
    Row get(int y, std::uint8_t* room) override { return get_(y, room); }

   private:
    Get get_;
  };
  return std::make_unique<Rows>(std::move(get));
}

/// A source whose row y is `map(input's row y, room)`.
template <typename Map>
RowSourcePtr map_rows(const StageSetting& setting, Map map) {
  return rows_from(
      [&input = setting.input, between = setting.scratch.rows(setting.from_length()), map](int y, std::uint8_t* room) {
        map(input.get(y, between), room);
        return room;
      });
}

}  // namespace triroute
