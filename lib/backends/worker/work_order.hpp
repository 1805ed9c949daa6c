// A job's work on its way to a worker.
#pragma once

#include "backends/worker/wire.hpp"
#include "work/work.hpp"

namespace triroute::worker {

/// The work's definition, and what opening its job added to that.
struct WorkOrder {
  std::string job;
  std::string definition;
  std::optional<std::vector<TensorType>> typical_input;
  std::int64_t items = 1;
  std::optional<Demand> demand;
  Precision precision = Precision::f32;

  MatmulWork matmul;
  std::string model_path;
  std::string model_sha256;
  std::vector<std::string> model_outputs;
};

WorkOrder order_for(const Work& work);

/// A model is named, not yet loaded.
Work work_from(const WorkOrder& order);

inline auto fields(Wire, TensorType& v) { return std::tie(v.dtype, v.shape); }
inline auto fields(Wire, Demand& v) {
  return std::tie(v.results, v.operations, v.memory_bytes, v.resident_bytes, v.launches);
}
inline auto fields(Wire, WorkOrder& v) {
  return std::tie(v.job, v.definition, v.typical_input, v.items, v.demand, v.precision, v.matmul, v.model_path,
                  v.model_sha256, v.model_outputs);
}

}  // namespace triroute::worker
