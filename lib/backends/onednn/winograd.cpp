// 3 x 3 convolutions as 36 matrix products, with a quarter of the multiplications. oneDNN 3 has no such algorithm for
// the CPU.
#include "backends/onednn/avx512/lowering.hpp"
#include "backends/onednn/finishing.hpp"
#include "backends/onednn/lowering.hpp"
#include "backends/onednn/winograd_tiles.hpp"
#include "core/range.hpp"

namespace triroute::onednn {
namespace {

using namespace winograd;
using nn::Layout;

/// Tiles that are transformed, multiplied and transformed back together, while they are still in cache.
constexpr std::int64_t kTilesPerBlock = 64;

/// The tiles of a batch of images, numbered image by image and row by row.
struct Tiling {
  Tiling(const Shape& data_shape, const Shape& result_shape, const nn::Window& window)
      : data(data_shape),
        result(result_shape),
        padding(window.pad_before),
        across(divide_up(result[3], kResults)),
        per_image(across * divide_up(result[2], kResults)),
        count(per_image * result[0]),
        per_block(divide_up(count, divide_up(count, kTilesPerBlock))) {}

  Tile in_result(std::int64_t tile) const {
    return {result[2], result[3], result[1], tile % per_image / across * kResults, tile % across * kResults};
  }
  Tile in_data(std::int64_t tile) const {
    const Tile there = in_result(tile);
    return {data[2], data[3], data[1], there.top - padding[0], there.left - padding[1]};
  }
  std::int64_t image_start(const Shape& shape, std::int64_t tile) const {
    return tile / per_image * shape[1] * shape[2] * shape[3];
  }

