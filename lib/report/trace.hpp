#pragma once

#include <span>
#include <string>

#include "report/report.hpp"

namespace triroute {

struct TraceInputs {
  const RunReport& report;
  const exec::RunRecord& record;
  const exec::Layout& layout;
  std::span<const RouteName> candidates;
  std::span<const DevicePower> power;
  std::span<const Cost> costs;
  double start = 0;  ///< when the first task could begin
};

/// Chrome trace-event JSON: a process for each device, and a thread for each of its slots and copy queues.
std::string trace_json(const TraceInputs& inputs);

}  // namespace triroute
