// Kernel jobs on one processor's units.
#pragma once

#include <map>
#include <mutex>

#include "backends/opencl/unit.hpp"
#include "device/backend.hpp"

namespace triroute::opencl {

class UserProgram;

/// Keeps what it compiles, since every job is vetted before it is prepared. Safe to use from several threads.
class UserKernels {
 public:
  /// Compiles the source and rehearses the steps. Returns what stands in their way.
  std::vector<std::string> vet(std::span<const Unit> units, const Work& work);

  /// `work` outlives the program. Throws Error.
  std::unique_ptr<Program> prepare(std::span<const Unit> units, const Work& work, const ProgramOptions& options);

 private:
  std::shared_ptr<const UserProgram> compiled(const Unit& unit, const KernelRecipe& recipe);

  std::mutex mutex_;
  std::map<std::tuple<cl_context, std::string, std::string>, std::shared_ptr<const UserProgram>> programs_;
};

}  // namespace triroute::opencl
