// JPEG through libjpeg-turbo, with the settings that Pillow uses.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>

// clang-format off: jerror.h depends on what jpeglib.h defines
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "io/image_decoder.hpp"
#include "io/image_layout.hpp"

namespace triroute {
namespace {

constexpr int kRowsAtOnce = 16;
constexpr int kMostScans = 500;

/// libjpeg expects this not to return. It keeps all its memory in pools, so unwinding through it leaks nothing.
[[noreturn]] void throw_message(j_common_ptr codec) {
  if (codec->err->msg_code == JWRN_JPEG_EOF) throw Error("the JPEG is truncated; copy or download it again");
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  throw Error("the JPEG cannot be {}: {}", codec->is_decompressor ? "decoded" : "encoded", message.data());
}

J_COLOR_SPACE color_space(int channels) {
  if (channels == 1) return JCS_GRAYSCALE;
  return channels == 3 ? JCS_EXT_RGB : JCS_EXT_RGBA;
}

/// In place, to opaque RGBA. The inks are stored inverted, as Adobe's programs write them.
void inks_to_rgba(std::uint8_t* pixel, std::size_t pixels) {
  for (; pixels > 0; --pixels, pixel += 4) {
    for (int channel = 0; channel < 3; ++channel) pixel[channel] = (pixel[channel] * pixel[3] + 127) / 255;
    pixel[3] = 255;
  }
}

/// Owns one of libjpeg's two kinds of state.
template <typename Info>
struct Codec : Info {
  jpeg_error_mgr errors{};

  Codec() : Info{} {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = throw_message;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Info*>(this))); }
};

