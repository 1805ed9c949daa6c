#include "io/image.hpp"

#include "support/catch.hpp"
#include "support/images.hpp"

namespace triroute::testing {
namespace {

using namespace std::string_literals;

Tensor decode(const std::string& file, const DecodeOptions& options = {}) {
  const Bytes bytes(file);
  return ImageReader(bytes).decode(options);
}

std::string png_of(ImageSize size) { return std::string(encode_png(noise_image(size)).view()); }
std::string jpeg_of(ImageSize size) { return std::string(encode_jpeg(noise_image(size), 90).view()); }

bool same_within(const Tensor& a, const Tensor& b, const Window& window) {
  const std::size_t left = window.x.begin * a.shape[2];
  const std::size_t length = window.x.size() * a.shape[2];
  for (int y = window.y.begin; y < window.y.end; ++y) {
    if (a.row(y).bytes.view().substr(left, length) != b.row(y).bytes.view().substr(left, length)) return false;
  }
  return true;
}

}  // namespace

TEST_CASE("a PNG gives back the image that it was made from") {
  const ImageSize size{GENERATE(1, 67), GENERATE(1, 5), GENERATE(1, 3, 4)};
  const Tensor image = decode_image_as_saved(Bytes(png_of(size)));
  CHECK(image_size_of(image.type()) == size);
  CHECK(image.shape.size() == (size.channels == 1 ? 2 : 3));
  CHECK(same_bytes(image, noise_image(size)));
}

TEST_CASE("a file cut short anywhere is an error") {
  const std::string file = GENERATE(png_of({9, 7, 3}), jpeg_of({20, 20, 3}));
  for (std::size_t length = 8; length < file.size(); ++length) {
    REQUIRE_THROWS_WITH(decode(file.substr(0, length)), mentions("truncated"));
  }
}

TEST_CASE("a PNG with a changed byte is an error, or the same image") {
  const std::string file = png_of({9, 7, 3});
  std::size_t errors = 0;
  for (std::size_t at = 0; at < file.size(); ++at) {
    std::string changed = file;
    changed[at] ^= 0x10;
    try {
      const Tensor image = decode(changed);
      REQUIRE(same_bytes(image, noise_image({9, 7, 3})));
    } catch (const Error&) {
      ++errors;
    }
  }
  CHECK(errors >= file.size() - 4);  // only the last chunk's checksum covers nothing
}

TEST_CASE("a JPEG that lost data is an error, even in rows that are not needed") {
  std::string file = jpeg_of({200, 200, 3});
  file.erase(file.size() - 3000, 2000);
  CHECK_THROWS_WITH(decode(file), mentions("Corrupt JPEG data"));
  CHECK_THROWS_WITH(decode(file, {.needed = Window{{0, 10}, {0, 10}}}), mentions("Corrupt JPEG data"));
}

TEST_CASE("padding in a JPEG, and bytes after its end, are not damage") {
  const std::string file = jpeg_of({40, 40, 3});
  std::string padded = file;
  padded.insert(file.size() - 2, 100, '\0');
  CHECK(same_bytes(decode(padded + "trailer"), decode(file)));
}

TEST_CASE("the needed part of a JPEG equals that of a whole decode") {
  const std::string file = jpeg_of({203, 157, GENERATE(1, 3)});
  const int channels = GENERATE(1, 3, 4);
  const int reduction = GENERATE(1, 2);
  const Tensor whole = decode(file, {.channels = channels, .reduction = reduction});
  std::minstd_rand random(7);
  const auto part_of = [&](std::int64_t extent) {
    const int begin = random() % extent;
    return Interval{begin, static_cast<int>(begin + 1 + random() % (extent - begin))};
  };
  for (int trial = 0; trial < 25; ++trial) {
    const Window window{part_of(whole.shape[1]), part_of(whole.shape[0])};
    REQUIRE(same_within(decode(file, {channels, reduction, window}), whole, window));
  }
}

TEST_CASE("an image past a limit is refused from its header") {
  std::string claim = jpeg_of({16, 16, 3});
  claim.replace(claim.find("\xff\xc0") + 5, 4, "\xf0\x00\xf0\x00"s);
  CHECK_THROWS_WITH(decode(claim), mentions("61440 x 61440 is over the limit of 500 megapixels"));
  CHECK_THROWS_WITH(decode(png_of({100, 100, 3}), {.memory_limit = 20'000}), mentions("raise --memory"));
  CHECK_THROWS_WITH(encode_jpeg(noise_image({70'000, 1, 1}), 90), mentions("write .png"));
}

TEST_CASE("a format that is not read is named") {
  CHECK_THROWS_WITH(decode("\0\0\0\x18"s + "ftypheic"), mentions("HEIC"));
  CHECK_THROWS_WITH(decode("\0\0\0\x1c"s + "ftypavif"), mentions("AVIF"));
  CHECK_THROWS_WITH(decode("RIFF1234WEBPVP8 "), mentions("WebP"));
  CHECK_THROWS_WITH(decode("GIF89a"), mentions("GIF"));
  CHECK_THROWS_WITH(decode("MM\0*"s), mentions("TIFF"));
  CHECK_THROWS_WITH(decode("BM6"), mentions("BMP"));
  CHECK_THROWS_WITH(decode("hello"), mentions("not a PNG, JPEG or .npy"));
  CHECK_THROWS_WITH(decode(""), mentions("empty"));
}

TEST_CASE("an array that is no image gets the likely fix") {
  CHECK_THROWS_WITH(image_size_of({DType::f32, {8, 8, 3}}), mentions("astype('uint8')"));
  CHECK_THROWS_WITH(image_size_of({DType::u8, {3, 8, 8}}), mentions("transpose"));
  CHECK_THROWS_WITH(image_size_of({DType::u8, {10, 8, 8, 3}}), mentions("rows"));
  CHECK_THROWS_WITH(image_size_of({DType::u8, {0, 8}}), mentions("no pixels"));
}

}  // namespace triroute::testing
