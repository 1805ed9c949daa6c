#include <algorithm>

#include "work/onnx/evaluate.hpp"
#include "work/onnx/passes.hpp"
#include "work/onnx/term.hpp"

namespace triroute::nn {
namespace {

using F = Function;

bool is_one_of(Function function, std::initializer_list<Function> functions) {
  return std::find(functions.begin(), functions.end(), function) != functions.end();
}

class Fuser {
 public:
  Fuser(Graph& graph, Epilogues epilogues)
      : graph_(graph), epilogues_(epilogues), producers_(graph.producers()), readers_(graph.readers()) {}

  /// The host takes the map's place in the order, where the map's other operand is sure to be ready.
  void run() {
    // NOLINTNEXTLINE(modernize-loop-convert): `fused` reads the nodes that this loop rewrites
    for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
      const Node follower = graph_.nodes[index];
      if (!follower.as<Map>()) continue;
      auto host = fused(follower, 0);
      // A product makes the better host, since its result need then never be stored.
      if (follower.inputs.size() == 2 && (!host || host->as<Map>())) {
        if (auto other = fused(follower, 1); other && !(host && other->as<Map>())) host = std::move(other);
      }
      if (!host) continue;
      host->output = follower.output;
      host->origins.insert(host->origins.end(), follower.origins.begin(), follower.origins.end());
      graph_.nodes[index] = std::move(*host);
    }
    graph_.prune();
  }

 private:
  Term term(ValueId id) const { return {&graph_, id}; }

  ValueId folded(Operation operation, std::vector<ValueId> constants, const Shape& shape) const {
    const Node node{std::move(operation), std::move(constants), graph_.add(TensorType{DType::f32, shape})};
    if (!fold(graph_, node)) throw Refusal("a product has too many channels");
    return node.output;
  }

  /// The node that makes `follower`'s operand on `side`, with `follower` fused into it.
  std::optional<Node> fused(const Node& follower, std::size_t side) {
    const ValueId link = follower.inputs[side];
    if (producers_[link] < 0 || readers_[link] != 1 || follower.inputs.size() > 2 || graph_.dtype(link) != DType::f32 ||
        graph_.shape(link) != graph_.shape(follower.output)) {
      return std::nullopt;
    }
    Node host = graph_.nodes[producers_[link]];
    Fused step{*follower.as<Map>()};
    if (follower.inputs.size() == 2) step.operand = follower.inputs[1 - side];
    if (side == 1 && !is_one_of(step.map.function, {F::add, F::mul})) return std::nullopt;
    const bool taken = epilogues_ == Epilogues::generated     ? join_any(host, step)
                       : host.as<Conv>() || host.as<MatMul>() ? join_product(host, step)
                       : host.as<Map>()                       ? join_map(host, step)
                                                              : host.as<LayerNorm>() && join_normalisation(host, step);
    return taken ? std::optional(std::move(host)) : std::nullopt;
  }

  bool is_channel_step(const Node& host, const Fused& step, Function function) const {
    return step.map.function == function && term(*step.operand).constant() &&
           graph_.is_per_channel(*step.operand, host);
  }

  /// Spelt out for every channel, even where one number would do.
  Fused for_each_channel(const Node& host, const Fused& step) const {
    const Term result = term(host.output);
    Shape shape(result.rank(), 1);
    const int axis = result.axis(host.as<Conv>() ? 1 : -1);
    shape[axis] = result.extent(axis);
    return {step.map, folded(Expand{}, {*step.operand}, shape)};
  }

  bool join_any(Node& host, const Fused& step) const {
    constexpr std::size_t kMostReads = 6;  // a kernel's arguments have limited room
    const bool multiplies = host.as<Conv>() || host.as<MatMul>();
    if (multiplies && fold_into_weights_and_bias(host, step)) return true;
    const bool computes = multiplies || host.as<Map>() || host.as<Pool>() || host.as<Reduce>() || host.as<Softmax>() ||
                          host.as<LayerNorm>() || host.as<Gather>();
    if (!computes || host.reads().size() >= kMostReads) return false;
    host.epilogue.push_back(step);
    return true;
  }

