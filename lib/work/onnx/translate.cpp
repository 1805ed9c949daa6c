#include "work/onnx/translate.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/text.hpp"
#include "work/onnx/evaluate.hpp"
#include "work/onnx/operators/operators.hpp"
#include "work/onnx/signature.hpp"

namespace triroute::nn {
namespace {

/// A later one may give a known operator another meaning.
constexpr std::int64_t kNewestOpset = 29;

using Names = std::unordered_set<std::string>;

bool is_needed(const OnnxNode& node, const Names& needed) {
  return std::any_of(node.outputs.begin(), node.outputs.end(), [&](const auto& name) { return needed.contains(name); });
}

/// Adds the names that those already in `needed` are made from.
void add_sources(const OnnxGraph& graph, Names& needed) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!is_needed(*node, needed)) continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    needed.erase("");
    for (const auto& [name, attribute] : node->attributes) {
      if (const auto* branch = std::get_if<std::shared_ptr<const OnnxGraph>>(&attribute)) {
        needed.insert((*branch)->outputs.begin(), (*branch)->outputs.end());
        add_sources(**branch, needed);
      }
    }
  }
}

const Operator& checked_operator(const OnnxNode& node, std::int64_t opset) {
  const Operator* entry = find_operator(node.type);
  if (entry == nullptr) throw Refusal("this operator is not supported");
  if (opset > kNewestOpset) throw Refusal("opset {} is too new; export the model for opset 21", opset);
  for (const auto& [name, value] : node.attributes) {
    if (!entry->understands(name)) throw Refusal("the attribute \"{}\" is not supported", name);
  }
  return *entry;
}

/// One pass over the model. A node that cannot be done leaves its outputs unknown, and the pass goes on.
class Translator {
 public:
  /// The inputs marked in `fixed` become constants. Those that shapes turn out to depend on are marked too.
  Translator(const InferWork& work, std::span<const Tensor> inputs, std::vector<bool>& fixed)
      : model_(*work.model), wanted_(work.outputs.empty() ? model_.graph.outputs : work.outputs), fixed_(fixed) {
    for (const ModelInput& input : model_.inputs) scope_[input.name] = std::nullopt;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].shape.size() > kMostAxes) throw Invalid("an input has more than {} axes", kMostAxes);
      const bool has_elements = inputs[i].bytes.size() == inputs[i].type().byte_size();
      const bool is_constant = has_elements && (fixed[i] || inputs[i].bytes.empty());
      graph_.inputs.push_back(is_constant ? graph_.add(inputs[i]) : graph_.add(inputs[i].type()));
      scope_[model_.inputs[i].name] = Term{&graph_, graph_.inputs.back()};
    }
    needed_.insert(wanted_.begin(), wanted_.end());
    add_sources(model_.graph, needed_);
  }

  Translation run() {
    add_graph(model_.graph);
    for (const std::string& name : wanted_) {
      if (const auto output = look_up(name)) graph_.outputs.push_back(output->id);
    }
    if (graph_.outputs.size() < wanted_.size() || !obstacles_.empty()) return {.obstacles = obstacles_};
    graph_.prune();
    return {std::move(graph_)};
  }

 private:
  std::optional<Term> look_up(const std::string& name) const {
    const auto found = scope_.find(name);
    if (found == scope_.end()) throw Invalid("the model uses the tensor \"{}\" before anything makes it", name);
    return found->second;
  }

  void add_graph(const OnnxGraph& graph) {
    for (const auto& [name, tensor] : graph.weights) scope_[name] = Term{&graph_, graph_.add(tensor)};
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      if (&graph == &model_.graph) origin_ = static_cast<int>(index);
      if (is_needed(graph.nodes[index], needed_)) add_node(graph.nodes[index]);
    }
  }

  void add_node(const OnnxNode& node) {
    const std::size_t first_new = graph_.nodes.size();
    Terms results;
    try {
      results = translate_node(node);
    } catch (const Refusal& refusal) {
      obstacles_.push_back({origin_, node.type, refusal.what()});
    } catch (const NotConstant& wanted) {
      if (!fix_inputs_behind(wanted.value)) {
        obstacles_.push_back(
            {origin_, node.type, "a shape or a branch depends on what the model computes from its data"});
      }
    } catch (const Failure& failure) {
      throw Invalid("the model's {} node \"{}\": {}", node.type, node.name, failure.what());
    }
    for (std::size_t i = first_new; i < graph_.nodes.size(); ++i) graph_.nodes[i].origins = {origin_};
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      scope_[node.outputs[i]] = i < results.size() ? std::optional(results[i]) : std::nullopt;
    }
  }

  /// Nothing, where an input is unknown.
  Terms translate_node(const OnnxNode& node) {
    const Operator& entry = checked_operator(node, model_.opset);
    if (!model_.obstacles.empty()) return {};
    std::vector<std::optional<Term>> inputs;
    for (const std::string& name : node.inputs) {
      inputs.push_back(name.empty() ? std::nullopt : look_up(name));
      if (!name.empty() && !inputs.back()) return {};
      if (inputs.back() && inputs.back()->rank() > kMostAxes) throw Refusal("an input has too many axes");
    }
    Call call(node, model_.opset, graph_, std::move(inputs));
    if (entry.translate == nullptr) return take_branch(call);
    Terms results = entry.translate(call);
    call.require_all_read();
    for (std::size_t i = results.size(); i < node.outputs.size(); ++i) {
      if (needed_.contains(node.outputs[i])) throw Refusal("its output {} is not supported", i);
    }
    return results;
  }

  Terms take_branch(Call& call) {
    const OnnxGraph& branch = call.subgraph(call.one_integer("cond", 0) != 0 ? "then_branch" : "else_branch");
    if (branch.outputs.size() != call.output_count()) throw Invalid("its branch has another number of outputs");
    add_graph(branch);
    Terms results;
    for (const std::string& name : branch.outputs) {
      const auto result = look_up(name);
      if (!result) return {};
      results.push_back(*result);
    }
    return results;
  }

  /// Whether `value` would be constant if the inputs that it is made from were, which it then marks.
  bool fix_inputs_behind(ValueId value) {
    std::vector<bool> behind(graph_.values.size());
    behind[value] = true;
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (!behind[node->output]) continue;
      if (!can_evaluate(node->operation)) return false;
      for (const ValueId id : node->inputs) behind[id] = true;
    }
    bool any = false;
    for (std::size_t i = 0; i < graph_.inputs.size(); ++i) {
      if (behind[graph_.inputs[i]] && !graph_.values[graph_.inputs[i]].constant) any = fixed_[i] = true;
    }
    return any;
  }

  const Model& model_;
  const std::vector<std::string>& wanted_;
  std::vector<bool>& fixed_;
  Names needed_;
  std::unordered_map<std::string, std::optional<Term>> scope_;
  Graph graph_;
  std::vector<Obstacle> obstacles_;
  int origin_ = 0;
};

}  // namespace

