#pragma once

#include <span>

#include "backends/opencl/unit.hpp"
#include "device/backend.hpp"

namespace triroute::opencl {

/// Builds `Built(unit, work, options)` once for each unit, and deals lanes `LaneType(built, options)` out to them in
/// turn. `work` has to outlive it.
template <typename Built, typename LaneType>
class ProgramOnUnits final : public Program {
 public:
  template <typename Action>
  ProgramOnUnits(std::span<const Unit> units, const Action& work, const ProgramOptions& options) : options_(options) {
    for (const Unit& unit : units) {
      built_.emplace_back(unit.name(),
                          on_device(unit.name(), [&] { return std::make_unique<Built>(unit, work, options); }));
    }
  }

  std::unique_ptr<Lane> open_lane(int index) override {
    const auto& entry = built_[index % built_.size()];
    return on_device(entry.first, [&] { return std::make_unique<LaneType>(*entry.second, options_); });
  }

 private:
  ProgramOptions options_;
  std::vector<std::pair<std::string, std::unique_ptr<Built>>> built_;
};

}  // namespace triroute::opencl
