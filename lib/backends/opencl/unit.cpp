#include "backends/opencl/unit.hpp"

#include <algorithm>
#include <bit>

#include "backends/worker/fingerprint.hpp"
#include "core/keywords.hpp"

namespace triroute::opencl {
namespace {

/// Variables through which drivers take more options.
constexpr auto kCompilerSettings = keywords("POCL_EXTRA", "POCL_LLVM", "POCL_WORK_GROUP", "OCLGRIND_BUILD", "AMD_OCL_",
                                            "IGC_", "CLOVER_EXTRA", "RUSTICL_FEATURES", "CPATH=", "C_INCLUDE_PATH=");

bool belongs_to_pocl(const cl::Device& device) {
  return cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>() ==
         "Portable Computing Language";
}

std::string compiler_identity(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", platform.getInfo<CL_PLATFORM_NAME>(),
                     platform.getInfo<CL_PLATFORM_VERSION>(), device.getInfo<CL_DEVICE_VENDOR>(),
                     device.getInfo<CL_DEVICE_NAME>(), device.getInfo<CL_DEVICE_VERSION>(),
                     device.getInfo<CL_DRIVER_VERSION>(), worker::environment_fingerprint(kCompilerSettings));
}

Parameter parameter_of(const cl::Kernel& kernel, cl_uint index) {
  const cl_uint qualifier = kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(index);
  return {.name = kernel.getArgInfo<CL_KERNEL_ARG_NAME>(index),
          .type = kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(index),
          .space = qualifier == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? AddressSpace::global
                   : qualifier == CL_KERNEL_ARG_ADDRESS_CONSTANT ? AddressSpace::constant
                   : qualifier == CL_KERNEL_ARG_ADDRESS_LOCAL    ? AddressSpace::local
                                                                 : AddressSpace::by_value,
          .is_const = (kernel.getArgInfo<CL_KERNEL_ARG_TYPE_QUALIFIER>(index) & CL_KERNEL_ARG_TYPE_CONST) != 0};
}

Signatures signatures_of(cl::Program& program) {
  if (program.getInfo<CL_PROGRAM_NUM_KERNELS>() == 0) return {};
  std::vector<cl::Kernel> kernels;
  program.createKernels(&kernels);
  Signatures signatures;
  for (const cl::Kernel& kernel : kernels) {
    std::vector<Parameter>& parameters = signatures[kernel.getInfo<CL_KERNEL_FUNCTION_NAME>()];
    for (cl_uint i = 0; i < kernel.getInfo<CL_KERNEL_NUM_ARGS>(); ++i) parameters.push_back(parameter_of(kernel, i));
  }
  return signatures;
}

/// Empty where the driver gives none.
std::string binary_of(const cl::Program& program) {
  try {
    const std::vector<unsigned char> binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
    return {binary.begin(), binary.end()};
  } catch (const cl::Error&) {
    return {};
  }
}

std::optional<cl::Program> load(const Unit& unit, const std::string& binary, const std::string& options) {
  try {
    cl::Program program(unit.context(), {unit.device()}, cl::Program::Binaries{{binary.begin(), binary.end()}});
    program.build({unit.device()}, options.c_str());
    return program;
  } catch (const cl::Error&) {
    return std::nullopt;  // a driver may change without changing its version
  }
}

}  // namespace

// PoCL caches programs itself, and to hand out a binary it compiles every kernel a second time.
Unit::Unit(const cl::Device& device)
    : Unit(device, belongs_to_pocl(device) ? ProgramCache("") : ProgramCache::of_user()) {}

Unit::Unit(const cl::Device& device, ProgramCache cache)
    : device_(device),
      context_(device),
      name_(device.getInfo<CL_DEVICE_NAME>()),
      largest_buffer_(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
      memory_(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()),
      cache_(std::move(cache)) {}

cl::Program Unit::build(const std::string& source, const std::string& options) const {
  return build_cached(source, options, false).program;
}

SignedProgram Unit::build_with_signatures(const std::string& source, const std::string& options) const {
  return build_cached(source, "-cl-kernel-arg-info " + options, true);
}

SignedProgram Unit::build_cached(const std::string& source, std::string options, bool wants_signatures) const {
  options.insert(0, options.find("-cl-std=") == std::string::npos ? "-cl-std=CL1.2 " : " ");
  // The key does not follow a file that an option such as -include brings in.
  const bool cacheable =
      cache_.keeps() && options.find(" -i") == std::string::npos && options.find("--i") == std::string::npos;
  const std::string key =
      fmt::format("{}\n{:d}\n{} {}\n{}", compiler_identity(device_), wants_signatures, options.size(), options, source);
  if (auto cached = cacheable ? cache_.find(key) : std::nullopt) {
    if (auto program = load(*this, cached->binary, options)) return {*program, std::move(cached->signatures)};
  }
  SignedProgram built{compile(source, options)};
  if (wants_signatures) built.signatures = signatures_of(built.program);
  if (std::string binary = cacheable ? binary_of(built.program) : ""; !binary.empty())
    cache_.keep(key, {std::move(binary), built.signatures});
  return built;
}

cl::Program Unit::compile(const std::string& source, const std::string& options) const {
  cl::Program program(context_, source);
  try {
    program.build({device_}, options.c_str());
  } catch (const cl::Error& error) {
    throw BuildFailure(fmt::format("OpenCL on {}: {}", name_, describe(error)),
                       program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
  }
  return program;
}

bool Unit::is_pocl() const { return belongs_to_pocl(device_); }

std::size_t Unit::group_size(const cl::Kernel& kernel) const {
  return std::bit_floor(std::min<std::size_t>(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_), 256));
}

}  // namespace triroute::opencl
