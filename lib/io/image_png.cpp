// The PNG container around libdeflate, which is twice as fast as the zlib that PNG libraries are tied to.
#include <endian.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstring>

#include "io/image_decoder.hpp"
#include "io/image_png_rows.hpp"

namespace triroute {
namespace {

/// Around a chunk's data: its length and type before, its checksum after.
constexpr std::size_t kChunkFrame = 12;
constexpr std::size_t kHeaderSize = 13;

std::uint32_t read_u32(std::string_view bytes, std::size_t offset) {
  std::uint32_t value = 0;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return be32toh(value);
}

char* write_u32(char* at, std::uint32_t value) {
  value = htobe32(value);
  return std::copy_n(reinterpret_cast<const char*>(&value), sizeof value, at);
}

/// Returns where the chunk ends.
char* write_chunk(char* at, std::string_view type, std::string_view data) {
  char* checked = write_u32(at, data.size());
  char* end = std::copy(data.begin(), data.end(), std::copy(type.begin(), type.end(), checked));
  return write_u32(end, libdeflate_crc32(0, checked, end - checked));
}

struct Chunk {
  std::string_view framed;

  /// Takes the first chunk off `rest`.
  static Chunk take(std::string_view& rest) {
    if (rest.size() < kChunkFrame || read_u32(rest, 0) > rest.size() - kChunkFrame) {
      throw Error("the PNG is truncated; copy or download it again");
    }
    const Chunk chunk{rest.substr(0, read_u32(rest, 0) + kChunkFrame)};
    rest.remove_prefix(chunk.framed.size());
    return chunk;
  }

  std::string_view type() const { return framed.substr(4, 4); }

  /// Throws Error where the checksum is wrong.
  std::string_view data() const {
    if (libdeflate_crc32(0, type().data(), framed.size() - 8) != read_u32(framed, framed.size() - 4)) {
      throw Error("the PNG is damaged: its {} chunk has a wrong checksum", type());
    }
    return framed.substr(8, framed.size() - kChunkFrame);
  }
};

/// The pixels on a grid that are stored together: all of them, or one of the seven passes of an interlaced image.
struct Pass {
  int left, top, x_step, y_step;

  std::size_t width(ImageSize size) const { return (size.width - left + x_step - 1) / x_step; }
  std::size_t height(ImageSize size) const { return width(size) == 0 ? 0 : (size.height - top + y_step - 1) / y_step; }
};

constexpr std::array<Pass, 1> kOnePass{{{0, 0, 1, 1}}};
constexpr std::array<Pass, 7> kAdam7{
    {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}};

class PngDecoder final : public ImageDecoder {
 public:
  explicit PngDecoder(std::string_view file) {
    file.remove_prefix(kPngSignature.size());
    read_header(Chunk::take(file));
    for (Chunk chunk = Chunk::take(file); chunk.type() != "IEND"; chunk = Chunk::take(file)) {
      if (chunk.type() == "PLTE") format_.palette = chunk.data();
      if (chunk.type() == "tRNS") format_.transparency = chunk.data();
      if (chunk.type() == "eXIf") exif_ = chunk.data();
      if (chunk.type() != "IDAT") continue;
      pieces_.push_back(chunk);
      compressed_size_ += chunk.framed.size() - kChunkFrame;
    }
    if (format_.color == PngColor::palette && format_.palette.empty()) {
      throw Error("the PNG is damaged: its palette is missing");
    }
    // Checked now, so that a few bytes cannot claim gigabytes.
    constexpr std::size_t kBestDeflateRatio = 1032;
    if (filtered_size() > compressed_size_ * kBestDeflateRatio) {
      throw Error("the PNG is damaged: it has too little data for {} x {} pixels", size_.width, size_.height);
    }
  }

  ImageSize size() const override { return size_.with_channels(format_.channels()); }
  std::string_view exif() const override { return exif_; }
  bool can_reduce() const override { return false; }
  std::size_t working_memory() const override { return compressed_size_ + filtered_size(); }

  void decode(const DecodeOptions& options, std::uint8_t* result) override {
    const ImageSize size = size_.with_channels(options.channels);
    const Bytes filtered = inflate();
    auto* next = reinterpret_cast<std::uint8_t*>(filtered.data());
    PngRowConverter converter(format_, size.channels);
    const std::vector<std::uint8_t> zeros(format_.row_bytes(size.width));
    std::vector<std::uint8_t> sparse(passes_.size() > 1 ? size.row_bytes() : 0);
    for (const Pass& pass : passes_) {
      const std::size_t width = pass.width(size);
      const std::size_t stored = format_.row_bytes(width);
      const std::uint8_t* above = zeros.data();
      for (std::size_t y = 0; y < pass.height(size); ++y, next += 1 + stored) {
        unfilter_png_row(PngFilter{*next}, next + 1, above, stored, format_.row_bytes(1));
        above = next + 1;
        std::uint8_t* row = result + (pass.top + y * pass.y_step) * size.row_bytes();
        converter.convert(above, width, pass.x_step == 1 ? row : sparse.data());
        for (std::size_t x = 0; pass.x_step > 1 && x < width; ++x) {
          std::copy_n(&sparse[x * size.channels], size.channels, row + (pass.left + x * pass.x_step) * size.channels);
        }
      }
    }
  }