  /// Only maps that cost less than moving their data: a back end may have better code for each of the others.
  static bool join_map(Node& host, const Fused& step) {
    const auto is_cheap = [](const Map& map) {
      return is_one_of(map.function, {F::cast, F::quantize, F::abs, F::neg, F::round, F::sqrt, F::relu, F::clip, F::add,
                                      F::sub, F::mul, F::div, F::min, F::max, F::prelu});
    };
    if (!is_cheap(*host.as<Map>()) || !is_cheap(step.map)) return false;
    host.epilogue.push_back(step);
    return true;
  }

  bool join_normalisation(Node& host, const Fused& step) const {
    if (host.epilogue.size() > 1 || !is_channel_step(host, step, host.epilogue.empty() ? F::mul : F::add)) return false;
    host.epilogue.push_back(for_each_channel(host, step));
    return true;
  }

  bool join_product(Node& host, const Fused& step) const {
    if (fold_into_weights_and_bias(host, step)) return true;
    const bool suits =
        step.operand ? is_one_of(step.map.function, {F::add, F::sub, F::mul, F::div}) &&
                           (graph_.is_per_channel(*step.operand, host) ||
                            graph_.shape(*step.operand) == graph_.shape(host.output))
                     : is_one_of(step.map.function, {F::relu, F::elu, F::clip, F::sigmoid, F::tanh, F::gelu,
                                                     F::gelu_tanh, F::swish, F::hard_swish, F::round, F::quantize});
    if (suits) host.epilogue.push_back(step);
    return suits;
  }

  bool fold_into_weights_and_bias(Node& host, const Fused& step) const {
    const bool has_bias = nn::has_bias(graph_, host);
    if (host.epilogue.size() > (has_bias ? 1U : 0U)) return false;
    if (is_channel_step(host, step, F::mul)) {
      const Term weights = term(host.inputs[1]);
      if (!host.as<Conv>() || host.as<Conv>()->transposed || !weights.constant() || weights.dtype() != DType::f32)
        return false;
      const Term factors = along(term(*for_each_channel(host, step).operand), 0, weights.rank());
      if (host.inputs.size() == 2) {
        host.inputs.push_back(factors.id);
      } else {
        host.inputs[2] = folded(step.map, {host.inputs[2], factors.id}, factors.shape());
      }
    } else if (!is_channel_step(host, step, F::add)) {
      return false;
    } else if (!has_bias) {
      host.epilogue.push_back(for_each_channel(host, step));
    }
    if (has_bias) {
      auto& bias = host.epilogue[0].operand;
      bias = folded(step.map, {*bias, *step.operand}, graph_.shape(*bias));
    }
    return true;
  }

  Graph& graph_;
  Epilogues epilogues_;
  std::vector<int> producers_;
  std::vector<int> readers_;
};

}  // namespace

bool has_bias(const Graph& graph, const Node& product) {
  const auto& steps = product.epilogue;
  return !steps.empty() && steps[0].map.function == F::add && graph.values[*steps[0].operand].constant &&
         graph.is_per_channel(*steps[0].operand, product);
}

Tensor weights_of(const Graph& graph, const Node& product) {
  const Tensor& stored = *graph.values[product.inputs[1]].constant;
  if (product.inputs.size() == 2) return stored;
  Tensor scaled = Tensor::allocate(stored.dtype, stored.shape);
  evaluate(Map{F::mul}, std::array{View::of(stored), View::of(*graph.values[product.inputs[2]].constant)},
           View::of(scaled));
  return scaled;
}

void fuse(Graph& graph, Epilogues epilogues) {
  fold_constants(graph);
  recognise_patterns(graph);
  Fuser(graph, epilogues).run();
  trim_unpooled_edges(graph);
}

}  // namespace triroute::nn
