// report.html: the page in page/, with a run's figures inside it.
#pragma once

#include <string>

#include "report/trace.hpp"

namespace triroute {

/// The page holds a bounded part of report.json, so it stays quick however large the run.
std::string report_html(const TraceInputs& run);

}  // namespace triroute
