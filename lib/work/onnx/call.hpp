// One ONNX node while it is being translated.
#pragma once

#include <initializer_list>

#include "work/onnx/model.hpp"
#include "work/onnx/term.hpp"

namespace triroute::nn {

/// Thrown where a shape depends on the elements of a value that is not constant.
struct NotConstant {
  ValueId value;
};

/// The elements of `x`, for an operator that needs them before the model runs. Throws NotConstant.
const Tensor& known(Term x);

class Call {
 public:
  Call(const OnnxNode& node, std::int64_t opset, Graph& graph, std::vector<std::optional<Term>> inputs)
      : node_(node), opset_(opset), graph_(graph), inputs_(std::move(inputs)), read_(inputs_.size()) {}

  /// The same attributes, for another operator to read.
  Call with_inputs(std::vector<std::optional<Term>> inputs) const { return {node_, opset_, graph_, std::move(inputs)}; }

  std::int64_t opset() const { return opset_; }
  Term literal(const Tensor& tensor) const { return {&graph_, graph_.add(tensor)}; }

  Term operator[](std::size_t index);
  std::optional<Term> optional(std::size_t index);
  std::vector<Term> all_inputs();
  /// Throws Refusal for an input that the translation took no notice of.
  void require_all_read() const;

  std::size_t output_count() const { return node_.outputs.size(); }
  bool wants_output(std::size_t index) const { return index < output_count() && !node_.outputs[index].empty(); }

  bool has(std::string_view attribute) const { return node_.attributes.contains(attribute); }
  /// An attribute without a default must be there.
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> otherwise = {}) const;
  bool flag(std::string_view name, bool otherwise = false) const { return integer(name, otherwise) != 0; }
  float real(std::string_view name, std::optional<float> otherwise = {}) const;
  Shape integers(std::string_view name, std::optional<Shape> otherwise = {}) const;
  std::vector<float> reals(std::string_view name) const;
  Tensor tensor(std::string_view name) const;
  std::string text(std::string_view name) const;
  const OnnxGraph& subgraph(std::string_view name) const;
  /// One of `known`, whose first is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> known) const;

  /// Integers that older opsets give as the attribute `name`, and newer ones as the input `index`.
  std::optional<Shape> list(std::string_view name, std::size_t index);
  Shape required_list(std::string_view name, std::size_t index);
  std::int64_t one_integer(std::string_view name, std::size_t index);
  /// As `list`, and counted from the front of `rank` axes.
  std::optional<Axes> axes(std::size_t index, int rank);

 private:
  template <typename T>
  T attribute(std::string_view name, std::optional<T> otherwise) const;

  const OnnxNode& node_;
  std::int64_t opset_;
  Graph& graph_;
  std::vector<std::optional<Term>> inputs_;
  std::vector<bool> read_;
};

}  // namespace triroute::nn