 private:
  void read_header(const Chunk& chunk) {
    if (chunk.type() != "IHDR" || chunk.data().size() != kHeaderSize) {
      throw Error("the PNG is damaged: it does not begin with its header");
    }
    const std::string_view header = chunk.data();
    const auto byte = [&](int offset) { return static_cast<std::uint8_t>(header[offset]); };
    size_ = ImageSize::checked(read_u32(header, 0), read_u32(header, 4), 0);
    format_ = {.color = PngColor{byte(9)}, .depth = byte(8)};
    if (!format_.is_valid() || byte(10) != 0 || byte(11) != 0 || byte(12) > 1) {
      throw Error("the PNG is damaged: its header names a kind of image that does not exist");
    }
    if (byte(12) == 1) passes_ = kAdam7;
  }

  std::size_t filtered_size() const {
    std::size_t bytes = 0;
    for (const Pass& pass : passes_) bytes += pass.height(size_) * (1 + format_.row_bytes(pass.width(size_)));
    return bytes;
  }

  Bytes inflate() const {
    std::string joined;
    if (pieces_.size() > 1) {
      joined.reserve(compressed_size_);
      for (const Chunk& piece : pieces_) joined += piece.data();
    }
    const std::string_view compressed = pieces_.size() > 1 ? joined : pieces_.front().data();
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!decompressor) throw std::bad_alloc();
    Bytes filtered = Bytes::allocate(filtered_size());
    if (libdeflate_zlib_decompress(decompressor.get(), compressed.data(), compressed.size(), filtered.data(),
                                   filtered.size(), nullptr) != LIBDEFLATE_SUCCESS) {
      throw Error("the PNG is damaged: its data does not unpack to {} x {} pixels", size_.width, size_.height);
    }
    return filtered;
  }

  ImageSize size_;
  PngFormat format_;
  std::span<const Pass> passes_ = kOnePass;
  std::string_view exif_;
  std::vector<Chunk> pieces_;
  std::size_t compressed_size_ = 0;
};

/// Each row as its difference from the one above: nearly as small as trying every filter, and far quicker both ways.
Bytes filter_rows(const std::uint8_t* row, ImageSize size) {
  const std::size_t length = size.row_bytes();
  Bytes filtered = Bytes::allocate(size.bytes() + size.height);
  auto* to = reinterpret_cast<std::uint8_t*>(filtered.data());
  *to++ = static_cast<std::uint8_t>(PngFilter::none);
  to = std::copy_n(row, length, to);
  for (int y = 1; y < size.height; ++y, row += length) {
    *to++ = static_cast<std::uint8_t>(PngFilter::up);
    to = std::transform(row + length, row + 2 * length, row, to, std::minus<std::uint8_t>());
  }
  return filtered;
}

Bytes deflate(const Bytes& data) {
  constexpr int kFastestLevel = 1;
  thread_local const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(kFastestLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const Bytes room = Bytes::allocate(libdeflate_zlib_compress_bound(compressor.get(), data.size()));
  return room.slice(0, libdeflate_zlib_compress(compressor.get(), data.data(), data.size(), room.data(), room.size()));
}

}  // namespace

std::unique_ptr<ImageDecoder> open_png(std::string_view file) { return std::make_unique<PngDecoder>(file); }

Bytes encode_png(const Tensor& image) {
  const ImageSize size = image_size_of(image.type());
  const PngColor color = size.channels == 1 ? PngColor::gray : size.channels == 3 ? PngColor::rgb : PngColor::rgba;
  std::array<char, kHeaderSize> header{};
  char* format = write_u32(write_u32(header.data(), size.width), size.height);
  format[0] = 8;
  format[1] = static_cast<char>(color);

  // Even the largest image stays below the 2 GiB that one chunk can hold.
  const Bytes compressed = deflate(filter_rows(image.elements<std::uint8_t>().data(), size));
  Bytes file = Bytes::allocate(kPngSignature.size() + 3 * kChunkFrame + kHeaderSize + compressed.size());
  char* at = std::ranges::copy(kPngSignature, reinterpret_cast<char*>(file.data())).out;
  at = write_chunk(at, "IHDR", {header.data(), header.size()});
  at = write_chunk(at, "IDAT", compressed.view());
  write_chunk(at, "IEND", "");
  return file;
}

}  // namespace triroute
