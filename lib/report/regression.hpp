#pragma once

#include "report/baseline.hpp"
#include "report/report.hpp"

namespace triroute {

/// Time without set-up, and energy where both runs measured it with the same meters or both simulated it.
std::vector<BaselineFigure> compare_figures(const Baseline& baseline, const RunReport& report, double limit);

/// From `report.gate`. Its value is the change of whichever figure fared worst. A baseline that cannot be
/// compared fails it, unless `skip_mismatch`.
Check regression_check(const RunReport& report, bool skip_mismatch);

}  // namespace triroute
