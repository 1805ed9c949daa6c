// Models and matrix products are both graphs. This is what the main process and the worker both need of them.
#pragma once

#include "backends/opencl/model/plan.hpp"
#include "device/backend.hpp"

namespace triroute::opencl::model {

/// Those that all of the processor's units keep.
Limits limits_of(const Description& description);

/// The graph of one item of an `infer` or `matmul` job. Throws Failure where the item cannot be run.
nn::Graph graph_of(const Work& work, Precision precision, std::span<const Tensor> item);

/// Enough items to repay a launch, within the device's memory; 1 for a graph that mixes them.
std::int64_t best_batch(const nn::Graph& single, const Limits& limits, std::int64_t items);

/// Fuses `graph`, and lowers it.
Plan plan_of(nn::Graph& graph, const Work& work, Precision precision, const Limits& limits);

struct Preview {
  nn::Graph graph;
  std::int64_t batch = 1;
  Plan plan;  ///< its constants cannot be made
};

/// How the job's typical item would run, from its graph. The plan is for a batch, unless that is too much to ask.
Preview preview(nn::Graph single, const Work& work, Precision precision, const Limits& limits,
                std::span<const int> shared_inputs = {});

/// The same for the typical item, where that is known and has a graph.
std::optional<Preview> preview_typical(const Work& work, Precision precision, const Limits& limits,
                                       std::span<const int> shared_inputs = {});

bool uses_library(const Plan& plan);

}  // namespace triroute::opencl::model
