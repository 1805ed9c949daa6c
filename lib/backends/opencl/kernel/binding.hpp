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

  /// Checks the argument as it is at this step, and gives a value or local memory to `kernel`. Returns the bytes of
  /// local memory that it takes. Throws Error.
  std::size_t settle(const kernel::Walk& walk, cl::Kernel& kernel, cl_uint index);
  /// Gives `kernel` the argument's buffer, if it has one.
  void attach(const kernel::Walk& walk, std::span<const cl::Buffer> storages, cl::Kernel& kernel, cl_uint index) const;

  bool is_array() const;
  bool may_write(int array) const;

 private:
  std::string misfit() const;
  std::string misfit(const kernel::Walk& walk) const;
  std::string complaint(const std::string& cause) const;

  const kernel::Argument& argument_;
  const Parameter& parameter_;
  ValueType type_;
  std::string kernel_;
  std::vector<std::byte> value_;
};

}  // namespace triroute::opencl
