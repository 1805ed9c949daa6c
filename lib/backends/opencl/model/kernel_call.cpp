#include "backends/opencl/model/kernel_call.hpp"

#include <algorithm>
#include <bit>
#include <cctype>

#include "backends/opencl/type_names.hpp"
#include "core/error.hpp"

namespace triroute::opencl::model {
namespace {

using nn::Function;
using nn::Layout;

/// OpenCL promises no more.
constexpr std::size_t kMostArgumentBytes = 1024;

// clang-format off
constexpr auto kFunctionNames = keywords(
    "", "quantize_of", "abs_of", "neg_of", "sign_of", "ceil", "floor", "rint", "sqrt", "exp", "log", "erf", "is_nan_of",
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    "relu_of", "elu_of", "clip_of", "sigmoid_of", "softplus_of", "gelu_of", "gelu_tanh_of", "swish_of", "hard_swish_of",
    "add_of", "sub_of", "mul_of", "div_of", "min_of", "max_of", "pow", "mod_of", "fmod_of", "prelu_of", "equal_of",
    "less_of", "bit_and_of", "bit_or_of", "bit_xor_of", "shift_left_of", "shift_right_of",
    "where_of");
// clang-format on
static_assert(kFunctionNames.size() == static_cast<std::size_t>(Function::where) + 1);

std::string in_capitals(std::string_view name) {
  std::string capitals(name);
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
  return capitals;
}

/// Half precision is only stored, which needs no extension.
std::string load_expression(std::string_view pointer, DType dtype) {
  return dtype == DType::f16 ? fmt::format("((Number)vload_half(offset, {}))", pointer)
                             : fmt::format("((Number){}[offset])", pointer);
}

std::string exact_literal(float number) { return fmt::format(", as_float({:#x}u)", std::bit_cast<unsigned>(number)); }

/// The same positions in as few axes as possible, innermost first.
Layout merged(const Layout& layout) {
  Layout fewest{.offset = layout.offset};
  for (std::size_t axis = layout.shape.size(); axis-- > 0;) {
    if (layout.shape[axis] <= 1) continue;
    if (!fewest.shape.empty() && layout.strides[axis] == fewest.strides.back() * fewest.shape.back()) {
      fewest.shape.back() *= layout.shape[axis];
    } else {
      fewest.shape.push_back(layout.shape[axis]);
      fewest.strides.push_back(layout.strides[axis]);
    }
  }
  return fewest;
}

Words walk_words(Layout walk, std::size_t rank) {
  walk.shape.insert(walk.shape.begin(), rank - walk.shape.size(), 1);
  walk.strides.insert(walk.strides.begin(), rank - walk.strides.size(), 0);
  Words words{static_cast<std::int32_t>(walk.offset)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    std::ranges::copy(KernelCall::divisor_words(walk.shape[axis]), std::back_inserter(words));
    words.push_back(static_cast<std::int32_t>(walk.strides[axis]));
  }
  return words;
}

}  // namespace

std::string_view function_name(Function function) { return kFunctionNames[static_cast<std::size_t>(function)]; }

KernelCall::KernelCall(KernelName kernel, DType number, const Placed& result, std::span<const MapStep> steps)
    : kernel_(kernel), number_(number), uses_f64_(number == DType::f64) {
  define(fmt::format("KERNEL_{}", kernel.name), 1).define("Number", opencl_name(number));
  define("FLOATING", is_floating(number)).define("DOUBLE", number == DType::f64);
  define("STORE(offset, value)", store_statement(result.dtype));
  buffer("result", result).walk(result.layout.transposed(result.layout.order()));
  arguments_.emplace_back(kFaultBuffer);
  std::string parameters = "global RESULT* result, Walk result_elements, global Fault* fault";
  std::string statements;
  for (const MapStep& step : steps) statements += map_statement(step, result.layout, parameters);
  define("RESULT_PARAMETERS", parameters);
  define("FINISH(index, value)", fmt::format("do {{ const uint at_ = index; Number x_ = value; {}"
                                             "STORE(locate(result_elements, at_), x_); }} while (0)",
                                             statements));
}

std::string KernelCall::store_statement(DType dtype) const {
  if (dtype == DType::f16)
    return fmt::format("vstore_half_rte(({})(value), offset, result)", number_ == DType::f64 ? "double" : "float");
  if (dtype == DType::boolean) return "(result[offset] = (value) != 0)";
  // Narrow integers wrap round; straight from floating point that would be undefined.
  return fmt::format("(result[offset] = (RESULT){}(value))", size_of(dtype) < 4 ? "(int)" : "");
}

std::string KernelCall::map_statement(const MapStep& step, const Layout& result, std::string& parameters) {
  const Function function = step.map.function;
  if (function == Function::cast) return "";
  std::string rest;
  for (const Placed& operand : step.operands) {
    const int number = operands_++;
    buffer(fmt::format("operand{}", number), operand);
    walk(operand.layout.expanded(result.shape).transposed(result.order()));
    parameters += fmt::format(", global const OPERAND{0}* operand{0}, Walk walk{0}", number);
    rest += fmt::format(", LOAD_OPERAND{0}(locate(walk{0}, at_))", number);
  }
  const bool has_bounds = function == Function::clip || function == Function::quantize;
  if (has_bounds || function == Function::relu || function == Function::elu) rest += exact_literal(step.map.alpha);
  if (has_bounds) rest += exact_literal(step.map.beta);
  if (function == Function::div || function == Function::mod || function == Function::fmod) {
    rest += ", fault";
    may_fault_ = may_fault_ || !is_floating(number_);
  }
  return fmt::format("x_ = {}(x_{}); ", function_name(function), rest);
}

KernelCall& KernelCall::define(std::string_view name, std::string_view text) {
  definitions_ += fmt::format("#define {} {}\n", name, text);
  return *this;
}

KernelCall& KernelCall::define(std::string_view name, std::int64_t number) {
  return define(name, std::to_string(number));
}

KernelCall& KernelCall::buffer(std::string_view name, const Placed& placed) {
  uses_f64_ = uses_f64_ || placed.dtype == DType::f64;
  may_fault_ = may_fault_ || name == "indices";
  arguments_.emplace_back(placed.buffer);
  define(in_capitals(name), opencl_name(placed.dtype));
  return define(fmt::format("LOAD_{}(offset)", in_capitals(name)), load_expression(name, placed.dtype));
}

KernelCall& KernelCall::walk(const Layout& layout) {
  arguments_.emplace_back(merged(layout));
  return *this;
}

KernelCall& KernelCall::words(Words words) {
  arguments_.emplace_back(std::move(words));
  return *this;
}

/// Granlund and Montgomery's division by an invariant integer.
Words KernelCall::divisor_words(std::int64_t extent) {
  const auto by = static_cast<std::uint64_t>(std::max<std::int64_t>(extent, 1));
  const auto shift = static_cast<unsigned>(std::bit_width(by - 1));
  const std::uint64_t magic = (((std::uint64_t{1} << shift) - by) << 32U) / by + 1;
  return {static_cast<std::int32_t>(by), static_cast<std::int32_t>(magic), static_cast<std::int32_t>(shift)};
}

Launch KernelCall::finish(std::size_t group, std::size_t groups) const {
  std::size_t rank = 2;  // the cost of one idle axis is less than that of compiling twice
  for (const auto& argument : arguments_) {
    if (const auto* layout = std::get_if<Layout>(&argument)) rank = std::max(rank, layout->shape.size());
  }
  Launch launch{.kernel = std::string(kernel_.name),
                .file = kernel_.file,
                .definitions = fmt::format("{}#define RANK {}\n#define GROUP {}\n", definitions_, rank, group),
                .group = group,
                .groups = groups};
  std::size_t bytes = 0;
  for (const auto& argument : arguments_) {
    if (const int* buffer = std::get_if<int>(&argument)) {
      launch.arguments.emplace_back(*buffer);
      bytes += 12;  // a pointer, and the gap before it
      continue;
    }
    const auto* layout = std::get_if<Layout>(&argument);
    Words words = layout != nullptr ? walk_words(*layout, rank) : std::get<Words>(argument);
    bytes += words.size() * sizeof(std::int32_t);
    launch.arguments.emplace_back(std::move(words));
  }
  if (bytes > kMostArgumentBytes) throw Refusal("its operands have too many axes ({}) for one OpenCL kernel", rank);
  return launch;
}

}  // namespace triroute::opencl::model
