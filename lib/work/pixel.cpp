#include "work/pixel.hpp"

#include <algorithm>

#include "io/image.hpp"
#include "io/image_layout.hpp"
#include "io/npy.hpp"
#include "work/pixel_stages.hpp"

namespace triroute {
namespace {

Shape shape_of(ImageSize size) { return {size.height, size.width, size.channels}; }

TensorType npy_type(const Bytes& file) { return read_npy_header(file.view(), file.size()).type; }

/// The most that a JPEG can be reduced by and still be as large as the first op's result.
int reduction_for(const PixelWork& work, const ImageReader& reader) {
  const ResizeOp* resize = resize_after_fast_decode(work);
  if (resize == nullptr || !reader.can_reduce()) return 1;
  const ImageSize full = reader.size();
  const ImageSize wanted = resized_size(*resize, full);
  for (const int reduction : {8, 4, 2}) {
    if (full.width / reduction >= wanted.width && full.height / reduction >= wanted.height) return reduction;
  }
  return 1;
}

PixelInput plan_decoding(const PixelWork& work, const ImageReader& reader) {
  const ImageSize full = reader.size().with_channels(work.channels);
  const int reduction = reduction_for(work, reader);
  const ImageSize size = full.reduced(reduction);
  const auto spare = [&](int extent, int full_extent) { return extent - static_cast<double>(full_extent) / reduction; };
  return {.size = size,
          .reduction = reduction,
          .full_width = full.width,
          .full_height = full.height,
          .left = reader.orientation().mirror_x ? spare(size.width, full.width) : 0,
          .top = reader.orientation().mirror_y ? spare(size.height, full.height) : 0};
}

/// The part of an image that outlasts the chain's crops, where finding it is cheap beside decoding the rest.
std::optional<Window> needed_window(const PixelWork& work, const PixelInput& input) {
  constexpr std::size_t kSmallImage = std::size_t{256} * 256;
  const auto is_crop = [](const PixelOp& op) { return std::holds_alternative<CropOp>(op); };
  if (input.size.pixels() < kSmallImage || std::ranges::none_of(work.ops, is_crop)) return std::nullopt;
  const LoweredChain chain = lower_chain(work, input);
  return chain.windows_for(Window::whole(chain.size)).front();
}

Item decode_array(const PixelWork& work, const Bytes& file, std::size_t memory_limit) {
  const ImageSize size = image_size_of(npy_type(file));
  const std::size_t converted = size.channels == work.channels ? 0 : size.with_channels(work.channels).bytes();
  require_memory(size, size.bytes() + converted, memory_limit);
  return adopt_pixel_input(work, {.tensors = {decode_npy(file)}});
}

/// Arithmetic for each sample of a stage's result.
struct SampleCost {
  double operator()(const auto& /*only_moves_samples*/) const { return 0; }
  double operator()(const LookupStage& /*lookup*/) const { return 1; }
  double operator()(const GrayStage& /*gray*/) const { return 6; }
  double operator()(const AlphaStage& /*alpha*/) const { return 2; }
  double operator()(const ResampleStage& resample) const { return 2.0 * resample.taps; }
  double operator()(const BlurStage& blur) const { return 4.0 * blur.weights.size(); }
  double operator()(const SobelStage& /*sobel*/) const { return 18; }
  double operator()(const ConvolveStage& convolve) const { return 2.0 * convolve.weights.size(); }
  double operator()(const TensorStage& /*tensor*/) const { return 2; }
};

}  // namespace

Item decode_pixel_input(const PixelWork& work, const Bytes& file, std::size_t memory_limit) {
  if (is_npy(file.view())) return decode_array(work, file, memory_limit);
  ImageReader reader(file);
  const PixelInput input = plan_decoding(work, reader);
  Item item{.geometry = input.geometry()};
  item.tensors.push_back(reader.decode({.channels = work.channels,
                                        .reduction = input.reduction,
                                        .needed = reader.can_reduce() ? needed_window(work, input) : std::nullopt,
                                        .memory_limit = memory_limit}));
  return item;
}

Item adopt_pixel_input(const PixelWork& work, Item item) {
  if (item.tensors.size() != 1) {
    throw Error(R"(a pixel job takes one image, but this item has {} arrays; pick one with {{"from": "JOB.OUTPUT"}})",
                item.tensors.size());
  }
  Tensor& image = item.tensors.front();
  const ImageSize size = image_size_of(image.type());
  if (size.channels == work.channels) {
    image.shape = shape_of(size);
  } else {
    Tensor converted = Tensor::allocate(DType::u8, shape_of(size.with_channels(work.channels)));
    convert_channels(image.elements<std::uint8_t>().data(), size.channels, converted.elements<std::uint8_t>().data(),
                     work.channels, size.pixels());
    image = std::move(converted);
  }
  if (item.geometry.source_width == 0) item.geometry = PixelInput{size}.geometry();
  return item;
}

TensorType peek_pixel_input(const PixelWork& work, const Bytes& file) {
  const ImageSize size = is_npy(file.view()) ? image_size_of(npy_type(file)) : ImageReader(file).size();
  return {DType::u8, shape_of(size.with_channels(work.channels))};
}

Demand demand_of(const PixelWork& work, const TensorType& input) {
  const LoweredChain chain = lower_chain(work, {image_size_of(input).with_channels(work.channels)});
  const std::vector<Window> windows = chain.windows_for(Window::whole(chain.size));
  Demand demand{.results = {chain.result}};
  demand.memory_bytes = windows.front().pixels() * work.channels + chain.result.byte_size();
  for (std::size_t i = 0; i < chain.stages.size(); ++i) {
    const PixelStage& stage = chain.stages[i];
    demand.operations += std::visit(SampleCost{}, stage.action) * windows[i + 1].pixels() * stage.out.channels;
  }
  return demand;
}

std::vector<std::string> operation_names(const PixelWork& work) {
  std::vector<std::string> names(work.ops.size());
  std::ranges::transform(work.ops, names.begin(), op_name);
  return names;
}

bool yields_image(const PixelWork& work) {
  return work.ops.empty() || !std::holds_alternative<TensorOp>(work.ops.back());
}

}  // namespace triroute
