#include <algorithm>
#include <cmath>
#include <numbers>

#include "work/onnx/passes.hpp"

namespace triroute::nn {
namespace {

using F = Function;

/// A value, or nothing once a step of a match has failed. Each step passes nothing on.
using Found = std::optional<ValueId>;

struct Replacement {
  Operation operation;
  ValueId operand;
};

class Matcher {
 public:
  explicit Matcher(const Graph& graph) : graph_(graph), producers_(graph.producers()) {}

  std::optional<Replacement> match(ValueId result) const {
    if (graph_.dtype(result) != DType::f32) return std::nullopt;
    if (const Node* product = map_node(result, F::mul)) {
      if (auto found = gated(product->inputs[0], product->inputs[1])) return found;
      if (auto found = gated(product->inputs[1], product->inputs[0])) return found;
    }
    // An integer product that the model at once turns back into f32.
    const Found integers = operand(result, F::cast);
    if (const Found sums = operand(integers, F::quantize); sums && graph_.dtype(*integers) == DType::i32) {
      return Replacement{Map{F::round}, *sums};
    }
    if (auto found = gelu(result)) return found;
    return layer_norm(result);
  }

  /// The file's nodes that lie between `operand` and `result`.
  void collect_origins(ValueId result, ValueId operand, std::vector<int>& origins) const {
    const Node* node = producer(result);
    if (result == operand || node == nullptr) return;
    origins.insert(origins.end(), node->origins.begin(), node->origins.end());
    for (const ValueId input : node->inputs) collect_origins(input, operand, origins);
  }

 private:
  const Node* producer(Found value) const {
    return value && producers_[*value] >= 0 ? &graph_.nodes[producers_[*value]] : nullptr;
  }

  const Node* map_node(Found value, Function function) const {
    const Node* node = producer(value);
    return node != nullptr && node->as<Map>() && node->as<Map>()->function == function ? node : nullptr;
  }

  Found operand(Found value, Function function, std::size_t index = 0) const {
    const Node* node = map_node(value, function);
    return node != nullptr ? Found(node->inputs[index]) : std::nullopt;
  }

  bool is_about(Found value, double number) const {
    const auto scalar = value ? graph_.scalar(*value) : std::nullopt;
    return scalar && std::abs(*scalar - number) <= 1e-6 * std::abs(number);
  }

  /// x, where `value` is x + number or x * number, the latter perhaps written as a division.
  Found without(Found value, Function function, double number) const {
    if (is_about(operand(value, function, 1), number)) return operand(value, function, 0);
    if (is_about(operand(value, function, 0), number)) return operand(value, function, 1);
    return function == F::mul && is_about(operand(value, F::div, 1), 1 / number) ? operand(value, F::div)
                                                                                 : std::nullopt;
  }

  std::optional<Replacement> gated(ValueId x, ValueId gate) const {
    if (operand(gate, F::sigmoid) == x) return Replacement{Map{F::swish}, x};
    const Node* clip = map_node(gate, F::clip);
    if (clip != nullptr && clip->as<Map>()->alpha == 0 && clip->as<Map>()->beta == 1 &&
        without(without(clip->inputs[0], F::add, 0.5), F::mul, 1.0 / 6) == x) {
      return Replacement{Map{F::hard_swish}, x};
    }
    return std::nullopt;
  }

  /// The product of x, 1/2 and 1 + erf(x / sqrt 2), in any order.
  std::optional<Replacement> gelu(ValueId result) const {
    for (const std::size_t side : {0, 1}) {
      const Found pair = operand(result, F::mul, side);
      if (!map_node(pair, F::mul)) continue;
      const std::array factors{operand(result, F::mul, 1 - side), operand(pair, F::mul, 0), operand(pair, F::mul, 1)};
      if (std::none_of(factors.begin(), factors.end(), [&](Found factor) { return is_about(factor, 0.5); })) continue;
      for (const Found factor : factors) {
        const Found x = without(operand(without(factor, F::add, 1), F::erf), F::mul, 1 / std::numbers::sqrt2);
        if (x && std::count(factors.begin(), factors.end(), x) == 1) return Replacement{Map{F::gelu}, *x};
      }
    }
    return std::nullopt;
  }

  Found averaged_over_last_axis(Found value) const {
    const Node* node = producer(value);
    const Reduce* reduce = node != nullptr ? node->as<Reduce>() : nullptr;
    if (reduce == nullptr || reduce->kind != Reduce::Kind::mean) return std::nullopt;
    return reduce->first + 1 == std::ssize(graph_.shape(*value)) ? Found(node->inputs[0]) : std::nullopt;
  }

  /// (x - mean x) / sqrt(mean (x - mean x)^2 + epsilon).
  std::optional<Replacement> layer_norm(ValueId result) const {
    const Found centred = operand(result, F::div, 0);
    const Found x = operand(centred, F::sub, 0);
    const Found guarded = operand(operand(result, F::div, 1), F::sqrt);
    const Found squares = averaged_over_last_axis(operand(guarded, F::add, 0));
    if (!x || !squares || averaged_over_last_axis(operand(centred, F::sub, 1)) != x) return std::nullopt;
    const auto epsilon = graph_.scalar(*operand(guarded, F::add, 1));
    if (!epsilon || operand(squares, F::mul, 0) != centred || operand(squares, F::mul, 1) != centred)
      return std::nullopt;
    return Replacement{LayerNorm{*epsilon}, *x};
  }

  const Graph& graph_;
  std::vector<int> producers_;
};

}  // namespace

void recognise_patterns(Graph& graph) {
  const Matcher matcher(graph);
  for (Node& node : graph.nodes) {
    const auto found = matcher.match(node.output);
    if (!found) continue;
    Node replacement{found->operation, {found->operand}, node.output};
    matcher.collect_origins(node.output, found->operand, replacement.origins);
    node = std::move(replacement);
  }
  graph.prune();
}

}  // namespace triroute::nn
