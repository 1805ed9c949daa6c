#include "pipeline/decisions.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "pipeline/explain.hpp"

namespace triroute {
namespace {

std::string location_of(const Batch& batch, const Operand& operand) {
  if (operand.producer() >= 0)
    return fmt::format("in host memory, from job \"{}\"", batch.jobs[operand.producer()].id());
  if (std::holds_alternative<CountSpec>(operand.spec)) return "none";
  return std::holds_alternative<RandomSpec>(operand.spec) ? "made in host memory" : "in files";
}

/// The job's shape, and its candidates followed by its exclusions.
Decision describe(const Batch& batch, int index) {
  const Job& job = batch.jobs[index];
  const Work& work = job.work;
  Decision decision{.job = job.id(),
                    .kind = work.kind(),
                    .items = work.items,
                    .work = to_hex(work_hash(work)),
                    .inputs = work.typical_input,
                    .demand = work.demand};
  if (const auto* infer = std::get_if<InferWork>(&work.action)) decision.model_sha256 = infer->sha256;
  if (work.typical_input) decision.input_bytes = work.input_bytes() * work.items;
  if (work.demand) decision.result_bytes = work.result_bytes() * work.items;
  for (const Operand& operand : job.operands) decision.data.push_back(location_of(batch, operand));

  decision.considered.reserve(batch.routing.jobs[index].candidates.size() +
                              batch.routing.jobs[index].exclusions.size());
  for (const int candidate : batch.routing.jobs[index].candidates) {
    decision.considered.push_back({.name = batch.route_names[candidate],
                                   .allowed = batch.routing.candidates[candidate].allowed,
                                   .reason = "supported"});
  }
  for (const Exclusion& exclusion : batch.routing.jobs[index].exclusions) {
    const std::string& device = batch.routing.devices[exclusion.device].id;
    decision.considered.push_back(
        {.name = {.device = device, .runtime = exclusion.runtime, .label = device + '/' + exclusion.runtime},
         .supported = exclusion.cause == Exclusion::Cause::not_allowed,
         .allowed = exclusion.cause != Exclusion::Cause::not_allowed,
         .obvious = exclusion.cause == Exclusion::Cause::other_kind && device == "cpu",
         .reason = exclusion.reason});
  }
  return decision;
}

class Reasoner {
 public:
  Reasoner(const Batch& batch, const Outlook& outlook, const PlanReport& report, Platform::Measure measure)
      : batch_(batch),
        outlook_(outlook),
        report_(report),
        measure_(measure),
        alternatives_(plan::alternatives(outlook.table.problem, outlook.plan)),
        shares_(batch.routing.candidates.size()) {
    for (const plan::Route& route : outlook.plan.routes) {
      Share& share = shares_[outlook.table.candidate_of(route)];
      share.items += route.items;
      share.finish = std::max(share.finish, route.finish);
    }
  }

  Decision decide(int job) const {
    Decision decision = describe(batch_, job);
    for (const plan::Edge& edge : outlook_.table.problem.jobs[job].needs) {
      if (edge.transfer > 0) decision.edge_transfers.emplace_back(batch_.jobs[edge.from].id(), edge.transfer);
    }
    const std::vector<int>& candidates = batch_.routing.jobs[job].candidates;
    std::vector<std::string> chosen;
    std::vector<std::string> rejected;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      Consideration& way = decision.considered[i];
      weigh(way, job, candidates[i]);
      (way.items > 0 ? chosen : rejected)
          .push_back(way.name.label + (way.items > 0 ? " " : " rejected: ") + way.reason);
      if (way.items > 0 && !way.cost.known()) decision.hint = hint_for(batch_.jobs[job]);
      if (way.items == 0 || !way.cost.known()) continue;
      decision.finish = std::max(decision.finish.value_or(0), shares_[candidates[i]].finish);
      if (way.energy_known)
        decision.energy = decision.energy.value_or(0) + way.cost.setup_energy + way.cost.energy * way.items;
    }
    if (rejected.empty() && chosen.size() == 1) chosen.front() += "; no other route is supported and allowed";
    chosen.insert(chosen.end(), rejected.begin(), rejected.end());
    decision.reason = join(chosen, "; ");
    note_accelerators_left_out(decision);
    return decision;
  }

 private:
  struct Share {
    std::int64_t items = 0;
    double finish = 0;
  };

  std::string time(double value) const { return format_quantity(value, report_.units.time); }
  std::string energy(double value) const { return format_quantity(value, report_.units.energy); }

