// Convolutions, matrix products and pooling: by the library where they are large, else opencl/model_products.cl.
#include <algorithm>

#include "backends/opencl/model/lowering.hpp"
#include "core/range.hpp"
#include "core/text.hpp"

namespace triroute::opencl::model {
namespace {

using nn::Layout;

constexpr std::string_view kProductsFile = "model_products.cl";
/// With fewer results than this in each group, a tile would be nearly empty.
constexpr std::int64_t kRowsWorthTiling = 8;

struct Extents {
  std::int64_t matrices = 1, rows = 0, columns = 0, depth = 0;
};

/// The library takes one matrix at a time and cannot apply an epilogue. In f16 it would round its sums to f16 too.
bool suits_library(const Builder& builder, const Extents& extents, DType sums) {
  const Limits& limits = builder.limits();
  const bool has_type = sums == DType::f32 || (sums == DType::f64 && limits.has_f64);
  if (builder.narrows() || !has_type) return false;
  const auto [matrices, rows, columns, depth] = extents;
  if (limits.library == Library::onednn && (matrices > 1 || sums != DType::f32)) return false;
  const auto side = static_cast<double>(limits.library_side);
  const double work = static_cast<double>(rows * columns) * static_cast<double>(depth);
  if (std::min({rows, columns, 2 * depth}) < limits.library_side) return false;
  if (work < (matrices > 1 ? 1024 : 64) * side * side * side) return false;
  // It may copy all three matrices, padded to whole tiles, into one buffer.
  constexpr std::int64_t kTile = 256;
  const std::int64_t copied = (rows + columns + 2 * kTile) * (depth + kTile) + (rows + kTile) * (columns + kTile);
  return copied <= kMostElements && copied * size_of(sums) <= limits.largest_buffer;
}

/// Has `multiply` fill a result of the type `sums`, and then applies the node's epilogue in one pass.
Placed by_library(Builder& builder, const nn::Node& node, const Layout& layout, DType sums,
                  const std::function<void(const Placed&)>& multiply) {
  Placed product = builder.allocate(sums, layout);
  multiply(product);
  if (node.epilogue.empty()) return product;
  Placed result = builder.storage_of(node.output) == sums ? product : builder.allocate_result(node, layout);
  builder.add_maps(product, builder.epilogue_of(node), result, sums);
  return result;
}

/// With a stride of 1 along its rows or its columns, as the library needs.
Placed as_matrices(Builder& builder, const Placed& placed, DType dtype) {
  const std::size_t rank = placed.layout.shape.size();
  const auto [shape, strides, offset] = part_of(placed.layout, rank - 2, rank);
  bool suits = (strides[1] == 1 && strides[0] >= shape[1]) || (strides[0] == 1 && strides[1] >= shape[0]);
  if (builder.limits().library == Library::onednn) suits = placed.layout.is_dense() && placed.layout.offset == 0;
  return suits && placed.dtype == dtype ? placed
                                        : builder.copied(placed, dtype, Layout::row_major(placed.layout.shape));
}

/// The matrix of `placed` that is used at `index` in a `stack` of products.
Placed matrix_at(const Placed& placed, const Shape& stack, std::int64_t index) {
  const Layout& layout = placed.layout;
  const std::size_t leading = layout.shape.size() - 2;
  Layout matrix = part_of(layout, leading, leading + 2);
  matrix.offset = layout.offset;
  for (std::size_t axis = leading; axis-- > 0; index /= stack[axis])
    matrix.offset += index % stack[axis] % layout.shape[axis] * layout.strides[axis];
  return placed.with(matrix);
}

/// A factor of the tiled kernel: where each matrix starts, where each of its rows or columns does, and the step along
/// those.
struct DeviceFactor {
  Placed placed;
  Layout matrices;
  Layout lines;
  std::int64_t step = 0;

  void add_to(KernelCall& call, std::string_view name, std::string_view along_depth) const {
    call.define(along_depth, step == 1).buffer(name, placed);
    call.walk({matrices.shape, matrices.strides, placed.layout.offset}).walk(lines).integer(step);
  }
};

/// `add_data` gives the second factor.
void add_tiled(Builder& builder, const nn::Node& node, const Placed& result, const Extents& extents, DType sums,
               const DeviceFactor& left, const std::function<void(KernelCall&)>& add_data) {
  const auto tiles = [&](std::int64_t side) {
    return extents.matrices * divide_up(extents.rows, 4 * side) * divide_up(extents.columns, 4 * side);
  };
  // Large tiles read each element half as often, but there have to be enough of them to fill a device.
  constexpr std::int64_t kEnoughTiles = 64;
  const bool large =
      builder.limits().group >= 256 && std::min(extents.rows, extents.columns) > 32 && tiles(16) >= kEnoughTiles;
  const std::int64_t side = large ? 16 : 8;
  // Unsigned sums wrap round, as the processor's own do.
  KernelCall call({"tiled", kProductsFile}, sums == DType::i32 ? DType::u32 : sums, result, builder.epilogue_of(node));
  call.define("SIDE", side).integer(extents.rows).integer(extents.columns).integer(extents.depth);
  call.divisor(divide_up(extents.rows, 4 * side)).divisor(divide_up(extents.columns, 4 * side));
  left.add_to(call, "left", "LEFT_ALONG_DEPTH");
  add_data(call);
  builder.add(call, tiles(side) * side * side, side * side);
}

DType weights_type(const Builder& builder, const Placed& weights) {
  return builder.narrows() && weights.dtype == DType::f32 && builder.is_constant(weights) ? DType::f16 : weights.dtype;
}

/// A window that slides over a node's first operand. Its results lie as (channel, sample, position).
class Sliding {
 public:
  Sliding(const Builder& builder, const nn::Node& node, const nn::Window& window, bool transposed)
      : data_(builder.at(node.inputs[0])),
        window_(window),
        transposed_(transposed),
        shape_(builder.graph().shape(node.output)) {}