Translation translate(const InferWork& work, std::optional<std::span<const Tensor>> item) {
  const std::vector<Tensor> inputs =
      item && work.model->obstacles.empty() ? fit_inputs(*work.model, *item) : std::vector<Tensor>{};
  std::vector<bool> fixed(inputs.size());
  while (true) {
    const std::vector<bool> before = fixed;
    Translation translation = Translator(work, inputs, fixed).run();
    if (fixed == before) return translation;
  }
}

Graph graph_for(const InferWork& work, std::span<const Tensor> item) {
  Translation translation = translate(work, item);
  require_supported(*work.model, translation);
  return std::move(translation.graph).value();
}

Translation translate_typical(const InferWork& work, const std::optional<std::vector<TensorType>>& typical) {
  for (const auto& types : {typical, declared_inputs(*work.model)}) {
    try {
      if (types) return translate(work, placeholders(*types));
    } catch (const Invalid&) {
      continue;  // each item that does not fit will say so itself
    }
  }
  return translate(work, std::nullopt);
}

std::vector<std::string> explain(const Model& model, std::span<const Obstacle> obstacles) {
  constexpr std::size_t kMostNamed = 5;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups;
  for (const Obstacle& obstacle : obstacles) {
    groups[{obstacle.operation, obstacle.reason}].push_back(model.graph.nodes[obstacle.node].name);
  }
  std::vector<std::string> lines = model.obstacles;
  for (const auto& [what, nodes] : groups) {
    const std::string named = join(std::span(nodes).first(std::min(nodes.size(), kMostNamed)));
    lines.push_back(fmt::format("{} ({}: {}{}): {}", what.first, counted(std::ssize(nodes), "node"), named,
                                nodes.size() > kMostNamed ? ", ..." : "", what.second));
  }
  return lines;
}

void require_supported(const Model& model, const Translation& translation) {
  const std::vector<std::string> lines = explain(model, translation.obstacles);
  if (!lines.empty()) throw Refusal("{}", join(lines, "; "));
}

}  // namespace triroute::nn
