#include <algorithm>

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
  explicit Fuser(Graph& graph) : graph_(graph), producers_(graph.producers()), readers_(graph.values.size()) {
    for (const ValueId id : graph.outputs) ++readers_[id];
    for (const Node& node : graph.nodes) {
      for (const ValueId id : node.inputs) ++readers_[id];
    }
  }

  /// The host takes the map's place in the order, where the map's other operand is sure to be ready.
  void run() {
    for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
      const Node follower = graph_.nodes[index];
      for (std::size_t side = 0; follower.as<Map>() && side < follower.inputs.size(); ++side) {
        auto host = fused(follower, side);
        if (!host) continue;
        host->output = follower.output;
        host->origins.insert(host->origins.end(), follower.origins.begin(), follower.origins.end());
        graph_.nodes[index] = std::move(*host);
        break;
      }
    }
    graph_.prune();
  }

 private:
  Term term(ValueId id) const { return {&graph_, id}; }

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
    const bool is_product = host.as<Conv>() || host.as<MatMul>();
    const bool taken = is_product ? join_product(host, step) : host.as<LayerNorm>() && join_normalisation(host, step);
    return taken ? std::optional(std::move(host)) : std::nullopt;
  }

  bool is_channel_step(const Node& host, const Fused& step, Function function) const {
    return step.map.function == function && graph_.is_per_channel(*step.operand, host);
  }

  /// Spelt out for every channel, even where one number would do.
  Fused for_each_channel(const Node& host, const Fused& step) const {
    const Term result = term(host.output);
    Shape shape(result.rank(), 1);
    const int axis = result.axis(host.as<Conv>() ? 1 : -1);
    shape[axis] = result.extent(axis);
    return {step.map, expand(term(*step.operand), shape).id};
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
    const bool has_bias = !host.epilogue.empty() && is_channel_step(host, host.epilogue[0], F::add);
    if (host.epilogue.size() > (has_bias ? 1U : 0U)) return false;
    if (is_channel_step(host, step, F::mul)) {
      const Term weights = term(host.inputs[1]);
      if (!host.as<Conv>() || host.as<Conv>()->transposed || !weights.constant() || weights.dtype() != DType::f32 ||
          weights.constant()->bytes.size() > kLargestFolded) {
        return false;
      }
      host.inputs[1] = (weights * along(term(*step.operand), 0, weights.rank())).id;
    } else if (!is_channel_step(host, step, F::add)) {
      return false;
    } else if (!has_bias) {
      host.epilogue.push_back(for_each_channel(host, step));
    }
    if (has_bias) host.epilogue[0].operand = map(step.map, {term(*host.epilogue[0].operand), term(*step.operand)}).id;
    return true;
  }

  Graph& graph_;
  std::vector<int> producers_;
  std::vector<int> readers_;
};

}  // namespace

void fuse(Graph& graph) {
  recognise_patterns(graph);
  Fuser(graph).run();
}

}  // namespace triroute::nn
