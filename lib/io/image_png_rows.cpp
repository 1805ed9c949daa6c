#include "io/image_png_rows.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.hpp"
#include "io/image_layout.hpp"

namespace triroute {
namespace {

/// Whichever of the three is nearest to left + above - corner, worked out without a branch.
int paeth(int left, int above, int corner) {
  const int low = std::min(left, above);
  const int high = std::max(left, above);
  const int pivot = 3 * corner - left - above;
  const int otherwise = corner ^ ((corner ^ low) & -static_cast<int>(pivot >= high));
  return otherwise ^ ((otherwise ^ high) & -static_cast<int>(pivot <= low));
}

/// Each pixel waits for the one before, which stays in registers.
template <int kPixelBytes, typename Predictor>
void add_predictions(std::uint8_t* __restrict row, const std::uint8_t* __restrict above, std::size_t size,
                     Predictor predict) {
  std::array<int, kPixelBytes> left{};
  std::array<int, kPixelBytes> corner{};
  for (std::size_t at = 0; at < size; at += kPixelBytes) {
    for (int i = 0; i < kPixelBytes; ++i) {
      row[at + i] = left[i] = (row[at + i] + predict(left[i], above[at + i], corner[i])) & 0xFF;
      corner[i] = above[at + i];
    }
  }
}

template <int kPixelBytes>
void unfilter(PngFilter filter, std::uint8_t* row, const std::uint8_t* above, std::size_t size) {
  if (filter == PngFilter::sub) {
    add_predictions<kPixelBytes>(row, above, size, [](int left, int /*up*/, int /*corner*/) { return left; });
  } else if (filter == PngFilter::average) {
    add_predictions<kPixelBytes>(row, above, size, [](int left, int up, int /*corner*/) { return (left + up) >> 1; });
  } else {
    add_predictions<kPixelBytes>(row, above, size,
                                 [](int left, int up, int corner) { return paeth(left, up, corner); });
  }
}

}  // namespace

int PngFormat::samples() const {
  constexpr std::array kByColor{1, 0, 3, 1, 2, 0, 4};
  return color <= PngColor::rgba ? kByColor[static_cast<int>(color)] : 0;
}

bool PngFormat::is_valid() const {
  return samples() > 0 && std::has_single_bit(static_cast<unsigned>(depth)) && (samples() == 1 || depth >= 8) &&
         depth <= (color == PngColor::palette ? 8 : 16);
}

int PngFormat::channels() const {
  if (!transparency.empty() || samples() % 2 == 0) return 4;
  return color == PngColor::gray ? 1 : 3;
}

void unfilter_png_row(PngFilter filter, std::uint8_t* row, const std::uint8_t* above, std::size_t size,
                      int pixel_bytes) {
  if (filter > PngFilter::paeth) throw Error("the PNG is damaged: a row has an unknown filter");
  if (filter == PngFilter::none) return;
  if (filter == PngFilter::up) {
    for (std::size_t i = 0; i < size; ++i) row[i] += above[i];
    return;
  }
  if (pixel_bytes == 1) unfilter<1>(filter, row, above, size);
  if (pixel_bytes == 2) unfilter<2>(filter, row, above, size);
  if (pixel_bytes == 3) unfilter<3>(filter, row, above, size);
  if (pixel_bytes == 4) unfilter<4>(filter, row, above, size);
  if (pixel_bytes == 6) unfilter<6>(filter, row, above, size);
  if (pixel_bytes == 8) unfilter<8>(filter, row, above, size);
}

PngRowConverter::PngRowConverter(const PngFormat& format, int channels) : format_(format), channels_(channels) {
  const bool has_key = format.color == PngColor::gray || format.color == PngColor::rgb;
  if (channels == 4 && has_key && std::ssize(format.transparency) == 2 * format.samples()) {
    // The chunk holds 16 bits for a sample of any depth.
    for (std::size_t i = 0; i < format.transparency.size(); ++i) {
      if (format.depth == 16 || i % 2 == 1) key_.push_back(format.transparency[i]);
    }
  }
  if (format.color == PngColor::palette || format.depth < 8) make_table();
}

void PngRowConverter::make_table() {
  const std::size_t values = std::size_t{1} << format_.depth;
  std::vector<std::uint8_t> rgba(values * 4);
  for (std::size_t value = 0; value < values; ++value) {
    std::uint8_t* pixel = &rgba[value * 4];
    if (format_.color == PngColor::gray) {
      std::fill_n(pixel, 3, value * 255 / (values - 1));
      pixel[3] = !key_.empty() && key_[0] == value ? 0 : 255;
    } else {
      if (value < format_.palette.size() / 3) std::memcpy(pixel, &format_.palette[value * 3], 3);
      pixel[3] = value < format_.transparency.size() ? static_cast<std::uint8_t>(format_.transparency[value]) : 255;
    }
  }
  table_.resize(values * channels_);
  convert_channels(rgba.data(), 4, table_.data(), channels_, values);
}

template <int kChannels>
void PngRowConverter::look_up(const std::uint8_t* row, std::size_t width, std::uint8_t* pixels) const {
  const std::uint8_t* table = table_.data();
  const std::size_t depth = format_.depth;
  for (std::size_t x = 0; x < width; ++x) {
    const unsigned value = row[x * depth / 8] >> (8 - depth - x * depth % 8) & ((1U << depth) - 1);
    std::memcpy(pixels + x * kChannels, table + value * kChannels, kChannels);
  }
}

void PngRowConverter::convert(const std::uint8_t* row, std::size_t width, std::uint8_t* pixels) {
  if (!table_.empty()) {
    if (channels_ == 1) look_up<1>(row, width, pixels);
    if (channels_ == 3) look_up<3>(row, width, pixels);
    if (channels_ == 4) look_up<4>(row, width, pixels);
    return;
  }
  if (format_.depth == 16) {
    narrowed_.resize(width * format_.samples());
    std::generate(narrowed_.begin(), narrowed_.end(), [row, i = std::size_t{0}]() mutable { return row[2 * i++]; });
  }
  convert_channels(format_.depth == 16 ? narrowed_.data() : row, format_.samples(), pixels, channels_, width);
  for (std::size_t x = 0; !key_.empty() && x < width; ++x) {
    if (std::equal(key_.begin(), key_.end(), row + x * key_.size())) pixels[x * 4 + 3] = 0;
  }
}

}  // namespace triroute