  std::int64_t positions() const { return element_count(shape_) / shape_[1]; }
  Layout result_layout() const { return Layout::dense(shape_, channels_first()); }

  void add_window(KernelCall& call) const {
    const auto word = [](std::int64_t number) { return static_cast<std::int32_t>(number); };
    const Layout& from = data_.layout;
    Words words{word(from.offset), word(from.strides[0]), word(from.strides[1])};
    std::vector<std::string> extents;
    for (std::size_t i = window_.kernel.size(); i-- > 0;) {
      std::ranges::copy(KernelCall::divisor_words(shape_[i + 2]), std::back_inserter(words));
      words.insert(words.end(), {word(window_.strides[i]), word(window_.dilations[i]), word(window_.pad_before[i]),
                                 word(from.shape[i + 2]), word(from.strides[i + 2])});
      extents.push_back(std::to_string(window_.kernel[i]));
    }
    call.define("SPATIAL", std::ssize(extents)).define("KERNEL_EXTENTS", join(extents));
    call.define("TAPS", element_count(window_.kernel)).define("TRANSPOSED", transposed_);
    call.buffer("data", data_).words(std::move(words));
  }

  /// For a kernel with a work item for each element of `result`.
  KernelCall call(std::string_view kernel, const Placed& result, std::span<const MapStep> steps) const {
    KernelCall call({kernel, kProductsFile}, DType::f32, result, steps);
    add_window(call.integer(element_count(result.layout.shape)));
    return call.divisor(positions());
  }

  /// The data as an f32 matrix with a column for each position.
  Placed unfolded(Builder& builder, std::int64_t depth) const {
    const Shape shape{depth, positions()};
    const auto all = [](const Shape& numbers, int value) {
      return std::ranges::count(numbers, value) == std::ssize(numbers);
    };
    if (all(window_.kernel, 1) && all(window_.strides, 1) && all(window_.pad_before, 0) && all(window_.pad_after, 0)) {
      if (const auto view = data_.layout.transposed(channels_first()).reshaped(shape))
        return as_matrices(builder, data_.with(*view), DType::f32);
    }
    Placed matrix = builder.allocate(DType::f32, Layout::row_major(shape));
    builder.add(call("unfold", matrix, {}), element_count(shape));
    return matrix;
  }

 private:
  nn::Axes channels_first() const {
    nn::Axes order = nn::all_axes(shape_.size());
    std::swap(order[0], order[1]);
    return order;
  }

