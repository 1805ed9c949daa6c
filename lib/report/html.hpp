// report.html: the page in page/, with a run's figures inside it.
#pragma once

#include <string>

#include "report/json_values.hpp"
#include "report/trace.hpp"

namespace triroute {

/// `json` is the run's report.json. The page keeps a bounded part of it, so it stays quick however large the run.
std::string report_html(const TraceInputs& run, json_values::Json json);

}  // namespace triroute
