// The tables that the terminal and summary.md share. One with nothing to show is empty.
#pragma once

#include "report/report.hpp"
#include "report/table.hpp"

namespace triroute {

/// Longer lists are for the JSON.
constexpr std::size_t kMostRows = 40;

Table routes_table(const PlanReport& plan);
Table routes_table(const RunReport& report);
Table moves_table(const RunReport& report);
/// Each accelerator that a job did not use, and why.
Table left_out_table(const RunReport& report);
/// By device, then the routes that drew most.
Table energy_table(const RunReport& report);
/// Each run of `--repeat`.
Table samples_table(const RunReport& report);
Table shards_table(const RunReport& report);
Table baseline_table(const RunReport& report);

}  // namespace triroute
