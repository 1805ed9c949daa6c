// The ONNX operators that triroute knows, each written in terms of the graph's own operations.
#pragma once

#include <span>

#include "work/onnx/call.hpp"

namespace triroute::nn {

/// A node's outputs, in order. Most have one.
struct Terms : std::vector<Term> {
  using vector::vector;
  Terms(Term only) : vector{only} {}
};

struct Operator {
  std::string_view type;
  std::string_view attributes;  ///< all that it understands, separated by spaces
  Terms (*translate)(Call&);

  bool understands(std::string_view attribute) const;
};

struct OperatorFamily {
  std::string_view title;
  std::span<const Operator> operators;
};

std::span<const OperatorFamily> operator_families();
const Operator* find_operator(std::string_view type);

std::span<const Operator> arithmetic_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> shape_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> layer_operators();
std::span<const Operator> normalisation_operators();
std::span<const Operator> resize_operators();
std::span<const Operator> quantised_operators();

inline constexpr std::string_view kConvolutionAttributes = "auto_pad dilations group kernel_shape pads strides";
/// What a convolution node of any kind says, for data `x` and weights `weights`.
Conv read_convolution(const Call& call, Term x, Term weights);
/// The mean of each channel over all its positions.
Term spatial_mean(Term x);
Terms einstein_sum(Call& call);

/// For models in QDQ form: the same result from the bytes that both factors were dequantised from, if they were.
std::optional<Term> convolve_as_integers(const Call& call, Term x, Term weights);
std::optional<Term> multiply_as_integers(Term a, Term b, bool transposed);

}  // namespace triroute::nn
