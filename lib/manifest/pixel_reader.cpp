#include "manifest/pixel_reader.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/image_size.hpp"

namespace triroute {
namespace {

constexpr std::size_t kMostOps = 256;
constexpr int kLargestBlur = 1001;
constexpr std::size_t kLargestKernel = 127;
/// Keeps every product and quotient of an op's numbers within the normal range of f32.
constexpr double kLargest = 1e12;

double read_number(const Node& op, std::string_view key, double otherwise) {
  const auto value = op.find(key);
  return value ? value->number(-kLargest, kLargest) : otherwise;
}

double read_positive(const Node& value, double most) {
  const double number = value.number(-kLargest, most);
  if (number <= 0) value.fail("expected a number above 0, found {}", number);
  return number;
}

std::optional<int> read_pixels(const Node& op, std::string_view key, int least) {
  const auto value = op.find(key);
  return value ? std::optional<int>(value->integer(least, kLongestSide)) : std::nullopt;
}

/// Whether `key` holds the word `chosen` and not the default, `usual`.
bool read_switch(const Node& object, std::string_view key, std::string_view usual, std::string_view chosen) {
  const auto value = object.find(key);
  return value && value->choice(keywords(usual, chosen)) == 1;
}

/// One value for every channel, or a value for each.
std::vector<Node> read_per_channel(const Node& values, int channels) {
  std::vector<Node> each = values.one_or_many();
  if (each.size() == 1) return std::vector<Node>(channels, each.front());
  if (std::ssize(each) != channels) {
    values.fail("the image has {} here, but there are {}; give one value, or one for each channel",
                counted(channels, "channel"), counted(std::ssize(each), "value"));
  }
  return each;
}

std::array<std::uint8_t, 4> read_fill(const Node& value, int channels) {
  // A colour given without alpha is opaque.
  std::array<std::uint8_t, 4> fill{0, 0, 0, 255};
  const bool has_alpha = channels == 4 && value.one_or_many().size() > 3;
  std::ranges::transform(read_per_channel(value, has_alpha ? 4 : std::min(channels, 3)), fill.begin(),
                         [](const Node& level) { return level.integer(0, 255); });
  return fill;
}

Anchor read_anchor(const Node& value) {
  std::string word = lowercase(value.text());
  std::ranges::replace(word, '-', '_');
  const auto anchor = parse_keyword<Anchor>(word == "centre" ? "center" : word);
  return anchor ? *anchor : value.keyword<Anchor>();
}

PixelOp read_resize(const Node& op, int channels) {
  op.allow_keys({"op", "width", "height", "short_side", "filter", "fit", "anchor", "fill"});
  ResizeOp resize{.width = read_pixels(op, "width", 1).value_or(0),
                  .height = read_pixels(op, "height", 1).value_or(0),
                  .short_side = read_pixels(op, "short_side", 1).value_or(0),
                  .pad = read_switch(op, "fit", "stretch", "pad")};
  if ((resize.short_side > 0) == (resize.width > 0 || resize.height > 0)) {
    op.fail(R"(give "width", "height" or both, or else "short_side" alone)");
  }
  if (resize.pad && (resize.width == 0 || resize.height == 0)) {
    op["fit"].fail(R"("pad" fills a frame; give both "width" and "height")");
  }
  if (std::int64_t{resize.width} * resize.height > kMostPixels) {
    op.fail("{} x {} is over the limit of {} megapixels", resize.width, resize.height, kMostPixels / 1'000'000);
  }
  for (const std::string_view key : {"anchor", "fill"}) {
    if (!resize.pad && op.find(key)) op[key].fail(R"(this applies only to padding; add "fit": "pad", or remove it)");
  }
  if (const auto filter = op.find("filter")) resize.filter = filter->keyword<ResizeFilter>();
  if (const auto anchor = op.find("anchor")) resize.anchor = read_anchor(*anchor);
  if (const auto fill = op.find("fill")) resize.fill = read_fill(*fill, channels);
  return resize;
}

PixelOp read_crop(const Node& op, int /*channels*/) {
  op.allow_keys({"op", "width", "height", "x", "y"});
  return CropOp{.width = static_cast<int>(op["width"].integer(1, kLongestSide)),
                .height = static_cast<int>(op["height"].integer(1, kLongestSide)),
                .x = read_pixels(op, "x", 0),
                .y = read_pixels(op, "y", 0)};
}

PixelOp read_flip(const Node& op, int /*channels*/) {
  op.allow_keys({"op", "axis"});
  const auto axis = op.find("axis");
  if (!axis) return FlipOp{};
  // The numbers are NumPy's axes, and OpenCV's flip codes.
  constexpr auto kWords = keywords("horizontal", "x", "1", "vertical", "y", "0", "both");
  const std::size_t direction = axis->choice(kWords) / 3;
  return FlipOp{.horizontal = direction != 1, .vertical = direction != 0};
}

PixelOp read_rotate(const Node& op, int /*channels*/) {
  op.allow_keys({"op", "degrees"});
  const std::int64_t degrees = op["degrees"].integer(-36'000, 36'000);
  if (degrees % 90 != 0) op["degrees"].fail("{} is not a multiple of 90; use 90, 180 or 270", degrees);
  return RotateOp{static_cast<int>((degrees / 90 % 4 + 4) % 4)};
}

template <typename Op>
PixelOp read_keyless(const Node& op, int /*channels*/) {
  op.allow_keys({"op"});
  return Op{};
}

PixelOp read_gamma(const Node& op, int /*channels*/) {
  op.allow_keys({"op", "value"});
  return GammaOp{read_positive(op["value"], kLargest)};
}

PixelOp read_linear(const Node& op, int /*channels*/) {
  op.allow_keys({"op", "gain", "offset"});
  return LinearOp{.gain = read_number(op, "gain", 1), .offset = read_number(op, "offset", 0)};
}

PixelOp read_threshold(const Node& op, int /*channels*/) {
  op.allow_keys({"op", "level"});
  return ThresholdOp{op["level"].number(0, 255)};
}

PixelOp read_blur(const Node& op, int /*channels*/) {
  op.allow_keys({"op", "sigma", "size"});
  BlurOp blur;
  if (const auto sigma = op.find("sigma")) blur.sigma = sigma->number(0, std::floor(kLargestBlur / 6.0));
  if (const auto size = op.find("size")) {
    blur.size = size->integer(1, kLargestBlur);
    if (blur.size % 2 == 0) size->fail("the size has to be odd; use {} or {}", blur.size - 1, blur.size + 1);
  }
  if (blur.sigma == 0 && blur.size == 0) op.fail(R"(give a "sigma" above 0, a "size", or both)");
  return blur;
}

PixelOp read_convolve(const Node& op, int /*channels*/) {
  op.allow_keys({"op", "kernel"});
  const auto read_list = [](const Node& list) {
    if (!list.is_array()) list.fail("a kernel is a list of rows, such as [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]");
    std::vector<Node> elements = list.elements();
    if (elements.empty() || elements.size() > kLargestKernel) {
      list.fail("a kernel has 1 to {} rows and columns, not {}", kLargestKernel, elements.size());
    }
    return elements;
  };
  ConvolveOp convolve;
  for (const Node& row : read_list(op["kernel"])) {
    const std::vector<Node> weights = read_list(row);
    if (convolve.height++ == 0) convolve.width = std::ssize(weights);
    if (std::ssize(weights) != convolve.width) {
      row.fail("this row has {}, but the first has {}; make them equal", counted(std::ssize(weights), "weight"),
               convolve.width);
    }
    for (const Node& weight : weights) convolve.weights.push_back(weight.number(-kLargest, kLargest));
  }
  return convolve;
}

PixelOp read_tensor(const Node& op, int channels) {
  op.allow_keys({"op", "scale", "mean", "std", "layout", "order"});
  TensorOp tensor{.planar = !read_switch(op, "layout", "chw", "hwc"), .bgr = read_switch(op, "order", "rgb", "bgr")};
  tensor.scale = read_number(op, "scale", tensor.scale);
  if (const auto mean = op.find("mean")) {
    std::ranges::transform(read_per_channel(*mean, channels), tensor.mean.begin(),
                           [](const Node& value) { return value.number(-kLargest, kLargest); });
  }
  if (const auto deviation = op.find("std")) {
    std::ranges::transform(read_per_channel(*deviation, channels), tensor.deviation.begin(), [](const Node& value) {
      const double divisor = value.number(-kLargest, kLargest);
      if (std::abs(divisor) < 1 / kLargest) value.fail("values cannot be divided by {}; use 1 to keep them", divisor);
      return divisor;
    });
  }
  return tensor;
}

/// In the order of `kPixelOpNames`.
constexpr std::array kReaders{read_resize,   read_crop,   read_flip,      read_rotate, read_keyless<GrayOp>,
                              read_gamma,    read_linear, read_threshold, read_blur,   read_keyless<SobelOp>,
                              read_convolve, read_tensor};
static_assert(kReaders.size() == kPixelOpNames.size());

std::vector<PixelOp> read_ops(const Node& list, int channels) {
  const std::vector<Node> nodes = list.elements();
  if (nodes.size() > kMostOps) list.fail("{} ops are over the limit of {}; split the job", nodes.size(), kMostOps);
  std::vector<PixelOp> ops;
  for (const Node& op : nodes) {
    if (op.is_string()) op.fail(R"(an op is an object; write {{"op": "{}"}})", op.text());
    ops.push_back(kReaders[op["op"].choice(kPixelOpNames)](op, channels));
    if (std::holds_alternative<GrayOp>(ops.back())) channels = 1;
    if (std::holds_alternative<TensorOp>(ops.back()) && ops.size() < nodes.size()) {
      op.fail(R"("tensor" gives floats, which no op takes; move it to the end)");
    }
  }
  return ops;
}

}  // namespace

PixelWork read_pixel_work(const Node& job) {
  PixelWork work{.fast_decode = read_switch(job, "decode", "full", "fast")};
  if (const auto color = job.find("color")) {
    work.channels = std::array{1, 3, 4}[color->choice(keywords("gray", "rgb", "rgba"))];
  }
  if (const auto quality = job.find("quality")) work.jpeg_quality = quality->integer(1, 100);
  if (const auto ops = job.find("ops")) work.ops = read_ops(*ops, work.channels);
  return work;
}

}  // namespace triroute
