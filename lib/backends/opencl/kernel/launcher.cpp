#include "backends/opencl/kernel/launcher.hpp"

#include <algorithm>

#include "backends/worker/pci.hpp"
#include "core/text.hpp"

namespace triroute::opencl {
namespace {

const std::vector<Parameter>& parameters_of(const UserProgram& program, const kernel::Launch& launch) {
  const auto signature = program.signatures().find(launch.kernel);
  if (signature == program.signatures().end()) {
    std::vector<std::string> names;
    for (const auto& entry : program.signatures()) names.push_back(entry.first);
    throw Error("{}.kernel: the source has no kernel \"{}\"; {}", launch.place, launch.kernel,
                names.empty() ? "it has no function marked __kernel" : suggest(launch.kernel, names));
  }
  const std::vector<Parameter>& parameters = signature->second;
  if (parameters.size() == launch.arguments.size()) return parameters;
  std::vector<std::string> declarations(parameters.size());
  std::ranges::transform(parameters, declarations.begin(), declaration_of);
  throw Error("{}.args: {} takes {}, but is given {}: `{}`", launch.place, launch.kernel,
              counted(parameters.size(), "argument"), launch.arguments.size(), join(declarations));
}

/// NVIDIA's drivers are reported to answer 256 for every kernel and yet launch larger groups, so there the launch
/// decides.
std::size_t largest_group(const cl::Kernel& kernel, const cl::Device& device) {
  return device.getInfo<CL_DEVICE_VENDOR_ID>() == worker::kNvidia
             ? device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()
             : kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device);
}

}  // namespace

Launcher::Launcher(const UserProgram& program, const kernel::Launch& launch)
    : launch_(launch), parameters_(parameters_of(program, launch)), kernel_(program.program(), launch.kernel.c_str()) {
  for (std::size_t i = 0; i < parameters_.size(); ++i)
    bindings_.emplace_back(launch.arguments[i], parameters_[i], program.type_of(parameters_[i]), launch.kernel);
  const cl::Device& device = program.unit().device();
  required_ = kernel_.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(device);
  longest_sides_ = device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  largest_group_ = largest_group(kernel_, device);
  own_local_memory_ = kernel_.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device);
  local_memory_ = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  constant_memory_ = device.getInfo<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>();
}

bool Launcher::may_write(int array) const {
  return std::ranges::any_of(bindings_, [&](const Binding& binding) { return binding.may_write(array); });
}

std::string Launcher::shown(const Sizes& sizes) const {
  std::string text = std::to_string(sizes[0]);
  for (std::size_t axis = 1; axis < launch_.global.size() || (axis < sizes.size() && sizes[axis] > 1); ++axis)
    text += fmt::format(" x {}", sizes[axis]);
  return text;
}

void Launcher::settle(const kernel::Walk& walk) {
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    if (bindings_[i].is_array()) bindings_[i].check_array(walk);
    if (parameters_[i].space == AddressSpace::constant) check_constant(walk, i);
  }
  if (settled_item_ == walk.index() && !launch_.follows_loop) return;
  settled_item_ = -1;
  settle_sizes(walk);
  double local_bytes = own_local_memory_;
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    if (!bindings_[i].is_array()) local_bytes += bindings_[i].settle(walk, kernel_, i);
  }
  if (local_bytes > local_memory_) {
    walk.fail(launch_.place, fmt::format("{} would take {:.0f} bytes of local memory, and the device has {}",
                                         launch_.kernel, local_bytes, local_memory_));
  }
  settled_item_ = walk.index();
}

void Launcher::check_constant(const kernel::Walk& walk, std::size_t argument) const {
  const std::optional<TensorType>& array = walk.types()[walk.storage_of(launch_.arguments[argument].array)];
  if (!array || array->byte_size() <= constant_memory_) return;
  walk.fail(
      launch_.arguments[argument].place,
      fmt::format("the array has {} bytes, and the device's __constant memory holds {}; take it as __global const",
                  array->byte_size(), constant_memory_));
}

void Launcher::settle_sizes(const kernel::Walk& walk) {
  global_ = {1, 1, 1};
  local_ = launch_.local.empty() ? required_ : global_;
  bool group_is_known = true;
  for (std::size_t axis = 0; axis < launch_.global.size(); ++axis) {
    // A size that follows the data or the loop may come to nothing, and then there is nothing to launch.
    const kernel::Formula& global = launch_.global[axis];
    global_[axis] = walk.whole(global, global.expression.is_constant() ? 1 : 0).value_or(0);
    if (!launch_.offset.empty()) offset_[axis] = walk.whole(launch_.offset[axis], 0).value_or(0);
  }
  const std::size_t least = is_empty() ? 0 : 1;
  for (std::size_t axis = 0; axis < launch_.local.size(); ++axis) {
    local_[axis] = walk.whole(launch_.local[axis], least).value_or(0);
    group_is_known = group_is_known && local_[axis] > 0;
  }
  if (group_is_known && local_[0] > 0) check_group(walk);
}

void Launcher::check_group(const kernel::Walk& walk) const {
  const auto refuse = [&](const std::string& cause) {
    walk.fail(launch_.place + (launch_.local.empty() ? "" : ".local"),
              fmt::format("the local size {} {}", shown(local_), cause));
  };
  if (required_[0] > 0 && local_ != required_)
    refuse(fmt::format("is not the {} that {} requires", shown(required_), launch_.kernel));
  if (const double items = static_cast<double>(local_[0]) * local_[1] * local_[2]; items > largest_group_) {
    refuse(fmt::format("makes groups of {:.0f} work items, and the device takes at most {} for {}", items,
                       largest_group_, launch_.kernel));
  }
  for (std::size_t axis = 0; axis < local_.size(); ++axis) {
    if (local_[axis] > longest_sides_[axis])
      refuse(fmt::format("is too long in dimension {}, where the device takes at most {}", axis, longest_sides_[axis]));
    if (global_[axis] % local_[axis] == 0) continue;
    refuse(fmt::format(
        R"x(does not divide the global size {}; use "round_up({}, {})" and let the extra work items return)x",
        shown(global_), global_[axis], local_[axis]));
  }
}

void Launcher::enqueue(const kernel::Walk& walk, std::span<const cl::Buffer> storages, const cl::CommandQueue& queue,
                       cl_event* event) {
  for (std::size_t i = 0; i < bindings_.size(); ++i) {
    if (bindings_[i].is_array()) kernel_.setArg(i, storages[walk.storage_of(launch_.arguments[i].array)]);
  }
  const cl_int status =
      clEnqueueNDRangeKernel(queue(), kernel_(), launch_.global.size(), offset_.data(), global_.data(),
                             local_[0] > 0 ? local_.data() : nullptr, 0, nullptr, event);
  if (status != CL_SUCCESS) throw cl::Error(status, "clEnqueueNDRangeKernel");
}

}  // namespace triroute::opencl
