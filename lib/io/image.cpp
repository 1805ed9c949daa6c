#include "io/image.hpp"

#include <libexif/exif-data.h>

#include <algorithm>
#include <utility>

#include "io/image_decoder.hpp"
#include "io/image_layout.hpp"

namespace triroute {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  std::string_view format;
};

constexpr std::array kUnreadFormats{
    Signature{4, "ftypavi", "AVIF"},   Signature{4, "ftyphe", "HEIC"},      Signature{4, "ftypmif1", "HEIC"},
    Signature{4, "ftypmsf1", "HEIC"},  Signature{8, "WEBP", "WebP"},        Signature{0, "GIF8", "GIF"},
    Signature{0, "II*\0"sv, "TIFF"},   Signature{0, "MM\0*"sv, "TIFF"},     Signature{0, "II+\0"sv, "TIFF"},
    Signature{0, "BM", "BMP"},         Signature{0, "\xff\x0a", "JPEG XL"}, Signature{4, "JXL ", "JPEG XL"},
    Signature{4, "jP  ", "JPEG 2000"}, Signature{0, "%PDF", "PDF"}};

std::unique_ptr<ImageDecoder> open_decoder(std::string_view file) {
  if (file.starts_with("\xff\xd8")) return open_jpeg(file);
  if (file.starts_with(kPngSignature)) return open_png(file);
  if (file.empty()) throw Error("the file is empty");
  for (const auto& [offset, bytes, format] : kUnreadFormats) {
    if (file.substr(std::min(offset, file.size())).starts_with(bytes)) {
      throw Error("this file is {}, a format that is not read; convert it to PNG or JPEG", format);
    }
  }
  throw Error("this is not a PNG, JPEG or .npy file; narrow the inputs to images, as in \"*.{{jpg,png}}\"");
}

Orientation read_orientation(std::string_view exif) {
  if (exif.empty()) return {};
  const std::string block = std::string(kExifSignature).append(exif);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> tags(exif_data_new(), exif_data_unref);
  if (!tags) throw std::bad_alloc();
  exif_data_unset_option(tags.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(tags.get(), reinterpret_cast<const unsigned char*>(block.data()), block.size());
  const ExifEntry* entry = exif_content_get_entry(tags->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < 2) return {};
  const ExifByteOrder order = exif_data_get_byte_order(tags.get());
  const bool is_long = entry->format == EXIF_FORMAT_LONG && entry->size >= 4;
  const ExifLong code = is_long ? exif_get_long(entry->data, order) : exif_get_short(entry->data, order);
  if (code < 1 || code > 8) return {};
  return {.transposed = code >= 5, .mirror_x = code % 4 >= 2, .mirror_y = (code - 1) % 4 >= 2};
}

Tensor allocate_image(ImageSize size) { return Tensor::allocate(DType::u8, {size.height, size.width, size.channels}); }

/// `size` is the upright one.
Tensor turn_upright(const Tensor& stored, Orientation orientation, ImageSize size) {
  std::ptrdiff_t x_step = size.channels;
  std::ptrdiff_t y_step = stored.shape[1] * size.channels;
  if (orientation.transposed) std::swap(x_step, y_step);
  const std::uint8_t* corner = stored.elements<std::uint8_t>().data();
  if (orientation.mirror_x) corner += (size.width - 1) * std::exchange(x_step, -x_step);
  if (orientation.mirror_y) corner += (size.height - 1) * std::exchange(y_step, -y_step);
  Tensor upright = allocate_image(size);
  gather_pixels(corner, x_step, y_step, upright.elements<std::uint8_t>().data(), size.row_bytes(), size);
  return upright;
}

Window stored_window(Window window, Orientation orientation, ImageSize upright) {
  if (orientation.mirror_x) window.x = window.x.mirrored(upright.width);
  if (orientation.mirror_y) window.y = window.y.mirrored(upright.height);
  if (orientation.transposed) std::swap(window.x, window.y);
  return window;
}

ImageSize turned(ImageSize size, Orientation orientation) {
  if (orientation.transposed) std::swap(size.width, size.height);
  return size;
}

}  // namespace

ImageReader::ImageReader(const Bytes& file)
    : decoder_(open_decoder(file.view())), orientation_(read_orientation(decoder_->exif())) {}

ImageReader::~ImageReader() = default;

ImageSize ImageReader::size() const { return turned(decoder_->size(), orientation_); }

bool ImageReader::can_reduce() const { return decoder_->can_reduce(); }

Tensor ImageReader::decode(DecodeOptions options) {
  const ImageSize upright = size().reduced(options.reduction).with_channels(options.channels);
  const bool is_upright = !orientation_.transposed && !orientation_.mirror_x && !orientation_.mirror_y;
  require_memory(size(), upright.bytes() * (is_upright ? 1 : 2) + decoder_->working_memory(), options.memory_limit);
  if (options.needed) options.needed = stored_window(*options.needed, orientation_, upright);
  Tensor stored = allocate_image(turned(upright, orientation_));
  decoder_->decode(options, stored.elements<std::uint8_t>().data());
  if (is_upright) return stored;
  return turn_upright(stored, orientation_, upright);
}

Tensor decode_image_as_saved(const Bytes& file) {
  ImageReader reader(file);
  Tensor image = reader.decode({.channels = reader.size().channels});
  if (image.shape.back() == 1) image.shape.pop_back();
  return image;
}

ImageSize image_size_of(const TensorType& type) {
  const Shape& shape = type.shape;
  if (type.dtype != DType::u8) {
    throw Error("an image has to be u8, but this array is {}; scale it to 0..255 and convert it with astype('uint8')",
                to_string(type));
  }
  const auto is_channel_count = [](std::int64_t count) { return count == 1 || count == 3 || count == 4; };
  if (shape.size() == 2) return ImageSize::checked(shape[1], shape[0], 1);
  if (shape.size() == 3 && is_channel_count(shape[2])) return ImageSize::checked(shape[1], shape[0], shape[2]);
  std::string_view fix;
  if (shape.size() >= 3) fix = R"(; read a stack of images with {"rows": FILE})";
  if (shape.size() == 3 && is_channel_count(shape[0])) fix = "; put the channels last with transpose(1, 2, 0)";
  throw Error("an image has the shape (height, width) or (height, width, 1, 3 or 4), but this array is {}{}",
              to_string(shape), fix);
}

}  // namespace triroute
