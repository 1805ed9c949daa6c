#include "backends/opencl/unit.hpp"

#include <algorithm>
#include <bit>

#include "backends/opencl/inventory.hpp"
#include "backends/worker/fingerprint.hpp"
#include "core/keywords.hpp"

namespace triroute::opencl {
namespace {

/// Variables through which drivers take more options.
constexpr auto kCompilerSettings = keywords("POCL_EXTRA", "POCL_LLVM", "POCL_WORK_GROUP", "OCLGRIND_BUILD", "AMD_OCL_",
                                            "IGC_", "CLOVER_EXTRA", "RUSTICL_FEATURES", "CPATH=", "C_INCLUDE_PATH=");

std::string with_standard(const std::string& options) {
  return (options.find("-cl-std=") == std::string::npos ? "-cl-std=CL1.2 " : " ") + options;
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

Unit::Unit(const cl::Device& device, ProgramCache cache)
    : device_(device),
      context_(device),
      name_(device.getInfo<CL_DEVICE_NAME>()),
      largest_buffer_(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
      memory_(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()),
      is_pocl_(cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>() == kPoclPlatform),
      is_cpu_(opencl::is_cpu(device)),
      cache_(std::move(cache)) {}

cl::Program Unit::build(const std::string& source, const std::string& options) const {
  // PoCL's own cache serves triroute's programs, which have many kernels: see `binary_is_due`.
  return is_pocl_ ? compile(source, with_standard(options))
                  : build_cached(source, with_standard(options), false).program;
}

SignedProgram Unit::build_with_signatures(const std::string& source, const std::string& options) const {
  return build_cached(source, with_standard("-cl-kernel-arg-info " + options), true);
}

std::string Unit::answer_of(const std::string& source, const std::string& options,
                            const std::function<std::string(const cl::Program&)>& ask) const {
  const std::optional<std::string> key = cache_key("answer", source, with_standard(options));
  if (auto cached = key ? cache_.find(*key) : std::nullopt) return cached->answer;
  std::string answer = ask(compile(source, with_standard(options)));
  if (key) cache_.keep(*key, {.answer = answer});
  return answer;
}

/// Nothing where the program cannot be cached.
std::optional<std::string> Unit::cache_key(std::string_view purpose, const std::string& source,
                                           const std::string& options) const {
  // The key does not follow a file that an option such as -include brings in.
  if (!cache_.keeps() || options.find(" -i") != std::string::npos || options.find("--i") != std::string::npos)
    return std::nullopt;
  return fmt::format("{}\n{}\n{} {}\n{}", compiler_identity(device_), purpose, options.size(), options, source);
}

SignedProgram Unit::build_cached(const std::string& source, const std::string& options, bool wants_signatures) const {
  const std::optional<std::string> key = cache_key(wants_signatures ? "signed" : "plain", source, options);
  CachedProgram entry = (key ? cache_.find(*key) : std::nullopt).value_or(CachedProgram{});
  if (!entry.binary.empty()) {
    if (auto program = load(*this, entry.binary, options)) return {*program, std::move(entry.signatures)};
    entry = {};
  }
  SignedProgram built{compile(source, options)};
  if (wants_signatures) built.signatures = signatures_of(built.program);
  if (!key) return built;
  entry.signatures = built.signatures;
  ++entry.builds;
  if (is_pocl_) cache_.keep(*key, entry);  // first, so that a compiler that crashes in what follows does so only once
  if (binary_is_due(entry)) entry.binary = binary_of(built.program);
  if (!entry.binary.empty()) cache_.keep(*key, entry);
  return built;
}

/// Even to find a source in its own cache, PoCL spends longer preprocessing it than a short job takes. But to hand out
/// a binary it compiles every kernel a second time, which pays only for a program that keeps coming back.
bool Unit::binary_is_due(const CachedProgram& entry) const {
  return !is_pocl_ || entry.builds == entry.signatures.size() + 1;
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

std::size_t Unit::group_size(const cl::Kernel& kernel) const {
  return std::bit_floor(std::min<std::size_t>(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_), 256));
}

}  // namespace triroute::opencl
