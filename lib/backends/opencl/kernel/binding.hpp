// One of a launch's arguments against the parameter that takes it.
#pragma once

#include "backends/opencl/kernel/user_program.hpp"
#include "work/kernel_walk.hpp"

namespace triroute::opencl {

/// "__global const float* a".
std::string declaration_of(const Parameter& parameter);

/// Its Errors start with the argument's place.
class Binding {
 public:
  /// Throws Error where the parameter cannot take such an argument.
  Binding(const kernel::Argument& argument, const Parameter& parameter, ValueType type, std::string kernel);

  /// Throws Error where the array that the argument names at this step has the wrong elements.
  void check_array(const kernel::Walk& walk) const;
  /// Gives `kernel` this step's value or local memory, and returns the bytes of the latter. Throws Error.
  std::size_t settle(const kernel::Walk& walk, cl::Kernel& kernel, cl_uint index);

  bool is_array() const;
  bool may_write(int array) const;

 private:
  std::string misfit() const;
  std::string complaint(const std::string& cause) const;

  const kernel::Argument& argument_;
  const Parameter& parameter_;
  ValueType type_;
  std::string kernel_;
  std::vector<std::byte> value_;
};

}  // namespace triroute::opencl
