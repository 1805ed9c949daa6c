// What a job keeps on one unit for all its lanes, batch sizes and shapes: compiled kernels and weights.
#pragma once

#include <map>
#include <mutex>

#include "backends/opencl/model/gemm.hpp"
#include "work/onnx/variants.hpp"

namespace triroute::opencl::model {

/// A plan whose kernels are compiled and whose constants are on the device.
struct LoadedPlan : nn::Executable {
  Plan plan;
  const Gemm* gemm = nullptr;
  std::vector<cl::Program> programs;                         ///< for each step that is a launch
  std::vector<std::shared_ptr<const cl::Buffer>> constants;  ///< for each buffer that is one, and is used
};

/// Safe to use from several threads.
class Resident {
 public:
  Resident(Unit unit, Library library);

  const Unit& unit() const { return unit_; }

  /// Gives a program for each step that is a launch. Throws DeviceFailure.
  std::vector<cl::Program> compile(const Plan& plan);
  /// While the plan's graph lasts.
  std::unique_ptr<LoadedPlan> load(Plan plan);

 private:
  const cl::Program& program_for(const Launch& launch);
  std::shared_ptr<const cl::Buffer> upload(const Buffer& buffer);

  Unit unit_;
  std::string options_;
  std::mutex mutex_;
  cl::CommandQueue queue_ = unit_.new_queue();
  std::map<std::string, cl::Program> programs_;  ///< by their definitions
  Library library_;
  std::unique_ptr<Gemm> gemm_;  ///< from when a plan first needs it
  /// By a hash of their making, since folding makes equal weights afresh for each shape.
  std::map<std::uint64_t, std::weak_ptr<const cl::Buffer>> constants_;
};

}  // namespace triroute::opencl::model
