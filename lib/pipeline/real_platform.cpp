#include "pipeline/real_platform.hpp"

#include <algorithm>
#include <filesystem>

#include "backends/registry.hpp"
#include "core/clock.hpp"
#include "core/hash.hpp"
#include "energy/metering.hpp"
#include "io/file.hpp"
#include "io/surroundings.hpp"
#include "io/system.hpp"

namespace triroute {
namespace {

bool could_use_drivers(const Job& job) { return job.command() == nullptr || job.command()->uses; }

/// Tells the meters when each route is at work.
class MeteredPerformer final : public exec::Performer {
 public:
  MeteredPerformer(exec::Performer& performer, const exec::Layout& layout, Metering& metering)
      : performer_(performer), layout_(layout), metering_(metering) {}

  exec::Outcome perform(const exec::Task& task, const exec::Clock& clock) override {
    const bool is_prepare = task.kind == exec::Task::Kind::prepare;
    if (is_prepare) wake(task.candidate);
    metering_.activity().begin(task.id, task.kind == exec::Task::Kind::finish ? kOverhead : task.candidate, clock());
    exec::Outcome outcome = performer_.perform(task, clock);
    metering_.activity().end(task.id, clock(), is_prepare ? 0 : outcome.finish - outcome.start - outcome.one_off);
    return outcome;
  }

  void cancel() override { performer_.cancel(); }

  /// A meter should see the whole run, so it starts as soon as its device is known to get work.
  void wake_for(const exec::Schedule& schedule) {
    for (const exec::Schedule::Share& share : schedule.shares) wake(share.candidate);
    for (const exec::Schedule::Trial& trial : schedule.trials) wake(trial.candidate);
  }

 private:
  void wake(int candidate) {
    metering_.wake(std::max(layout_.candidates[candidate].device, layout_.candidates[candidate].holds));
  }

  exec::Performer& performer_;
  const exec::Layout& layout_;
  Metering& metering_;
};

class RealPlatform final : public Platform {
 public:
  RealPlatform(const Options& options, const Manifest& manifest, bool refresh)
      : Platform(options),
        started_(options.started),
        profile_(cache_folder().empty() ? "" : cache_folder() + "/profile"),
        metering_({sysfs_root(), own_executable(), started_, cores, manifest.targets,
                   needs_energy(manifest.targets) || options.frontier},
                  profile_, manifest.jobs) {
    if (refresh || std::ranges::any_of(manifest.jobs, could_use_drivers)) {
      Discovery found = driver_backends({own_executable(), cpu_, cores, refresh, manifest.jobs});
      others_ = std::move(found.backends);
      notices = std::move(found.notices);
    }
    for (const auto& backend : others_) {
      if (is_kernel_reference(*backend) && has_kernel_job(manifest)) references.push_back(backend.get());
    }
    offer(host_);
    offer(others_);
    power = modelled_power(devices, manifest, available_cores());
    metering_.cover(devices, power);
    metering = &metering_;
  }

  Cost cost(const Candidate& candidate, const Job& job, const Samples& seen) const override {
    const Cost remembered = profile_.cost(cost_key(candidate, job, cores));
    Cost cost = seen.chunks() > 0 && job.command() == nullptr ? seen.estimate() : remembered;
    cost.first_setup = remembered.first_setup;
    if (!cost.known() && job.work.estimate) cost = {.evidence = Evidence::estimate, .time = *job.work.estimate};
    const LanePower lane = metering_.lane_power(candidate);
    cost.setup_energy = cost.setup * lane.watts;
    cost.energy = cost.time * lane.watts;
    cost.companion_share = lane.watts > 0 ? lane.companion / lane.watts : 0;
    cost.energy_evidence = lane.evidence;
    return cost;
  }

  double lane_power(const Candidate& candidate) const override { return metering_.lane_power(candidate).watts; }

  // Every edge passes through host memory, and a route's own copies are in its cost.
  double transfer(const Job& /*from*/, const Job& /*to*/) const override { return 0; }
  double join(std::span<const Job> jobs) const override { return profile_.cost(join_key(jobs)).time; }

  std::optional<Roofline> roofline(Backend& backend, Measure measure) override {
    const std::uint64_t key = hardware_key(backend.describe(), cores);
    if (measure == Measure::always || (measure == Measure::if_unknown && !profile_.roofline(key))) {
      if (const std::optional<Roofline> measured = backend.measure(cores)) profile_.learn(key, *measured);
    }
    return profile_.roofline(key);
  }

  double now() const override { return steady_seconds() - started_; }
  exec::RunRecord execute(exec::Run run) override {
    MeteredPerformer performer(run.performer, run.layout, metering_);
    performer.wake_for(run.schedule);
    const auto replan = [&](const exec::RunRecord& seen) {
      std::optional<exec::Schedule> next = run.replan(seen);
      if (next) performer.wake_for(*next);
      return next;
    };
    metering_.set_overhead(false);
    exec::RunRecord record = exec::run_in_real_time(
        {run.layout, std::move(run.schedule), std::move(run.record), performer, replan, run.watch},
        [this] { return now(); });
    metering_.set_overhead(true);
    return record;
  }
  double end_time(const exec::RunRecord& /*record*/) const override { return now(); }

  Reckoning energy(const Routing& routing, const exec::RunRecord& /*record*/, std::span<const Cost> /*costs*/,
                   double time, bool ended) override {
    return metering_.reckon(routing, time, ended);
  }

  void learn(std::span<const Job> jobs, const Routing& routing, const exec::RunRecord& record,
             std::optional<double> join_time) override {
    for (std::size_t index = 0; index < routing.candidates.size(); ++index) {
      const Candidate& candidate = routing.candidates[index];
      const Job& job = jobs[candidate.job];
      if (!record.dropped[index])
        profile_.learn(cost_key(candidate, job, cores), record.samples[index],
                       record.jobs[candidate.job].completed == job.work.items);
    }
    Samples joining;
    if (join_time) joining.add_chunk({1, *join_time});
    profile_.learn(join_key(jobs), joining, true);
    metering_.learn(routing);
  }

  void save() const override { profile_.save(); }

 private:
  static std::uint64_t join_key(std::span<const Job> jobs) {
    std::uint64_t key = 0;
    for (const Job& job : jobs) key = quick_hash(fmt::format("join {} {}", job.signature, job.work.items), key);
    return key;
  }

  double started_;
  Profile profile_;
  Metering metering_;
};

}  // namespace

std::string own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

bool has_kernel_job(const Manifest& manifest) {
  return std::ranges::any_of(manifest.jobs, [](const Job& job) { return job.work.kind() == Kind::kernel; });
}

bool is_kernel_reference(const Backend& backend) {
  return backend.describe().device.device_class == DeviceClass::cpu && backend.describe().runtime == "opencl";
}

std::unique_ptr<Platform> open_real_platform(const Options& options, const Manifest& manifest, bool refresh) {
  return std::make_unique<RealPlatform>(options, manifest, refresh);
}

}  // namespace triroute
