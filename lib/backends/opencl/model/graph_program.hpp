// The worker's side of `infer` and `matmul` jobs.
#pragma once

#include <span>

#include "backends/opencl/model/plan.hpp"
#include "backends/opencl/unit.hpp"
#include "device/backend.hpp"

namespace triroute::opencl {

std::unique_ptr<Program> make_graph_program(std::span<const Unit> units, const model::Limits& limits, const Work& work,
                                            const ProgramOptions& options);

/// What only the worker can tell: whether the library for large products is there, and accepts the device.
std::vector<std::string> vet_graph_work(const Unit& unit, const model::Limits& limits);

}  // namespace triroute::opencl
