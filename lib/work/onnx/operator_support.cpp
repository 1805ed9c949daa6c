#include "work/onnx/operator_support.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace triroute::nn {
namespace {

void add_once(std::vector<std::string>& words, const std::string& word) {
  if (std::find(words.begin(), words.end(), word) == words.end()) words.push_back(word);
}

}  // namespace

std::vector<OperatorSupport> operator_support(const Model& model, std::span<const Obstacle> obstacles,
                                              const Implementations& implementations) {
  std::map<std::string, std::vector<std::string>> reasons;
  std::map<std::string, std::vector<std::string>> names;
  for (const Obstacle& obstacle : obstacles) add_once(reasons[obstacle.operation], obstacle.reason);
  if (implementations) {
    for (const auto& [node, name] : *implementations) add_once(names[model.graph.nodes[node].type], name);
  }
  const std::string otherwise = implementations ? "needs no step" : "chosen once shapes are known";
  std::vector<OperatorSupport> entries;
  for (const std::string& type : operation_names(model)) {
    OperatorSupport& entry = entries.emplace_back(OperatorSupport{type, "", join(reasons[type], "; ")});
    if (entry.reason.empty()) entry.implementation = names[type].empty() ? otherwise : join(names[type]);
  }
  return entries;
}

}  // namespace triroute::nn
