#pragma once

#include <string>

#include "report/probe_report.hpp"
#include "report/report.hpp"

namespace triroute {

std::string to_json(const RunReport& report);
std::string to_json(const PlanReport& report);
std::string to_json(const ProbeReport& report);

/// For a command that ended before it had a report.
std::string failure_json(Verdict verdict, std::string_view message);

}  // namespace triroute
