// One OpenCL device in use: its context and its programs.
#pragma once

#include <functional>
#include <string>

#include "backends/opencl/api.hpp"
#include "backends/opencl/program_cache.hpp"

namespace triroute::opencl {

struct BuildFailure : Error {
  BuildFailure(const std::string& summary, std::string text) : Error("{}:\n{}", summary, text), log(std::move(text)) {}
  std::string log;  ///< the compiler's
};

struct SignedProgram {
  cl::Program program;
  Signatures signatures;
};

/// Copies share the context. Safe to use from several threads.
class Unit {
 public:
  explicit Unit(const cl::Device& device, ProgramCache cache = ProgramCache::of_user());

  const std::string& name() const { return name_; }
  const cl::Device& device() const { return device_; }
  const cl::Context& context() const { return context_; }

  /// In order, and keeps timestamps.
  cl::CommandQueue new_queue() const { return {context_, device_, CL_QUEUE_PROFILING_ENABLE}; }

  /// As OpenCL C 1.2, unless `options` names another; from the cache on disk where it can. Throws BuildFailure.
  /// `source` holds the text of all that it includes, which is how the cache follows those files.
  cl::Program build(const std::string& source, const std::string& options) const;
  SignedProgram build_with_signatures(const std::string& source, const std::string& options) const;

  /// What `ask` gets from a program that is only a question to the compiler. A later run needs neither to build nor
  /// ask.
  std::string answer_of(const std::string& source, const std::string& options,
                        const std::function<std::string(const cl::Program&)>& ask) const;

  /// A work-group size that suits any GPU, within what this device allows `kernel`.
  std::size_t group_size(const cl::Kernel& kernel) const;

  std::size_t largest_buffer() const { return largest_buffer_; }
  std::size_t memory() const { return memory_; }
  bool is_pocl() const { return is_pocl_; }
  /// Its memory is then the host's.
  bool is_cpu() const { return is_cpu_; }

 private:
  std::optional<std::string> cache_key(std::string_view purpose, const std::string& source,
                                       const std::string& options) const;
  SignedProgram build_cached(const std::string& source, const std::string& options, bool wants_signatures) const;
  bool binary_is_due(const CachedProgram& entry) const;
  cl::Program compile(const std::string& source, const std::string& options) const;

  cl::Device device_;
  cl::Context context_;
  std::string name_;
  std::size_t largest_buffer_;
  std::size_t memory_;
  bool is_pocl_;
  bool is_cpu_;
  ProgramCache cache_;
};

}  // namespace triroute::opencl
