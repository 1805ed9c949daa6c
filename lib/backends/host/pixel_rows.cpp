// The row sources that map or move pixels. Those that combine neighbours are in pixel_filters.cpp.
#include "backends/host/pixel_rows.hpp"

#include <algorithm>
#include <cstring>

#include "io/image_layout.hpp"

namespace triroute {
namespace {

class ImageRows final : public RowSource {
 public:
  ImageRows(const std::uint8_t* pixels, ImageSize size, const Window& window)
      : left_edge_(pixels + window.x.begin * size.channels),
        end_(pixels + size.bytes()),
        stride_(size.row_bytes()),
        length_(window.x.size() * size.channels),
        top_(window.y.begin) {}

  Row get(int y, std::uint8_t* room) override {
    const Row row = left_edge_ + y * stride_;
    if (static_cast<std::size_t>(end_ - row) >= length_ + kRowSlack) return row;
    return static_cast<Row>(std::memcpy(room, row, length_));
  }

  std::optional<RowGrid> grid() const override { return RowGrid{left_edge_ + top_ * stride_, stride_}; }

 private:
  Row left_edge_;
  Row end_;
  std::ptrdiff_t stride_;
  std::size_t length_;
  int top_;
};

/// Row y is the input's row `start + step * y`, with a step of 1 or -1.
class RenumberedRows final : public RowSource {
 public:
  RenumberedRows(const StageSetting& setting, int start, int step)
      : input_(setting.input), start_(start), step_(step), height_(setting.to.y.size()) {}

  Row get(int y, std::uint8_t* room) override { return input_.get(start_ + step_ * y, room); }

  std::optional<RowGrid> grid() const override {
    const std::optional<RowGrid> rows = input_.grid();
    if (!rows || step_ == 1) return rows;
    return RowGrid{rows->first + (height_ - 1) * rows->stride, -rows->stride};
  }

 private:
  RowSource& input_;
  int start_;
  int step_;
  int height_;
};

/// Each row needs all of the input's, so those are kept, unless they already lie in memory.
class TransposedRows final : public RowSource {
 public:
  explicit TransposedRows(const StageSetting& setting)
      : setting_(setting),
        input_(setting.input.grid()),
        stride_(Scratch::stride_for(setting.to_length())),
        strip_(setting.scratch.rows(setting.to_length(), std::min(kStrip, setting.to.y.size()))) {}

  Row get(int y, std::uint8_t* room) override {
    if (!input_) input_ = collect_input();
    const int row = y - setting_.to.y.begin;
    if (row / kStrip != strip_index_) fill_strip(row / kStrip);
    return static_cast<Row>(std::memcpy(room, strip_ + row % kStrip * stride_, setting_.to_length()));
  }

 private:
  static constexpr int kStrip = 64;
  static constexpr int kTile = 16;

  RowGrid collect_input() const {
    const std::size_t length = setting_.from_length();
    const Interval rows = setting_.from.y;
    // Rows are made in order, so each one's slack can be the next.
    std::uint8_t* pixels = setting_.scratch.rows(length * rows.size());
    for (int y = rows.begin; y < rows.end; ++y) setting_.input.put(y, pixels + (y - rows.begin) * length, length);
    return {pixels, static_cast<std::ptrdiff_t>(length)};
  }

  void fill_strip(int index) {
    strip_index_ = index;
    const ImageSize size{setting_.to.x.size(), std::min(kStrip, setting_.to.y.size() - index * kStrip),
                         setting_.in.channels};
    const Row corner = input_->first + index * kStrip * size.channels;
    if (size.channels > 1 || size.width < kTile || size.height < kTile) {
      gather_pixels(corner, input_->stride, size.channels, strip_, stride_, size);
      return;
    }
    // The last tile each way steps back to fit.
    for (int left = 0; left < size.width; left += kTile) {
      for (int top = 0; top < size.height; top += kTile) {
        const int x = std::min(left, size.width - kTile);
        const int y = std::min(top, size.height - kTile);
        setting_.kernels.transpose_tile(corner + x * input_->stride + y, input_->stride, strip_ + y * stride_ + x,
                                        stride_);
      }
    }
  }

