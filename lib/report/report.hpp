// What `plan` and `run` have to say, as plain values that every format is made from. Nothing means unknown.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cost/roofline_times.hpp"
#include "energy/power_model.hpp"
#include "exec/record.hpp"
#include "plan/planner.hpp"
#include "report/gate.hpp"
#include "report/shard.hpp"

namespace triroute {

struct RouteName {
  std::string job;
  std::string device;
  std::string runtime;
  std::string precision;  ///< "none" for a command
  std::string implementation;
  std::string holds;  ///< the accelerator that a command `uses`
  std::string label;  ///< all of these but the job, for people
};

/// Where a route stands under its device's roofline.
struct RooflinePoint {
  double intensity = 0;        ///< operations for each byte of memory moved
  double rate = 0;             ///< operations a second, were the whole device at work as its lanes were
  std::optional<double> peak;  ///< this and `bandwidth`: the device's limits, where they are known
  std::optional<double> bandwidth;
};

/// A route as planned, or as it ran.
struct RouteRow {
  RouteName name;
  std::int64_t items = 0;
  int slot = 0;
  int lanes = 1;
  double start = 0;
  std::optional<double> finish;
  std::optional<double> transfer;
  std::optional<double> energy;  ///< above idle, unless it is apportioned

  std::int64_t verified = 0;
  std::int64_t divergent = 0;
  std::int64_t fallbacks = 0;
  std::int64_t errors = 0;
  std::optional<double> roofline_share;
  std::optional<double> operations_per_joule;
  EnergyBasis energy_basis = EnergyBasis::unavailable;
  std::optional<double> energy_per_item;
  std::optional<RooflinePoint> roofline;
};

/// A way that a job could run, or cannot.
struct Consideration {
  RouteName name;
  bool supported = true;
  bool allowed = true;
  bool obvious = false;    ///< a CPU runtime for other kinds of work, which people need not be told of
  std::int64_t items = 0;  ///< that the plan gives it
  Cost cost;
  bool energy_known = false;
  std::optional<plan::Point> whole_run;  ///< were the whole job run this way
  std::optional<Bound> bound;
  std::string reason;
};

struct Decision {
  std::string job;
  Kind kind = Kind::command;
  std::int64_t items = 0;
  std::string work;  ///< its hash
  std::string model_sha256;
  std::optional<std::vector<TensorType>> inputs;
  std::optional<Demand> demand;
  std::optional<double> input_bytes;
  std::optional<double> result_bytes;
  std::vector<std::string> data;                               ///< where each operand lives
  std::vector<std::pair<std::string, double>> edge_transfers;  ///< from each job that it needs, across devices
  std::vector<Consideration> considered;
  std::vector<std::pair<std::string, std::string>> accelerators_left_out;  ///< with the reason
  std::optional<double> finish;
  std::optional<double> energy;
  std::string reason;
  std::string hint;  ///< what would make an unknown cost known
};

struct Message {
  std::string text;
  std::string job;
  std::optional<std::string> item;
  std::optional<std::int64_t> index;
  std::string device;
};

/// Targets that some plan would keep.
struct Suggestion {
  std::optional<double> deadline;
  std::optional<double> energy;
};

struct FrontierPoint {
  plan::Point point;
  std::vector<std::pair<std::string, std::int64_t>> items_by_device;
};

enum class PlanVerdict { fits, infeasible, not_found, unsupported, unknown };
template <>
inline constexpr auto kKeywords<PlanVerdict> = keywords("fits", "infeasible", "not_found", "unsupported", "unknown");

struct Prediction {
  std::optional<double> value;
  std::optional<double> lower_bound;
  std::optional<double> limit;
};

struct PlanReport {
  std::string name;
  PlanVerdict verdict = PlanVerdict::unsupported;
  bool simulated = false;
  Units units;
  Objective objective = Objective::margin;
  Prediction time;
  Prediction energy;
  std::string time_basis = "unknown";
  EnergyBasis energy_basis = EnergyBasis::unavailable;
  double planning_time = 0;  ///< seconds
  std::vector<RouteRow> routes;
  std::vector<Decision> decisions;
  std::string binding;  ///< where nothing fits: "deadline", "energy", "both" or "together"
  std::vector<Suggestion> nearest;
  std::optional<std::vector<FrontierPoint>> frontier;
  std::vector<Message> errors;  ///< why it does not fit
  std::vector<std::string> warnings;
};

enum class Status { pass, fail, skipped };
template <>
inline constexpr auto kKeywords<Status> = keywords("pass", "fail", "skipped");

struct Check {
  std::string name;
  Status status = Status::skipped;
  std::string detail;
  std::optional<double> limit;
  std::optional<double> value;
  std::optional<double> over;
  std::string job;
  std::string unit;       ///< of the three figures; "%" is a share, and none a count
  bool at_least = false;  ///< the limit is a floor
  bool within_noise = false;
};

struct MoveRow {
  double time = 0;
  RouteName from;
  RouteName to;
  std::int64_t items = 0;
  bool forced = false;
};

struct RunReport {
  Verdict verdict = Verdict::error;
  int signal = 0;
  PlanReport plan;
  std::string folder;
  std::vector<Device> devices;

  std::int64_t total_items = 0;
  exec::Tally tally;
  bool published = false;
  std::optional<double> time;
  std::optional<double> setup_time;
  std::optional<double> serial_time;  ///< what more cores could not share
  int attempts = 1;                   ///< `time` and `energy` sum them all
  double earlier_time = 0;            ///< the part of `time` that was spent before this process
  EnergyAccount energy;
  Gate gate;
  std::optional<Shard> shard;        ///< under `--shard`
  std::vector<ShardRow> shards;      ///< of a merge
  std::optional<double> merge_time;  ///< seconds that joining them took, which is not in `time`

  std::vector<Check> checks;
  std::vector<RouteRow> routes;
  std::vector<MoveRow> moves;
  std::vector<Message> errors;
  std::int64_t errors_left_out = 0;
  std::vector<std::string> warnings;

  int exit_code() const { return signal != 0 ? 128 + signal : static_cast<int>(verdict); }
};

}  // namespace triroute
