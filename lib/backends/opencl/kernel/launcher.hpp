// One `kernel` step on one unit: its checks, which are the same in rehearsal as in earnest, and its launch.
#pragma once

#include <array>

#include "backends/opencl/kernel/binding.hpp"

namespace triroute::opencl {

/// For one thread at a time. Its Errors start with the place of the key at fault.
class Launcher {
 public:
  /// Throws Error where the program has no such kernel, or the arguments do not fit its signature.
  Launcher(const UserProgram& program, const kernel::Launch& launch);

  /// Works out the sizes and arguments at this step. Throws Error where the device cannot take them.
  void settle(const kernel::Walk& walk);
  /// Launches what was settled, unless it `is_empty`. `event` may be null.
  void enqueue(const kernel::Walk& walk, std::span<const cl::Buffer> storages, const cl::CommandQueue& queue,
               cl_event* event);
  bool is_empty() const { return global_[0] == 0 || global_[1] == 0 || global_[2] == 0; }

  bool may_write(int array) const;

 private:
  using Sizes = std::array<std::size_t, 3>;

  void settle_sizes(const kernel::Walk& walk);
  void check_group(const kernel::Walk& walk) const;
  void check_constant(const kernel::Walk& walk, std::size_t argument) const;
  std::string shown(const Sizes& sizes) const;

  const kernel::Launch& launch_;
  const std::vector<Parameter>& parameters_;
  std::vector<Binding> bindings_;
  cl::Kernel kernel_;

  Sizes required_{};  ///< by the kernel's reqd_work_group_size; zeros where it has none
  std::vector<std::size_t> longest_sides_;
  std::size_t largest_group_;
  std::size_t own_local_memory_;
  std::size_t local_memory_;
  std::size_t constant_memory_;

  std::int64_t settled_item_ = -1;
  Sizes global_{};
  Sizes local_{};  ///< zeros leave it to the driver
  Sizes offset_{};
};

}  // namespace triroute::opencl