  const Placed& data_;
  const nn::Window& window_;
  bool transposed_;
  const Shape& shape_;
};

/// As (group, result, depth), with neighbouring results side by side: every kernel reads that in sequence.
Placed convolution_weights(Builder& builder, const nn::Node& node, const Extents& extents, bool for_library) {
  const nn::Conv& conv = *node.as<nn::Conv>();
  const auto [groups, rows, columns, depth] = extents;
  const std::int64_t taps = element_count(conv.window.kernel);
  const Shape shape{groups, rows, depth / taps, taps};
  Placed weights = builder.weights_of(node);
  weights = builder.reshaped(weights, conv.transposed ? Shape{groups, depth / taps, rows, taps} : shape);
  if (conv.transposed) weights.layout = weights.layout.transposed({0, 2, 1, 3});
  weights = builder.arranged(weights, for_library ? DType::f32 : weights_type(builder, weights),
                             Layout::dense(shape, {0, 2, 3, 1}));
  return weights.with({{groups, rows, depth}, {rows * depth, 1, rows}, weights.layout.offset});
}

}  // namespace

Placed lower_convolution(Builder& builder, const nn::Node& node) {
  const nn::Conv& conv = *node.as<nn::Conv>();
  const Sliding sliding(builder, node, conv.window, conv.transposed);
  const Layout layout = sliding.result_layout();
  const std::int64_t channels_in_group = builder.graph().shape(node.inputs[0])[1] / conv.groups;
  const Extents extents{conv.groups, layout.shape[1] / conv.groups, sliding.positions(),
                        channels_in_group * element_count(conv.window.kernel)};
  const bool is_large = conv.groups == 1 && suits_library(builder, extents, DType::f32);
  const Placed weights = convolution_weights(builder, node, extents, is_large);
  if (is_large) {
    const Placed data = sliding.unfolded(builder, extents.depth);
    const Placed left = as_matrices(builder, matrix_at(weights, {1}, 0), DType::f32);
    return by_library(builder, node, layout, DType::f32, [&](const Placed& product) {
      builder.add({left, data, product.with(Layout::row_major({extents.rows, extents.columns}))});
    });
  }
  Placed result = builder.allocate_result(node, layout);
  if (extents.rows < kRowsWorthTiling) {
    KernelCall call = sliding.call("depthwise", result, builder.epilogue_of(node));
    call.buffer("left", weights).walk(line_starts(weights.layout, 2, 2, {0, 1})).integer(extents.rows);
    builder.add(call.divisor(extents.rows).integer(channels_in_group), element_count(layout.shape));
    return result;
  }
  const DeviceFactor left{weights, part_of(weights.layout, 0, 1), part_of(weights.layout, 1, 2), extents.rows};
  add_tiled(builder, node, result, extents, DType::f32, left,
            [&](KernelCall& call) { sliding.add_window(call.define("DATA_ALONG_DEPTH", 0)); });
  return result;
}

Placed lower_matmul(Builder& builder, const nn::Node& node) {
  const Shape& shape = builder.graph().shape(node.output);
  const std::size_t rank = shape.size();
  // Only f32 takes an epilogue. Products of a `matmul` job may also be f64 or i32.
  const DType sums = node.epilogue.empty() ? builder.graph().dtype(node.output) : DType::f32;
  Placed left = builder.at(node.inputs[0]);
  Placed right = builder.at(node.inputs[1]);
  if (node.as<nn::MatMul>()->transposed_weights) right.layout = right.layout.transposed({1, 0});
  const std::size_t right_leading = right.layout.shape.size() - 2;

  // Against one matrix, a stack of matrices is just one with more rows.
  const bool flat = nn::extent_of(right.layout.shape, 0, right_leading) == 1;
  const Shape stack(shape.data(), shape.data() + (flat ? 0 : rank - 2));
  const Extents extents{element_count(stack), nn::extent_of(shape, stack.size(), rank - 1), shape.back(),
                        left.layout.shape.back()};
  if (flat) right = matrix_at(right, Shape(right_leading, 1), 0);
  const bool is_large = suits_library(builder, extents, sums);
  if (builder.is_constant(right)) {
    right =
        builder.arranged(right, is_large ? sums : weights_type(builder, right), Layout::row_major(right.layout.shape));
  }

  if (is_large) {
    left = as_matrices(builder, flat ? builder.reshaped(left, {extents.rows, extents.depth}) : left, sums);
    right = as_matrices(builder, right, sums);
    return by_library(builder, node, Layout::row_major(shape), sums, [&](const Placed& product) {
      const Placed results = flat ? builder.reshaped(product, {extents.rows, extents.columns}) : product;
      for (std::int64_t i = 0; i < extents.matrices; ++i)
        builder.add({matrix_at(left, stack, i), matrix_at(right, stack, i), matrix_at(results, stack, i)});
    });
  }
  const auto matrices_of = [&](const Placed& placed) {
    return part_of(placed.layout, 0, stack.size()).expanded(stack);
  };
  const DeviceFactor rows{left, matrices_of(left), part_of(left.layout, stack.size(), rank - 1),
                          left.layout.strides.back()};
  const DeviceFactor columns{right, matrices_of(right), part_of(right.layout, stack.size() + 1, stack.size() + 2),
                             right.layout.strides[stack.size()]};
  Placed result = builder.allocate_result(node, Layout::row_major(shape));
  add_tiled(builder, node, result, extents, sums, rows,
            [&](KernelCall& call) { columns.add_to(call, "data", "DATA_ALONG_DEPTH"); });
  return result;
}

Placed lower_pool(Builder& builder, const nn::Node& node) {
  using enum nn::Pool::Kind;
  const auto& [kind, window] = *node.as<nn::Pool>();
  const Shape& data = builder.graph().shape(node.inputs[0]);
  const Shape none(window.kernel.size());
  if (window.kernel == Shape(data.begin() + 2, data.end()) && window.pad_before == none && window.pad_after == none) {
    const auto how = kind == max ? nn::Reduce::Kind::max : nn::Reduce::Kind::mean;
    return lower_reduction(builder, node, {how, 2, static_cast<int>(data.size()) - 1});
  }
  const Sliding sliding(builder, node, window, false);
  Placed result = builder.allocate_result(node, sliding.result_layout());
  KernelCall call = sliding.call("pool", result, builder.epilogue_of(node));
  call.define("GREATEST", kind == max).define("COUNTS_PADDING", kind == mean_with_padding);
  builder.add(call, element_count(result.layout.shape));
  return result;
}

}  // namespace triroute::opencl::model
