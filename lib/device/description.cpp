#include "device/description.hpp"

namespace triroute {

double balance(const Roofline& roofline, Precision precision) {
  return roofline.peak.at(precision) / roofline.bandwidth * element_size(precision);
}

}  // namespace triroute
