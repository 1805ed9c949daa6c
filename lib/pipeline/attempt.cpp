#include "pipeline/attempt.hpp"

#include <filesystem>

#include "core/hash.hpp"

namespace triroute {
namespace {

const std::string kSpentFile = "/spent";

/// Results and costs carry over between real machines, but not to or from a simulated one.
std::uint64_t kind_of_machine(const Platform& platform) {
  return quick_hash(fmt::format("{} {} {}", platform.simulated, platform.units.time, platform.units.energy));
}

Bytes encode(const Attempt::Spent& spent, std::uint64_t machine) {
  exec::Packer packer;
  packer.value(spent);
  const std::string body(packer.finish().front().view());
  return Bytes(body + to_hex(quick_hash(body, machine)));
}

std::optional<Attempt::Spent> read_spent(const std::string& path, std::uint64_t machine) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  const Bytes content = read_file(path);
  const std::size_t body = encode({}, machine).size() - to_hex(0).size();
  if (content.size() < body ||
      content.view().substr(body) != to_hex(quick_hash(content.view().substr(0, body), machine)))
    return std::nullopt;
  return exec::Unpacker(content).value<Attempt::Spent>();
}

}  // namespace

Attempt::Attempt(const Batch& batch, OutputFolder& folder)
    : folder_(folder),
      machine_(kind_of_machine(*batch.platform)),
      keys_(batch.jobs, machine_),
      journal_(batch.jobs, keys_, folder.journal(), folder.staged_results()),
      spent_file_(File::create(folder.journal() + kSpentFile)) {
  // Work whose cost is lost cannot be kept: the targets would be judged on less than it took.
  const std::vector<std::string> places = folder.earlier_attempt();
  if (const auto spent = read_spent(places.front() + kSpentFile, machine_)) {
    earlier_ = *spent;
    earlier_work_.emplace(batch.jobs, keys_, places);
  }
  const Bytes content = encode(earlier_, machine_);
  spent_file_.write(0, {&content, 1});
  if (!earlier_work_) folder.forget_earlier_attempt();
}

void Attempt::forget_earlier_work() {
  earlier_work_.reset();
  folder_.forget_earlier_attempt();
}

Attempt::Spent Attempt::spend(double time, const EnergyAccount& energy) {
  const EnergyBasis basis = energy.total ? energy.basis : EnergyBasis::unavailable;
  const Spent sum{.time = earlier_.time + time,
                  .energy = earlier_.energy + energy.total.value_or(0),
                  .uncertainty = earlier_.uncertainty + energy.uncertainty,
                  .basis = earlier_.attempts == 0 ? basis : combined(earlier_.basis, basis),
                  .of_wanted_basis = earlier_.of_wanted_basis && energy.obstacle.empty(),
                  .attempts = earlier_.attempts + 1};
  const Bytes content = encode(sum, machine_);
  try {
    spent_file_.write(0, {&content, 1});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the disk's failure is told by what matters more.
  }
  return sum;
}

void Attempt::settle(RunReport& report) {
  const Spent sum = spend(report.time.value_or(0), report.energy);
  if (report.published) journal_.shed();
  if (earlier_.attempts == 0) return;
  report.attempts = sum.attempts;
  report.earlier_time = earlier_.time;
  report.time = sum.time;
  EnergyAccount& energy = report.energy;
  energy.basis = sum.basis;
  energy.total = sum.basis == EnergyBasis::unavailable ? std::nullopt : std::optional(sum.energy);
  energy.uncertainty = sum.uncertainty;
  if (energy.obstacle.empty() && (!energy.total || !sum.of_wanted_basis))
    energy.obstacle = "an earlier attempt's energy is not known as the target asks; run without --resume";
}

}  // namespace triroute
