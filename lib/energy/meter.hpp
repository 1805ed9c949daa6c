// A source of energy readings, or the reason that there is none.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "energy/account.hpp"

namespace triroute {

/// One number to read. The channels of a meter do not overlap, so their sum counts nothing twice.
struct MeterChannel {
  std::string name;
  std::function<std::uint64_t()> read;  ///< throws Error
  double unit = 1e-6;                   ///< joules, or a gauge's watts, for one count
  std::uint64_t range = 0;              ///< the count at which it wraps; 0: not known
  bool optional = false;                ///< many machines list it and never fill it in
};

struct Meter {
  MeterFacts facts;  ///< with no scope, it covers what its channels are named for
  std::vector<MeterChannel> channels;
  bool gauge = false;  ///< it tells power, which has to be integrated
  bool rests = false;  ///< an idle device is switched off, and its counter stands still
  /// Set where a driver has to be started first, which may be slow or hang. Until then `facts` are provisional.
  std::function<Meter()> open;

  std::string problem;  ///< why there is nothing to read
  std::string fix;      ///< the command or setting that would bring a meter, if there is one
  std::optional<bool> ecc;
  std::optional<bool> mig;

  bool present() const { return problem.empty(); }
};

inline Meter no_meter(std::string problem, std::string fix = {}) {
  return {.problem = std::move(problem), .fix = std::move(fix)};
}

}  // namespace triroute