  StageSetting setting_;
  std::optional<RowGrid> input_;
  std::ptrdiff_t stride_;
  std::uint8_t* strip_;
  int strip_index_ = -1;
};

}  // namespace

void RowSource::put(int y, std::uint8_t* room, std::size_t length) {
  if (const Row row = get(y, room); row != room) std::memcpy(room, row, length);
}

std::uint8_t* Scratch::rows(std::size_t length, std::size_t count) {
  const std::size_t bytes = stride_for(length) * count;
  used_ += bytes * bands_;
  require_memory(size_, used_, limit_);
  return reinterpret_cast<std::uint8_t*>(blocks_.emplace_back(Bytes::allocate(bytes)).data());
}

RowRing::RowRing(RowSource& source, std::size_t length, int count, const StageSetting& setting)
    : source_(source),
      stride_(Scratch::stride_for(length)),
      slots_(std::min(count, setting.from.y.size())),
      bottom_up_(setting.bottom_up) {
  rooms_ = setting.scratch.rows(length, slots_.size());
}

void RowRing::hold(Interval rows) {
  for (int i = 0; i < rows.size(); ++i) {
    const int y = bottom_up_ ? rows.end - 1 - i : rows.begin + i;
    if (y >= held_.begin && y < held_.end) continue;
    const int slot = y % static_cast<int>(slots_.size());
    slots_[slot] = source_.get(y, rooms_ + slot * stride_);
  }
  held_ = rows;
}

RowSourcePtr image_rows(const std::uint8_t* pixels, ImageSize size, const Window& window) {
  return std::make_unique<ImageRows>(pixels, size, window);
}

std::optional<std::uint8_t> threshold_level(const LookupStage& lookup) {
  const auto& table = lookup.table;
  const auto* const step = std::ranges::find_if(table, [](int level) { return level != 0; });
  if (step == table.begin() || step == table.end()) return std::nullopt;
  if (std::any_of(step, table.end(), [](int level) { return level != 255; })) return std::nullopt;
  return step - table.begin() - 1;
}

RowSourcePtr rows_of(const LookupStage& lookup, const StageSetting& setting) {
  return map_rows(setting, [&lookup, setting, level = threshold_level(lookup)](Row in, std::uint8_t* out) {
    if (level) {
      setting.kernels.threshold(in, out, setting.to_length(), *level);
    } else {
      setting.kernels.look_up(in, out, setting.to_length(), lookup.table.data());
    }
    if (setting.in.channels == 4) setting.kernels.copy_alpha(in, out, setting.to.x.size());
  });
}

RowSourcePtr rows_of(const GrayStage& /*gray*/, const StageSetting& setting) {
  return map_rows(setting, [setting](Row in, std::uint8_t* out) {
    setting.kernels.gray(in, out, setting.to.x.size(), setting.in.channels);
  });
}

RowSourcePtr rows_of(const AlphaStage& alpha, const StageSetting& setting) {
  const auto weigh = alpha.premultiply ? setting.kernels.premultiply : setting.kernels.unpremultiply;
  return map_rows(setting, [weigh, width = setting.to.x.size()](Row in, std::uint8_t* out) { weigh(in, out, width); });
}

RowSourcePtr rows_of(const CropStage& crop, const StageSetting& setting) {
  return std::make_unique<RenumberedRows>(setting, crop.y, 1);
}

RowSourcePtr rows_of(const PadStage& pad, const StageSetting& setting) {
  const std::size_t length = setting.to_length();
  const int channels = setting.in.channels;
  std::uint8_t* fill = setting.scratch.rows(length);
  for (std::size_t at = 0; at < length; at += channels) std::memcpy(fill + at, pad.fill.data(), pad.fill.size());
  return rows_from([=, &pad](int y, std::uint8_t* room) -> Row {
    const Window& picture = setting.from;
    if (picture.empty() || y - pad.y < picture.y.begin || y - pad.y >= picture.y.end) return fill;
    const std::size_t left = (picture.x.begin + pad.x - setting.to.x.begin) * channels;
    const std::size_t right = left + setting.from_length();
    std::memcpy(room, fill, left);
    setting.input.put(y - pad.y, room + left, right - left);
    std::memcpy(room + right, fill, length - right);
    return room;
  });
}

RowSourcePtr rows_of(const MirrorStage& mirror, const StageSetting& setting) {
  if (mirror.axis == Axis::y) return std::make_unique<RenumberedRows>(setting, setting.in.height - 1, -1);
  return map_rows(setting, [setting](Row in, std::uint8_t* out) {
    setting.kernels.mirror(in, out, setting.to.x.size(), setting.in.channels);
  });
}

RowSourcePtr rows_of(const TransposeStage& /*transpose*/, const StageSetting& setting) {
  return std::make_unique<TransposedRows>(setting);
}

RowSourcePtr rows_of(const TensorStage& tensor, const StageSetting& setting) {
  if (tensor.source[0] == 0) return std::make_unique<RenumberedRows>(setting, 0, 1);
  return map_rows(setting, [setting](Row in, std::uint8_t* out) {
    setting.kernels.swap_red_and_blue(in, out, setting.to.x.size(), setting.in.channels);
  });
}

}  // namespace triroute
