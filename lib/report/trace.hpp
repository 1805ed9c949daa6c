#pragma once

#include <span>
#include <string>

#include "core/text_sink.hpp"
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
void write_trace(const TraceInputs& inputs, const TextSink& sink);

/// The same for the jobs of a merge, on tracks after those of its `shards`, and from the time `origin` on.
std::string merge_trace_json(const TraceInputs& inputs, int shards, double origin);

}  // namespace triroute
