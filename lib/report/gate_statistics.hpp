// Order statistics only. A runner's noise has no known distribution, and one stalled run must not decide anything.
#pragma once

#include "report/gate.hpp"

namespace triroute {

/// `low` and `high` are the samples that each bound the true median with about 97% confidence: of up to eight, the
/// least and the greatest. There has to be a sample.
Spread spread_of(std::vector<double> samples);

/// A figure has regressed where its median has grown by more than `limit`, and its `low` is above the baseline's
/// `high`. Disturbances only ever add, so stalls must not widen that bound: it is the second greatest of five runs,
/// and no further above the median than `low` is below.
/// `resolution` is a difference too small to be seen.
BaselineFigure compare_figure(std::string name, std::vector<double> before, std::vector<double> now, double limit,
                              double resolution = 0);

}  // namespace triroute
