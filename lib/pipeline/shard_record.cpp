#include "pipeline/shard_record.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/hash.hpp"
#include "io/file.hpp"

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& packed, const std::optional<T>& value) { packed = value ? json(*value) : json(); }
  static void from_json(const json& packed, std::optional<T>& value) {
    value = packed.is_null() ? std::nullopt : std::optional(packed.template get<T>());
  }
};

#define TRIROUTE_RECORDED NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE

namespace triroute {
namespace plan {
TRIROUTE_RECORDED(Point, time, energy)
}
namespace exec {
TRIROUTE_RECORDED(Tally, completed, failed, wrong, upstream, verified, unverified, right_class, divergent, reused)
}
TRIROUTE_RECORDED(Range, first, count)
TRIROUTE_RECORDED(Units, time, energy)
TRIROUTE_RECORDED(TensorType, dtype, shape)
TRIROUTE_RECORDED(Tolerance, relative, absolute, image)
TRIROUTE_RECORDED(Demand, results, operations, memory_bytes)
TRIROUTE_RECORDED(Device, id, device_class, name, slots)
TRIROUTE_RECORDED(Cost, evidence, setup, time, read, transfer, write, setup_energy, energy, energy_evidence, samples,
                  spread, first_setup)
TRIROUTE_RECORDED(RouteName, job, device, runtime, precision, implementation, holds, label)
TRIROUTE_RECORDED(RooflinePoint, intensity, rate, peak, bandwidth)
TRIROUTE_RECORDED(RouteRow, name, items, slot, lanes, start, finish, transfer, energy, verified, divergent, fallbacks,
                  errors, roofline_share, operations_per_joule, energy_basis, energy_per_item, roofline)
TRIROUTE_RECORDED(Consideration, name, supported, allowed, obvious, items, cost, energy_known, whole_run, bound, reason)
TRIROUTE_RECORDED(Decision, job, kind, items, work, model_sha256, inputs, demand, input_bytes, result_bytes, data,
                  edge_transfers, considered, accelerators_left_out, finish, energy, reason, hint)
TRIROUTE_RECORDED(Message, text, job, item, index, device)
TRIROUTE_RECORDED(Prediction, value, limit)
TRIROUTE_RECORDED(PlanReport, name, verdict, simulated, units, objective, time, energy, time_basis, energy_basis,
                  planning_time, routes, decisions)
TRIROUTE_RECORDED(Check, name, status, detail, limit, value, over, job, unit, at_least, within_noise)
TRIROUTE_RECORDED(MoveRow, time, from, to, items, forced)
TRIROUTE_RECORDED(MeterFacts, name, scope, period)
TRIROUTE_RECORDED(DeviceEnergy, device, basis, value, meter, within, uncertainty, note)
TRIROUTE_RECORDED(JobEnergy, basis, per_item, obstacle)
TRIROUTE_RECORDED(EnergyAccount, basis, total, devices, uncertainty, obstacle, jobs)
TRIROUTE_RECORDED(RunReport, verdict, plan, devices, total_items, published, time, setup_time, serial_time, attempts,
                  earlier_time, energy, checks, routes, moves, errors, errors_left_out, warnings)
TRIROUTE_RECORDED(Shard, index, count)
TRIROUTE_RECORDED(Overrides, deadline, energy, objective, power_file, vars, pins, jobs)
TRIROUTE_RECORDED(ShardRequest, cwd, manifest, machine, overrides)
TRIROUTE_RECORDED(JoinedPiece, path, format, heading, hash, expected)
TRIROUTE_RECORDED(ShardJob, position, id, whole_items, own_items, is_command, is_check, writes_freely, has_truth,
                  min_accuracy, tolerance, tally, joined, unchecked, spare_outputs)
TRIROUTE_RECORDED(ShardRecord, shard, identity, request, host, whole_items, max_failed, jobs_of_merge, jobs, contents,
                  report)

namespace {

constexpr std::string_view kRecordHeading = "triroute shard 1\n";

}  // namespace

// As CBOR, which unlike JSON holds any bytes and any number.
std::string encode_record(const ShardRecord& record) {
  std::string body;
  nlohmann::json::to_cbor(nlohmann::json(record), body);
  return std::string(kRecordHeading) + to_hex(quick_hash(body)) + body;
}

ShardRecord read_record(const std::string& folder) {
  const std::string path = folder + '/' + kShardRecordName;
  if (std::error_code absent; !std::filesystem::exists(path, absent)) {
    throw Error("{} {}", folder,
                std::filesystem::is_directory(folder, absent)
                    ? "holds no shard: its run has not ended, stopped before it had a report, or had no --shard"
                    : "is not a folder");
  }
  const std::string content = read_text(path);
  const std::string_view body =
      std::string_view(content).substr(std::min(content.size(), kRecordHeading.size() + to_hex(0).size()));
  if (!content.starts_with(std::string(kRecordHeading) + to_hex(quick_hash(body))))
    throw Error("{} is damaged, or from another release of triroute", path);
  try {
    return nlohmann::json::from_cbor(body).get<ShardRecord>();
  } catch (const nlohmann::json::exception&) {
    throw Error("{} is from another release of triroute", path);
  }
}

}  // namespace triroute

#undef TRIROUTE_RECORDED