  Shape data, result, padding;
  std::int64_t across, per_image, count, per_block;
};

struct Operands {
  Placed data, result;
  Placed points, products;  ///< of one block
  std::optional<Placed> bias, addend;
  Finish finish;
};

float* floats(const Frame& frame, const std::optional<Placed>& placed) {
  return placed ? frame.floats(*placed) : nullptr;
}

void run_blocks(const Frame& frame, const Tiling& tiling, const Operands& operands, const Step& multiply) {
  const float* data = floats(frame, operands.data);
  const float* addend = floats(frame, operands.addend);
  const float* bias = floats(frame, operands.bias);
  float* points = floats(frame, operands.points);
  float* products = floats(frame, operands.products);
  float* result = floats(frame, operands.result);
  const std::int64_t inputs = tiling.data[1], outputs = tiling.result[1], rows = tiling.per_block;
  for (std::int64_t first = 0; first < tiling.count; first += rows) {
#pragma omp parallel for
    for (std::int64_t row = 0; row < (rows | 1); ++row) {
      const std::int64_t tile = std::min(first + row, tiling.count - 1);
      transform_data(data + tiling.image_start(tiling.data, tile), tiling.in_data(tile), points + row * inputs,
                     operands.points.layout.strides[0]);
    }
    multiply.run(frame);
#pragma omp parallel for
    for (std::int64_t tile = first; tile < std::min(first + rows, tiling.count); ++tile) {
      const std::int64_t image = tiling.image_start(tiling.result, tile);
      Finish finish = operands.finish;
      finish.bias = bias;
      finish.addend = addend != nullptr ? addend + image : nullptr;
      transform_results(products + (tile - first) * outputs, operands.products.layout.strides[0], finish,
                        tiling.in_result(tile), result + image);
    }
  }
}

Step multiplication(Assembler& assembler, const nn::Node& node, const Operands& operands, std::int64_t tiles) {
  if (auto own = avx512::multiply_points(assembler, node, operands.points, operands.products, tiles))
    return *std::move(own);
  const std::int64_t inputs = operands.data.layout.shape[1], outputs = operands.result.layout.shape[1];
  const Argument points = assembler.argument(DNNL_ARG_SRC, operands.points);
  const Argument products = assembler.argument(DNNL_ARG_DST, operands.products);
  const Shape shape{kPoints, inputs, outputs};
  const auto product = ask_matmul(points.descriptor, any_layout(shape, DataType::f32), {}, products.descriptor);
  const auto transform = [&](const Tensor& weights) {
    const Tensor spread = Tensor::allocate(DType::f32, shape);
    transform_weights({weights.elements<float>().data(), nullptr, outputs, inputs, 9}, outputs,
                      spread.elements<float>().data());
    return spread.bytes;
  };
  const Descriptor plain = describe(Layout::row_major(shape), DataType::f32);
  const auto packed = assembler.store().packed(assembler.graph(), node, plain, product.weights_desc(0), transform);
  return assembler.primitive_step(product, {points, products, {.role = DNNL_ARG_WEIGHTS, .packed = packed}});
}

}  // namespace

bool suits_winograd(const Assembler& assembler, const nn::Node& node) {
  const nn::Conv& conv = *node.as<nn::Conv>();
  const nn::Graph& graph = assembler.graph();
  const nn::Window& window = conv.window;
  const Shape& weights = graph.shape(node.inputs[1]);
  if (conv.exact || conv.transposed || conv.groups != 1 || !graph.values[node.inputs[1]].constant ||
      window.kernel != Shape{3, 3} || window.strides != Shape{1, 1} || window.dilations != Shape{1, 1} ||
      weights[0] % kLanes != 0 || weights[1] % kLanes != 0) {
    return false;
  }
  const Manner& manner = assembler.manner();
  if (assembler.narrows() && !avx512::has_narrow_points(weights[0], weights[1], manner.precision)) return false;
  if (manner.only_samples && weights[0] * weights[1] > 128 * 128) return false;
  // The weights grow fourfold, which many tiles must repay unless they stay in cache. The batch size has no say, so
  // that an item's result does not depend on its company.
  const Shape& result = graph.shape(node.output);
  const std::int64_t tiles = Tiling(graph.shape(node.inputs[0]), result, window).per_image;
  const bool tiles_are_mostly_full = 2 * result[2] * result[3] > tiles * kResults * kResults;
  return tiles_are_mostly_full && tiles >= (weights[0] * weights[1] <= 64 * 64 ? 4 : 16);
}

Placed lower_winograd(Assembler& assembler, const nn::Node& node) {
  const nn::Graph& graph = assembler.graph();
  const Tiling tiling(graph.shape(node.inputs[0]), graph.shape(node.output), node.as<nn::Conv>()->window);
  const auto planes = [&](std::int64_t channels) {
    // An odd number of rows, or the 36 planes would compete for the same few lines of the cache.
    return assembler.allocate({DType::f32, Layout::row_major({kPoints, tiling.per_block | 1, channels})});
  };
  Operands operands{.data = assembler.require(node.inputs[0], Layout::channels_last(tiling.data)),
                    .result = assembler.allocate({DType::f32, Layout::channels_last(tiling.result)}),
                    .points = planes(tiling.data[1]),
                    .products = planes(tiling.result[1])};
  const Finishing finishing = finishing_of(graph, node);
  if (finishing.bias) operands.bias = assembler.at(*finishing.bias);
  if (finishing.addend) operands.addend = assembler.require(*finishing.addend, operands.result.layout);
  operands.finish.activation = finishing.activation;
  const Step multiply = multiplication(assembler, node, operands, tiling.per_block);
  Step step{[=](const Frame& frame) { run_blocks(frame, tiling, operands, multiply); },
            "winograd+" + multiply.implementation, multiply.buffers};
  step.buffers.insert(step.buffers.end(),
                      {operands.data.buffer, operands.result.buffer, operands.addend.value_or(Placed{}).buffer});
  assembler.add(std::move(step));
  return lower_epilogue(assembler, node, operands.result, finishing.rest);
}

}  // namespace triroute::onednn
