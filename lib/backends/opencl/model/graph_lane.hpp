// Running loaded plans on one queue: inputs go up, every step runs with no wait between, and outputs come down.
#pragma once

#include "backends/opencl/conveyor.hpp"
#include "backends/opencl/model/resident.hpp"

namespace triroute::opencl::model {

class GraphLane : public Lane {
 public:
  GraphLane(const Unit& unit, nn::Variants& variants, const ProgramOptions& options);

  ChunkResult run(const Chunk& chunk) override;

 private:
  void launch(nn::Batch& batch);
  void reserve(const Plan& plan);
  void upload(const Plan& plan, const nn::Batch& batch);
  void enqueue(const LoadedPlan& loaded, std::size_t step);
  const cl::Buffer& buffer(const LoadedPlan& loaded, int index) const;
  void clear_fault();
  void throw_if_faulty(const Bytes& report);

  Conveyor conveyor_;
  nn::Variants& variants_;
  const ProgramOptions& options_;
  std::vector<GrowingBuffer> slots_;
  GrowingBuffer scratch_;
  GrowingBuffer fault_;
  std::map<cl_program, cl::Kernel> kernels_;  ///< its own, since their arguments are not safe to share
};

}  // namespace triroute::opencl::model
