#include "cost/roofline_times.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace triroute {

double RooflineTimes::per_item() const { return std::max(compute, memory) + transfer; }

Bound RooflineTimes::bound(std::int64_t items) const {
  const std::array parts{compute * items, memory * items, transfer * items + upload, launch};
  return static_cast<Bound>(std::ranges::max_element(parts) - parts.begin());
}

std::optional<RooflineTimes> roofline_times(const Roofline& roofline, const Work& work, Precision precision) {
  const auto peak = roofline.peak.find(precision);
  if (!work.demand || std::isnan(work.demand->memory_bytes) || peak == roofline.peak.end()) return std::nullopt;
  const Demand& demand = *work.demand;
  // Demands are counted in the data's own type, and narrower values take less room.
  const double narrowing = static_cast<double>(element_size(precision)) / element_size(work.precision);
  RooflineTimes times{.compute = std::isnan(demand.operations) ? 0 : demand.operations / peak->second,
                      .memory = demand.memory_bytes * narrowing / roofline.bandwidth,
                      .launch = roofline.launch * demand.launches};
  if (roofline.link) {
    times.transfer = (work.input_bytes() + work.result_bytes()) / *roofline.link;
    times.upload = demand.resident_bytes * narrowing / *roofline.link;
  }
  return times;
}

}  // namespace triroute
