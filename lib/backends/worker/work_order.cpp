#include "backends/worker/work_order.hpp"

#include "manifest/work_reader.hpp"

namespace triroute::worker {

WorkOrder order_for(const Work& work) {
  WorkOrder order{work.job, work.definition, work.typical_input, work.items, work.demand, work.precision};
  if (const auto* matmul = std::get_if<MatmulWork>(&work.action)) order.matmul = *matmul;
  if (const auto* infer = std::get_if<InferWork>(&work.action)) {
    order.model_path = infer->model_path;
    order.model_sha256 = infer->sha256;
    order.model_outputs = infer->outputs;
  }
  return order;
}

Work work_from(const WorkOrder& order) {
  // A model that is only being probed has no definition.
  Work work = order.model_path.empty() ? read_work(order.definition) : Work{.definition = order.definition};
  work.job = order.job;
  work.typical_input = order.typical_input;
  work.items = order.items;
  work.demand = order.demand;
  work.precision = order.precision;
  if (work.kind() == Kind::matmul) work.action = order.matmul;
  if (!order.model_path.empty())
    work.action =
        InferWork{.model_path = order.model_path, .outputs = order.model_outputs, .sha256 = order.model_sha256};
  return work;
}

}  // namespace triroute::worker
