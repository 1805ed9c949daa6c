// What every device lowers: a model for inputs of one shape, in a few operations that the ONNX operators reduce to.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/tensor.hpp"

namespace triroute::nn {

using ValueId = int;
using Axes = std::vector<int>;

// clang-format off
enum class Function {
  // Of one operand. `cast` truncates; `quantize` rounds half to even and stays within its type's bounds.
  cast, quantize, abs, neg, sign, ceil, floor, round, sqrt, exp, log, erf, is_nan,
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
  relu, elu, clip, sigmoid, softplus, gelu, gelu_tanh, swish, hard_swish,
  // Of two. `mod` has the sign of the divisor, `fmod` of the dividend.
  add, sub, mul, div, min, max, pow, mod, fmod, prelu, equal, less, bit_and, bit_or, bit_xor, shift_left, shift_right,
  // Of a condition and two values.
  where,
};
// clang-format on

inline std::size_t arity(Function function) {
  return function < Function::add ? 1 : function < Function::where ? 2 : 3;
}

/// Element by element. Operands have the result's rank, and on each axis its extent or 1.
struct Map {
  Function function = Function::cast;
  float alpha = 0;  ///< the slope below zero of `relu` and `elu`; the lower bound of `clip` and `quantize`
  float beta = 0;   ///< their upper bound
};

struct Reshape {};
struct Transpose {
  Axes order;  ///< for each axis of the result, the operand's
};
struct Slice {
  int axis = 0;
  std::int64_t start = 0;
  std::int64_t step = 1;
};
/// Repeats axes of extent 1.
struct Expand {};
struct Concat {
  int axis = 0;
};
/// Surrounds the first operand with the second, a scalar.
struct Pad {
  Shape before;
};

/// These three take data and i64 indices, which may count from the end; `Scatter` takes updates too.
struct Gather {
  int axis = 0;
};
struct GatherElements {
  int axis = 0;
};
struct Scatter {
  int axis = 0;
  std::optional<Function> combine;  ///< add, mul, min or max; nothing: replace
};

/// Leaves an extent of 1 on the axes from `first` to `last`.
struct Reduce {
  enum class Kind { sum, mean, product, min, max, arg_min, arg_max };
  Kind kind = Kind::sum;
  int first = 0;
  int last = 0;
};
struct RunningSum {
  int axis = 0;
};
/// The indices that put an axis in order, keeping equal elements as they are.
struct Sort {
  int axis = 0;
  bool descending = false;
};

/// One entry for each spatial axis; those follow the batch and channel axes.
struct Window {
  Shape kernel, strides, dilations, pad_before, pad_after;

  std::int64_t reach(std::size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
};

/// `Conv` and `MatMul` yield f32, from f32 operands or from u8 data and constant i8 weights. Weights are as in ONNX.
struct Conv {
  Window window;
  std::int64_t groups = 1;
  bool transposed = false;
  bool exact = false;  ///< only direct sums will do, as where the operands are whole numbers and the sums must be
};
/// The second operand is one matrix, or has the rank of the first; leading axes broadcast.
struct MatMul {
  bool transposed_weights = false;
};
struct Pool {
  enum class Kind { max, mean, mean_with_padding };
  Kind kind = Kind::max;
  Window window;
};
struct Softmax {
  int axis = 0;
  bool logarithm = false;
};
/// To mean 0 and variance 1 along the last axis.
struct LayerNorm {
  float epsilon = 0;
};

using Operation = std::variant<Map, Reshape, Transpose, Slice, Expand, Concat, Pad, Gather, GatherElements, Scatter,
                               Reduce, RunningSum, Sort, Conv, MatMul, Pool, Softmax, LayerNorm>;

/// A map that is applied to a node's f32 result before that is stored.
struct Fused {
  Map map;
  /// The second one. After a library's product, it is a scalar, one value a channel, or of the result's shape.
  std::optional<ValueId> operand;
};

struct Node {
  Operation operation;
  std::vector<ValueId> inputs;
  ValueId output = 0;
  std::vector<Fused> epilogue;
  std::vector<int> origins;  ///< the nodes of the model's file that this one does the work of

  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&operation);
  }
  /// The inputs, then the epilogue's operands.
  std::vector<ValueId> reads() const;
};

/// The integers that a value was dequantised from, which a product can multiply in its place.
struct Quantised {
  ValueId integers = 0;
  ValueId scale = 0;
  std::optional<ValueId> zero_point;
  std::optional<int> axis;  ///< along which the scale varies, if it does
};

struct Value {
  TensorType type;
  std::optional<Tensor> constant;
  std::optional<Quantised> quantised;
};

struct Graph {
  std::deque<Value> values;  ///< a deque, so that references outlive additions
  std::vector<Node> nodes;   ///< each after those that it reads from
  /// As the model orders them. An input is constant where shapes depend on it: the graph then holds for that value
  /// only.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  const Shape& shape(ValueId id) const { return values[id].type.shape; }
  DType dtype(ValueId id) const { return values[id].type.dtype; }
  ValueId add(TensorType type);
  ValueId add(const Tensor& constant);
  /// The number in a constant of one f32 element.
  std::optional<float> scalar(ValueId id) const;
  /// Whether `operand` varies along no axis but the channels of `node`'s result.
  bool is_per_channel(ValueId operand, const Node& node) const;
  /// For each value, the index of the node that makes it, or -1.
  std::vector<int> producers() const;
  /// For each value, how many times a node or the graph's caller reads it.
  std::vector<int> readers() const;
  /// Drops the nodes and constants that no output depends on.
  void prune();
};

/// The product of the extents from axis `first` up to, and not including, `end`.
std::int64_t extent_of(const Shape& shape, std::size_t first, std::size_t end);

}  // namespace triroute::nn
