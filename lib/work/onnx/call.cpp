#include "work/onnx/call.hpp"

#include <algorithm>
#include <ranges>

#include "work/onnx/elements.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::nn {

const Tensor& known(Term x) {
  constexpr std::size_t kLargestOnTheWay = 16 << 20;
  if (x.constant()) return *x.constant();
  // Large constants wait until they are wanted, so those that this one comes of may have yet to be made.
  Graph& graph = *x.graph;
  std::vector<bool> wanted(graph.values.size());
  wanted[x.id] = true;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    for (const ValueId id : node.inputs) wanted[id] = wanted[id] || wanted[node.output];
  }
  for (const Node& node : graph.nodes) {
    const Value& value = graph.values[node.output];
    if (wanted[node.output] && !value.constant && value.type.byte_size() <= kLargestOnTheWay) fold(graph, node);
  }
  if (!x.constant()) throw NotConstant{x.id};
  return *x.constant();
}

std::optional<Term> Call::optional(std::size_t index) {
  if (index >= inputs_.size()) return std::nullopt;
  read_[index] = true;
  return inputs_[index];
}

Term Call::operator[](std::size_t index) {
  if (const auto input = optional(index)) return *input;
  throw Invalid("its input {} is missing", index);
}

std::vector<Term> Call::all_inputs() {
  std::vector<Term> terms{(*this)[0]};
  while (terms.size() < inputs_.size()) terms.push_back((*this)[terms.size()]);
  return terms;
}

void Call::require_all_read() const {
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index] && !read_[index]) throw Refusal("its input {} is not supported", index);
  }
}

template <typename T>
T Call::attribute(std::string_view name, std::optional<T> otherwise) const {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) {
    if (!otherwise) throw Invalid("its attribute \"{}\" is missing", name);
    return *otherwise;
  }
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  throw Invalid("its attribute \"{}\" has the wrong type", name);
}

std::int64_t Call::integer(std::string_view name, std::optional<std::int64_t> otherwise) const {
  return attribute(name, otherwise);
}
float Call::real(std::string_view name, std::optional<float> otherwise) const { return attribute(name, otherwise); }
Shape Call::integers(std::string_view name, std::optional<Shape> otherwise) const {
  return attribute(name, std::move(otherwise));
}
std::vector<float> Call::reals(std::string_view name) const { return attribute<std::vector<float>>(name, {}); }
Tensor Call::tensor(std::string_view name) const { return attribute<Tensor>(name, {}); }
std::string Call::text(std::string_view name) const { return attribute<std::string>(name, {}); }
const OnnxGraph& Call::subgraph(std::string_view name) const {
  return *attribute<std::shared_ptr<const OnnxGraph>>(name, {});
}

std::string_view Call::choice(std::string_view name, std::initializer_list<std::string_view> known) const {
  if (!has(name)) return *known.begin();
  const std::string value = text(name);
  const auto* found = std::find(known.begin(), known.end(), value);
  if (found == known.end()) throw Refusal("the {} \"{}\" is not supported", name, value);
  return *found;
}

std::optional<Shape> Call::list(std::string_view name, std::size_t index) {
  if (has(name)) return integers(name);
  constexpr std::int64_t kLongestList = 1 << 16;
  const auto input = optional(index);
  if (input && input->size() > kLongestList) throw Refusal("its \"{}\" has over {} numbers", name, kLongestList);
  return input ? std::optional(numbers_of<std::int64_t>(known(*input))) : std::nullopt;
}

Shape Call::required_list(std::string_view name, std::size_t index) {
  if (auto numbers = list(name, index)) return *numbers;
  throw Invalid("its \"{}\" is missing", name);
}

std::int64_t Call::one_integer(std::string_view name, std::size_t index) {
  return has(name) ? integer(name) : numbers_of<std::int64_t>(known(reshape((*this)[index], {})))[0];
}

std::optional<Axes> Call::axes(std::size_t index, int rank) {
  const auto numbers = list("axes", index);
  if (!numbers) return std::nullopt;
  Axes result;
  for (const std::int64_t number : *numbers) {
    const int axis = checked_axis(number, rank);
    if (std::count(result.begin(), result.end(), axis) > 0) throw Invalid("it names axis {} twice", axis);
    result.push_back(axis);
  }
  return result;
}

}  // namespace triroute::nn
