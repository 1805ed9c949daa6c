// An earlier run's report.json, as far as a comparison needs it. Reports of every earlier release have to open.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/quantity.hpp"
#include "report/gate.hpp"

namespace triroute {

/// What two runs have to share for their figures to be compared.
struct Conditions {
  struct Hardware {
    std::string name;
    std::int64_t slots = 0;
  };

  bool simulated = false;
  Units units;
  std::map<std::string, Hardware> devices;    ///< by id
  std::map<std::string, std::int64_t> items;  ///< by job
};

struct Baseline {
  std::string verdict;  ///< nothing else is read unless it is "pass"
  bool resumed = false;
  Conditions conditions;
  std::vector<RunSample> samples;
  std::string energy_basis;
  std::set<std::string> meters;                              ///< see `meter_identity`
  std::set<std::pair<std::string, std::string>> placements;  ///< each job, and each device that it ran on
};

/// Equal for meters that cover the same things in the same way.
std::string meter_identity(std::string_view name, std::string_view scope);

/// `name` is for messages. Throws Invalid where the text is not a report.
Baseline parse_baseline(std::string_view text, const std::string& name);

/// Each reason why a run under `here` cannot be compared with it.
std::vector<std::string> mismatches(const Baseline& baseline, const Conditions& here);

}  // namespace triroute
