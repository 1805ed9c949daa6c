// Writing one launch: the definitions that opencl/model_common.cl lists, and the arguments in the signature's order.
#pragma once

#include <span>

#include "backends/opencl/model/plan.hpp"

namespace triroute::opencl::model {

/// A map of the value so far and of `operands`, which broadcast over the result.
struct MapStep {
  nn::Map map;
  std::vector<Placed> operands;
};

struct KernelName {
  std::string_view name;
  std::string_view file;
};

class KernelCall {
 public:
  /// Gives the arguments of RESULT_PARAMETERS. `number` is the type of the arithmetic.
  KernelCall(KernelName kernel, DType number, const Placed& result, std::span<const MapStep> steps = {});

  KernelCall& define(std::string_view name, std::string_view text);
  KernelCall& define(std::string_view name, std::int64_t number);

  KernelCall& buffer(std::string_view name, const Placed& placed);
  /// Through the positions of `layout`, its last axis fastest.
  KernelCall& walk(const nn::Layout& layout);
  KernelCall& words(Words words);
  KernelCall& integer(std::int64_t number) { return words({static_cast<std::int32_t>(number)}); }
  KernelCall& divisor(std::int64_t extent) { return words(divisor_words(extent)); }

  static Words divisor_words(std::int64_t extent);

  bool uses_f64() const { return uses_f64_; }
  bool may_fault() const { return may_fault_; }

  /// Throws Refusal where the arguments outgrow what every driver takes.
  Launch finish(std::size_t group, std::size_t groups) const;

 private:
  std::string store_statement(DType dtype) const;
  std::string map_statement(const MapStep& step, const nn::Layout& result, std::string& parameters);

  KernelName kernel_;
  DType number_;
  std::string definitions_;
  std::vector<std::variant<int, Words, nn::Layout>> arguments_;
  int operands_ = 0;
  bool uses_f64_;
  bool may_fault_ = false;
};

/// The OpenCL C function of opencl/model_maps.cl, or the built-in one.
std::string_view function_name(nn::Function function);

}  // namespace triroute::opencl::model
