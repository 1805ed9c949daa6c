#include "pipeline/merge_report.hpp"

#include <algorithm>

#include "report/checks.hpp"
#include "report/wording.hpp"

namespace triroute {
namespace {

constexpr std::int64_t kMostMerged = 1000;

using Figure = std::optional<double>;

Figure sum_of(Figure a, Figure b) { return a && b ? Figure(*a + *b) : std::nullopt; }
Figure larger_of(Figure a, Figure b) { return a && b ? std::max(a, b) : std::nullopt; }
/// Shards may have been given other targets, and none of those is to be missed unnoticed.
Figure stricter_of(Figure a, Figure b) { return a && b ? std::min(a, b) : a ? a : b; }

void add_routes(std::vector<RouteRow>& routes, std::span<const RouteRow> more, double origin) {
  for (const RouteRow& route : more) {
    RouteRow& row = routes.emplace_back(route);
    row.slot = 0;
    row.start += origin;
    row.finish = sum_of(row.finish, origin);
  }
}

/// Its reasons count the items of one shard, so they have to say which.
Decision as_made_in(const std::string& title, Decision decision) {
  decision.reason = fmt::format("in {}: {}", title, decision.reason);
  for (Consideration& way : decision.considered) {
    if (way.items > 0) way.reason = fmt::format("in {}: {}", title, way.reason);
  }
  return decision;
}

void add_decision(Decision& total, const Decision& more) {
  total.items += more.items;
  total.input_bytes = sum_of(total.input_bytes, more.input_bytes);
  total.result_bytes = sum_of(total.result_bytes, more.result_bytes);
  total.finish = larger_of(total.finish, more.finish);
  total.energy = sum_of(total.energy, more.energy);
  for (const Consideration& way : more.considered) {
    const auto same = [&](const Consideration& known) { return known.name.label == way.name.label; };
    if (const auto known = std::ranges::find_if(total.considered, same); known == total.considered.end()) {
      total.considered.push_back(way);
    } else if (known->items == 0 && way.items > 0) {
      *known = way;
    } else {
      known->items += way.items;
    }
  }
}

/// Greater is worse.
auto severity(const Check& check) {
  const double value = check.value.value_or(0);
  return std::tuple(check.status == Status::fail, check.status == Status::pass, check.at_least ? -value : value);
}

}  // namespace

void MergedReport::add(const ShardRecord& record, const std::string& folder) {
  const RunReport& part = record.report;
  const bool is_shard = record.shard.index < record.shard.count;
  const std::string title = is_shard ? record.shard.name() : "the merge";
  if (report_.shards.empty()) {
    report_.plan = part.plan;
    report_.plan.routes.clear();
    report_.plan.decisions.clear();
    report_.plan.energy.value = 0;
    report_.energy = {.basis = part.energy.basis, .total = 0};
    report_.total_items = record.whole_items;
  }
  report_.shards.push_back({is_shard ? std::optional(record.shard.index) : std::nullopt, folder, record.host,
                            part.verdict, part.total_items, part.time, part.energy.total, part.attempts});
  const double origin = is_shard ? 0 : time();
  add_routes(report_.routes, part.routes, origin);
  add_routes(report_.plan.routes, part.plan.routes, origin);
  // Folding after every shard would take time as the shards times the jobs.
  if (report_.routes.size() + report_.plan.routes.size() > 2 * routes_folded_) fold_routes();
  if (part.verdict == Verdict::refused) report_.plan.verdict = part.plan.verdict;
  for (const MoveRow& move : first_few(part.moves, kMostMerged - report_.moves.size()))
    report_.moves.emplace_back(move).time += origin;
  for (const Device& device : part.devices) {
    Device& known = report_.devices[device_like(device)];
    if (is_shard || known.slots == 0) known.slots += device.slots;
    if (known.name != device.name) known.name = "several kinds";
  }
  add_jobs(record, title);
  add_time(part, is_shard);
  add_energy(part);
  add_messages(record);
  add_checks(part, title);
}

void MergedReport::fold_routes() {
  report_.routes = merge_slots(report_.routes);
  report_.plan.routes = merge_slots(report_.plan.routes);
  routes_folded_ = report_.routes.size() + report_.plan.routes.size();
}

void MergedReport::add_jobs(const ShardRecord& record, const std::string& title) {
  const RunReport& part = record.report;
  for (std::size_t index = 0; index < record.jobs.size(); ++index) {
    const ShardJob& job = record.jobs[index];
    const auto [entry, is_new] = jobs_.try_emplace(job.position, JobTotal{job});
    JobTotal& total = entry->second;
    std::optional<Decision> decision;
    if (index < part.plan.decisions.size()) decision = as_made_in(title, part.plan.decisions[index]);
    const JobEnergy* energy = index < part.energy.jobs.size() ? &part.energy.jobs[index] : nullptr;
    if (decision && !total.decision) {
      total.decision = std::move(decision);
    } else if (decision && job.whole_items > 1) {
      add_decision(*total.decision, *decision);
    }
    if (energy != nullptr && !total.energy) {
      total.energy = *energy;
    } else if (energy != nullptr && job.tally.completed > 0) {
      const auto items = static_cast<double>(job.tally.completed);
      const auto before = static_cast<double>(total.job.tally.completed);
      total.energy->basis = combined(total.energy->basis, energy->basis);
      Figure& mean = total.energy->per_item;
      mean =
          mean && energy->per_item ? Figure((*mean * before + *energy->per_item * items) / (before + items)) : Figure();
    }
    if (is_new) continue;
    if (job.whole_items > 1) {
      total.job.tally += job.tally;
    } else if (total.job.tally.settled() == 0 || job.tally.settled() > job.tally.completed) {
      total.job.tally = job.tally;  // An item that ran in several shards counts once, and fails if it failed in any.
    }
  }
}

void MergedReport::add_time(const RunReport& part, bool is_shard) {
  Prediction& planned = report_.plan.time;
  planned.limit = stricter_of(planned.limit, part.plan.time.limit);
  // The merge's own jobs are no shard, but neither may they outlast the deadline.
  if (!is_shard && plan::keeps(part.time.value_or(0), planned.limit)) return;
  planned.value = larger_of(planned.value, part.plan.time.value);
  if (!planned.value) report_.plan.time_basis = "unknown";
  report_.attempts = std::max(report_.attempts, part.attempts);
  if (part.time <= report_.time) return;
  report_.time = part.time;
  report_.setup_time = part.setup_time;
  report_.serial_time = part.serial_time;
}

int MergedReport::device_like(const Device& device) {
  auto known = std::ranges::find(report_.devices, device.id, &Device::id);
  if (known == report_.devices.end())
    known = report_.devices.insert(known, {device.id, device.device_class, device.name, 0});
  return static_cast<int>(known - report_.devices.begin());
}

void MergedReport::add_energy(const RunReport& part) {
  Prediction& planned = report_.plan.energy;
  planned.limit = stricter_of(planned.limit, part.plan.energy.limit);
  planned.value = sum_of(planned.value, part.plan.energy.value);
  EnergyAccount& account = report_.energy;
  account.basis = combined(account.basis, part.energy.basis);
  account.total = sum_of(account.total, part.energy.total);
  account.uncertainty += part.energy.uncertainty;
  if (account.obstacle.empty()) account.obstacle = part.energy.obstacle;
  for (DeviceEnergy entry : part.energy.devices) {
    entry.device = device_like(part.devices[entry.device]);
    if (entry.within) entry.within = device_like(part.devices[*entry.within]);
    const auto known = std::ranges::find(account.devices, entry.device, &DeviceEnergy::device);
    if (known == account.devices.end()) {
      account.devices.push_back(std::move(entry));
      continue;
    }
    known->basis = combined(known->basis, entry.basis);
    known->value = sum_of(known->value, entry.value);
    known->uncertainty += entry.uncertainty;
  }
}

void MergedReport::add_messages(const ShardRecord& record) {
  const RunReport& part = record.report;
  std::set<std::string_view> singles;
  for (const ShardJob& job : record.jobs) {
    if (job.whole_items == 1) singles.insert(job.id);
  }
  report_.errors_left_out += part.errors_left_out;
  for (const Message& error : part.errors) {
    // What stopped a shard as a whole is told where the shard is named.
    if (error.job.empty() && record.shard.index < record.shard.count) continue;
    if (singles.contains(error.job) && !failed_singles_.insert(error.job).second) continue;
    if (std::ssize(report_.errors) < record.max_failed + kMostMerged) {
      report_.errors.push_back(error);
    } else {
      ++report_.errors_left_out;
    }
  }
  for (const std::string& warning : part.warnings) {
    if (std::ssize(warned_) < kMostMerged && warned_.insert(warning).second) report_.warnings.push_back(warning);
  }
}

void MergedReport::add_checks(const RunReport& part, const std::string& title) {
  constexpr auto kOnTotals = keywords("deadline", "energy", "correct", "accuracy");
  for (const Check& check : part.checks) {
    if (find_keyword(kOnTotals, check.name)) continue;
    const auto [worst, is_new] = worst_.try_emplace({check.job, check.name}, check);
    if (!is_new && severity(check) <= severity(worst->second)) continue;
    worst->second = check;
    if (check.status == Status::pass && check.limit == 0 && check.job.empty()) {
      worst->second.detail = "in every shard";
    } else if (check.status != Status::skipped) {
      worst->second.detail += fmt::format(" (at worst, in {})", title);
    }
  }
}

void MergedReport::add_comparison(int job, const Message& difference) {
  exec::Tally& tally = jobs_.at(job).job.tally;
  tally.verified = tally.completed;
  if (difference.text.empty()) return;
  tally.wrong = 1;
  report_.errors.push_back(difference);
}

exec::Tally MergedReport::tally() const {
  exec::Tally total;
  for (const auto& [position, entry] : jobs_) total += entry.job.tally;
  return total;
}

void MergedReport::judge_totals() {
  const EnergyAccount& energy = report_.energy;
  report_.gate.samples = {{time(), report_.setup_time.value_or(0), energy.total, energy.uncertainty, energy.obstacle}};
  std::vector<Check>& checks = report_.checks = target_checks(report_, {}, report_.gate.samples);
  std::int64_t answered = 0;
  std::vector<Check> accuracy;
  for (const auto& [position, entry] : jobs_) {
    const ShardJob& job = entry.job;
    if (job.is_check) answered += job.tally.completed;
    if (job.has_truth && report_.published)
      accuracy.push_back(accuracy_check(job.id, job.tally.right_class, job.whole_items, job.min_accuracy));
  }
  if (accuracy.empty())
    accuracy.push_back(
        {"accuracy", Status::skipped, report_.published ? "no truth was given" : "nothing was published"});
  const auto take_worst = [&](const char* name) {
    if (auto node = worst_.extract({"", name})) checks.push_back(std::move(node.mapped()));
  };
  checks.push_back(correct_check(report_.tally, answered));
  take_worst("unsupported");
  take_worst("sources_unchanged");
  checks.insert(checks.end(), accuracy.begin(), accuracy.end());
  take_worst("regression");
  for (auto& [key, check] : worst_) checks.push_back(std::move(check));
  for (Check& check : checks) {
    const bool is_target = check.name == "deadline" || check.name == "energy" || !check.job.empty();
    if (!report_.published && is_target && check.status != Status::skipped) withhold(check);
  }
}

RunReport MergedReport::finish(bool published) && {
  fold_routes();
  report_.published = published;
  report_.tally = tally();
  for (auto& [position, total] : jobs_) {
    if (!total.decision) continue;
    report_.plan.decisions.push_back(*std::move(total.decision));
    report_.energy.jobs.push_back(total.energy.value_or(JobEnergy()));
  }
  if (!report_.shards.empty()) judge_totals();
  report_.verdict =
      std::ranges::count(report_.checks, Status::fail, &Check::status) > 0 ? Verdict::fail : Verdict::pass;
  return std::move(report_);
}

}  // namespace triroute
