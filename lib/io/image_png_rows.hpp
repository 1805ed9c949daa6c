// From the rows that a PNG stores to 8-bit pixels.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace triroute {

enum class PngFilter : std::uint8_t { none, sub, up, average, paeth };
enum class PngColor : std::uint8_t { gray = 0, rgb = 2, palette = 3, gray_alpha = 4, rgba = 6 };

/// How a PNG stores its pixels.
struct PngFormat {
  PngColor color = PngColor::rgb;
  int depth = 8;
  std::string_view palette;       ///< the PLTE chunk
  std::string_view transparency;  ///< the tRNS chunk

  /// In one stored pixel.
  int samples() const;
  bool is_valid() const;
  /// The fewest of 1, 3 or 4 channels that lose nothing.
  int channels() const;
  std::size_t row_bytes(std::size_t width) const { return (width * samples() * depth + 7) / 8; }
};

/// Undoes a row's filter in place. Throws Error for an unknown filter.
void unfilter_png_row(PngFilter filter, std::uint8_t* row, const std::uint8_t* above, std::size_t size,
                      int pixel_bytes);

/// Turns unfiltered rows into pixels of 1, 3 or 4 channels. A 16-bit sample keeps its high byte.
class PngRowConverter {
 public:
  PngRowConverter(const PngFormat& format, int channels);
  void convert(const std::uint8_t* row, std::size_t width, std::uint8_t* pixels);

 private:
  void make_table();
  template <int kChannels>
  void look_up(const std::uint8_t* row, std::size_t width, std::uint8_t* pixels) const;

  PngFormat format_;
  int channels_;
  std::vector<std::uint8_t> table_;  ///< the pixel for each value, where one small sample makes a pixel
  std::vector<std::uint8_t> key_;    ///< the stored pixel that stands for transparent, where alpha is wanted
  std::vector<std::uint8_t> narrowed_;
};

}  // namespace triroute