class JpegDecoder final : public ImageDecoder {
 public:
  explicit JpegDecoder(std::string_view file) : start_(reinterpret_cast<const JOCTET*>(file.data())) {
    jpeg_create_decompress(&info_);
    info_.client_data = this;
    info_.errors.emit_message = [](j_common_ptr codec, int level) {
      if (level < 0 && !static_cast<JpegDecoder*>(codec->client_data)->is_harmless_warning()) throw_message(codec);
    };
    progress_.progress_monitor = [](j_common_ptr codec) {
      if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number <= kMostScans) return;
      throw Error("the JPEG has over {} scans, which no ordinary encoder writes; save it again", kMostScans);
    };
    info_.progress = &progress_;
    jpeg_mem_src(&info_, start_, file.size());
    jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&info_, TRUE);
    size_ = ImageSize::checked(info_.image_width, info_.image_height, info_.num_components == 1 ? 1 : 3);
    has_several_scans_ = jpeg_has_multiple_scans(&info_) != FALSE;
  }

  ImageSize size() const override { return size_; }
  bool can_reduce() const override { return true; }

  std::string_view exif() const override {
    for (jpeg_saved_marker_ptr marker = info_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kExifSignature)) return data.substr(kExifSignature.size());
    }
    return {};
  }

  std::size_t working_memory() const override {
    std::size_t blocks = 0;
    for (const jpeg_component_info& component : std::span(info_.comp_info, info_.num_components)) {
      blocks += std::size_t{component.width_in_blocks} * (has_several_scans_ ? component.height_in_blocks : 2);
    }
    return blocks * sizeof(JBLOCK);
  }

  void decode(const DecodeOptions& options, std::uint8_t* result) override {
    const bool is_inks = info_.num_components == 4;
    // The file's own luma is not the gray of its clamped colours, so gray goes through RGB.
    info_.out_color_space = is_inks ? JCS_CMYK : color_space(std::max(options.channels, size_.channels));
    info_.scale_num = 1;
    info_.scale_denom = options.reduction;
    jpeg_start_decompress(&info_);
    const ImageSize size = size_.reduced(options.reduction).with_channels(options.channels);
    const Window window = window_to_decode(options.needed, size);

    JDIMENSION left = window.x.begin;
    JDIMENSION width = window.x.size();
    if (width < info_.output_width) jpeg_crop_scanline(&info_, &left, &width);
    result += left * size.channels;
    skip_to(window.y.begin);
    read_until(window.y.end, result, size);
    // Rows that nobody needs are still parsed, so that damage anywhere in the file is an error.
    skip_to(size.height - 1);
    read_until(size.height, result, size);
    jpeg_finish_decompress(&info_);
  }

 private:
  /// libjpeg only warns of damage, and fills in what is lost. These few warnings lose no pixel.
  bool is_harmless_warning() const {
    const int code = info_.errors.msg_code;
    if (code != JWRN_EXTRANEOUS_DATA) {
      return code == JWRN_ADOBE_XFORM || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL;
    }
    // Cameras leave a few bytes, or a run of padding, before a marker. More than that is data that was misread.
    constexpr int kFewBytes = 8;
    const JOCTET* end = info_.src->next_input_byte;
    const std::ptrdiff_t count = std::min<std::ptrdiff_t>(info_.errors.msg_parm.i[0], end - start_);
    return info_.input_scan_number == 0 || count <= kFewBytes ||
           std::adjacent_find(end - count + kFewBytes, end, std::not_equal_to()) == end;
  }

  Window window_to_decode(const std::optional<Window>& needed, ImageSize size) const {
    if (!needed || needed->empty() || has_several_scans_ || info_.arith_code) return Window::whole(size);
    // Colour is interpolated from neighbouring blocks, so the pixels at a cut differ from a whole decode's.
    const auto with_margin = [](Interval interval, int extent) {
      constexpr int kMargin = 16;
      return Interval{std::max(interval.begin - kMargin, 0), std::min(interval.end + kMargin, extent)};
    };
    return {with_margin(needed->x, size.width), with_margin(needed->y, size.height)};
  }

  void skip_to(JDIMENSION row) {
    if (row > info_.output_scanline) jpeg_skip_scanlines(&info_, row - info_.output_scanline);
  }

  void read_until(JDIMENSION end, std::uint8_t* result, ImageSize size) {
    const bool is_inks = info_.out_color_space == JCS_CMYK;
    const bool converts = is_inks || info_.output_components != size.channels;
    const std::size_t stride = converts ? info_.output_width * info_.output_components : size.row_bytes();
    const Bytes strip = converts ? Bytes::allocate(stride * kRowsAtOnce) : Bytes();
    while (info_.output_scanline < end) {
      std::uint8_t* target = result + info_.output_scanline * size.row_bytes();
      std::uint8_t* first = converts ? reinterpret_cast<std::uint8_t*>(strip.data()) : target;
      const int wanted = std::min<int>(kRowsAtOnce, end - info_.output_scanline);
      std::array<JSAMPROW, kRowsAtOnce> rows{};
      for (int i = 0; i < wanted; ++i) rows[i] = first + i * stride;
      const JDIMENSION got = jpeg_read_scanlines(&info_, rows.data(), wanted);
      for (JDIMENSION i = 0; converts && i < got; ++i, target += size.row_bytes()) {
        if (is_inks) inks_to_rgba(rows[i], info_.output_width);
        convert_channels(rows[i], info_.output_components, target, size.channels, info_.output_width);
      }
    }
  }

  const JOCTET* start_;
  Codec<jpeg_decompress_struct> info_;
  jpeg_progress_mgr progress_{};
  ImageSize size_;
  bool has_several_scans_ = false;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_jpeg(std::string_view file) { return std::make_unique<JpegDecoder>(file); }

Bytes encode_jpeg(const Tensor& image, int quality) {
  const ImageSize size = image_size_of(image.type());
  if (std::max(size.width, size.height) > JPEG_MAX_DIMENSION) {
    throw Error("a JPEG holds at most {} pixels a side, and this image is {} x {}; write .png instead",
                JPEG_MAX_DIMENSION, size.width, size.height);
  }
  Codec<jpeg_compress_struct> info;
  jpeg_create_compress(&info);
  unsigned char* file = nullptr;
  unsigned long file_size = 0;
  jpeg_mem_dest(&info, &file, &file_size);
  info.image_width = size.width;
  info.image_height = size.height;
  info.input_components = size.channels;
  info.in_color_space = color_space(size.channels);
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, quality, TRUE);
  jpeg_start_compress(&info, TRUE);
  while (info.next_scanline < info.image_height) {
    JSAMPROW row = image.elements<JSAMPLE>().data() + info.next_scanline * size.row_bytes();
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  return {{reinterpret_cast<std::byte*>(file), [](std::byte* data) { std::free(data); }}, file_size};
}

}  // namespace triroute