  void weigh(Consideration& way, int job, int index) const {
    const Candidate& candidate = batch_.routing.candidates[index];
    const Work& work = batch_.jobs[job].work;
    way.items = shares_[index].items;
    way.cost = outlook_.costs[index];
    way.energy_known = way.cost.energy_known();
    const std::vector<int>& options = outlook_.table.candidates[job];
    const auto option = std::ranges::find(options, index);
    if (option != options.end() && way.cost.known() && outlook_.costs_known)
      way.whole_run = alternatives_[job][option - options.begin()];
    if (const auto roofline = work.demand ? roofline_for(batch_, candidate, measure_) : std::nullopt) {
      if (const auto times = roofline_times(*roofline, work, candidate.precision)) way.bound = times->bound(work.items);
    }
    // A process takes about a millisecond to start.
    if (work.kind() == Kind::command && way.cost.samples > 0 && way.cost.time < 0.002) way.bound = Bound::launch;

    if (way.items > 0) {
      way.reason = way.items == work.items
                       ? "takes " + counted(work.items, "item")
                       : fmt::format("takes {} of {}", with_commas(way.items), counted(work.items, "item"));
      way.reason +=
          way.cost.known() ? ", finishing at " + time(shares_[index].finish) : ", at a cost that is not known";
    } else if (outlook_.dropped[index]) {
      way.reason = "it failed, or did not keep the tolerance";
    } else if (!candidate.allowed) {
      way.reason = "it is only a fallback";
    } else if (std::string doubt = energy_doubt(index); !doubt.empty()) {
      way.reason = std::move(doubt);
    } else if (!way.cost.known()) {
      way.reason = batch_.platform->simulated ? "its cost for this work is not known"
                                              : "it has not been timed: the job is too short to repay its start-up";
    } else if (option == options.end()) {
      way.reason = "it costs the same as a wider precision";
    } else {
      way.reason = rejection(alternatives_[job][option - options.begin()], way.cost, work.items);
    }
  }

  /// Why an accelerator was passed over for want of an energy figure; empty where it was not.
  std::string energy_doubt(int candidate) const {
    const Platform& platform = *batch_.platform;
    const int device = accelerator_of(batch_.routing.candidates[candidate]);
    if (device == 0 || !looks_free(batch_, candidate, outlook_.costs[candidate])) return {};
    std::string bar = energy_bar(device, platform.devices, platform.power, batch_.manifest.targets);
    if (!bar.empty()) return bar;
    const DevicePower& power = platform.power[device];
    return "its energy is not known: " + (power.basis == EnergyBasis::unavailable
                                              ? power.problem
                                              : R"(it has no "power", and too little work for its meter to tell)");
  }

  std::string rejection(const plan::Point& run, const Cost& cost, std::int64_t items) const {
    const plan::Plan& plan = outlook_.plan;
    std::string text;
    if (!plan::keeps(run.time, report_.time.limit)) {
      text = fmt::format("finishes at {}, deadline {}", time(run.time), time(*report_.time.limit));
    } else if (!plan::keeps(run.energy, report_.energy.limit)) {
      text = fmt::format("uses {}, budget {}", energy(run.energy), energy(*report_.energy.limit));
    } else {
      text = fmt::format("finishes at {}, against {}", time(run.time), time(plan.time.value));
      if (report_.energy.value && cost.energy_known())
        text += fmt::format(", and uses {}, against {}", energy(run.energy), energy(plan.energy.value));
    }
    const double moving = cost.setup + cost.transfer * items;
    const double share = moving / (cost.setup + cost.time * items);
    return share > 0.5
               ? fmt::format("{}; set-up and transfer take {}, {:.0f}% of its time", text, time(moving), share * 100)
               : text;
  }

  std::string hint_for(const Job& job) const {
    if (batch_.platform->simulated)
      return "its cost is not known: give this work a cost in the machine file, or the job an \"estimate\"";
    return fmt::format(
        R"(its time is not known until it has run once; add a line such as "estimate": "{}" (for one item) to the job)",
        job.command() != nullptr ? "1 s" : "10 ms");
  }

  void note_accelerators_left_out(Decision& decision) const {
    for (const Device& device : batch_.routing.devices) {
      const auto is_about = [&](const Consideration& way) {
        return way.name.device == device.id || way.name.holds == device.id;
      };
      const auto uses = [&](const Consideration& way) { return is_about(way) && way.items > 0; };
      const auto first = std::ranges::find_if(decision.considered, is_about);
      if (device.device_class == DeviceClass::cpu || first == decision.considered.end() ||
          std::ranges::any_of(decision.considered, uses))
        continue;
      decision.accelerators_left_out.emplace_back(device.id, first->reason);
    }
  }

  const Batch& batch_;
  const Outlook& outlook_;
  const PlanReport& report_;
  Platform::Measure measure_;
  std::vector<std::vector<plan::Point>> alternatives_;
  std::vector<Share> shares_;  ///< by candidate
};

}  // namespace

std::vector<Decision> decisions_of(const Batch& batch, const Outlook& outlook, const PlanReport& report,
                                   Platform::Measure measure) {
  const Reasoner reasoner(batch, outlook, report, measure);
  std::vector<Decision> decisions;
  decisions.reserve(batch.jobs.size());
  for (int job = 0; job < std::ssize(batch.jobs); ++job) decisions.push_back(reasoner.decide(job));
  return decisions;
}

std::vector<Decision> decide_without_a_plan(const Batch& batch) {
  std::vector<Decision> decisions;
  decisions.reserve(batch.routing.jobs.size());
  for (int job = 0; job < std::ssize(batch.routing.jobs); ++job)
    decisions.emplace_back(describe(batch, job)).reason = "the run cannot be planned";
  for (const auto& [job, reason] : batch.routing.refusals) decisions[job].reason = reason;
  return decisions;
}

}  // namespace triroute
