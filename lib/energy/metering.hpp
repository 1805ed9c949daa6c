// The energy of a real machine through one run: its meters, what they teach the planner, and the final account.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>

#include "cost/profile.hpp"
#include "energy/activity.hpp"
#include "energy/power_model.hpp"
#include "energy/sampler.hpp"

namespace triroute {

struct MeteringSettings {
  std::string sysfs;
  std::string executable;  ///< serves as NVML's worker
  double started = 0;      ///< when the process began, by `steady_seconds`
  int cores = 1;
  Targets targets;
  /// Something rests on energy, so meters are waited for and checked before they are relied on.
  bool at_stake = false;
};

/// What one busy lane draws above idle.
struct LanePower {
  double watts = 0;
  double companion = 0;  ///< of those, on the accelerator that it holds or the core that feeds it
  Evidence evidence = Evidence::none;
};

/// `wake` and `activity` are safe from any thread; the rest is for one thread at a time.
class Metering {
 public:
  /// Starts reading the CPU's meter, which should be as early as can be.
  Metering(MeteringSettings settings, Profile& profile, std::span<const Job> jobs);

  /// Finds the other meters, and starts none. `power` comes in as stated, and is kept up to date from then on.
  void cover(std::span<const Device> devices, std::vector<DevicePower>& power);

  /// As the settings say, unless there can be no total in any case.
  bool at_stake() const;
  Activity& activity() { return activity_; }
  /// The run's own work on one core, outside any task.
  void set_overhead(bool busy);

  /// Starts a device's meter, without waiting for it.
  void wake(int device);
  /// Waits until its meter is seen to work, or else falls back on stated power. Only the first call waits.
  void confirm(int device);
  /// Confirms the meters that a run is sure to need. True where one has failed, so that routes may differ.
  bool confirm_for(const Routing& routing);

  /// Whether a candidate's accelerator would have an energy figure in a run of so many seconds. Confirms its meter.
  bool admits(const Candidate& candidate, double seconds);
  /// From now on the accelerator's energy is unknown to the planner.
  void shun(const Candidate& candidate);
  bool shuns(int device) const { return stations_[device].shunned; }

  /// Takes in what the meters have seen so far.
  void observe(const Routing& routing);
  LanePower lane_power(const Candidate& candidate) const;
  /// The seconds, summed over lanes, that a candidate has to run for its meters to show its power; 0 where they have.
  double trial_needed(const Candidate& candidate, bool in_this_run) const;
  bool is_metered(const Candidate& candidate) const;
  /// Adds what was observed to the profile.
  void learn(const Routing& routing);

  /// For a run that ended at `end`; or, waiting for no meter, for one that is still going on then.
  Reckoning reckon(const Routing& routing, double end, bool ended);
  MeterStatus status(int device) const;

 private:
  struct Station {
    std::unique_ptr<Sampler> sampler;
    DevicePower stated;
    std::uint64_t key = 0;            ///< of its idle power, in the profile; its other keys derive from this one
    std::optional<double> wanted_at;  ///< when a plan first wanted the device: its meter sees the run from about then
    bool confirmed = false;
    bool shunned = false;
  };

  /// Slots of one device that a busy lane takes.
  struct Part {
    int device = 0;
    int slots = 1;
  };

  struct Observation {
    int device = 0;
    Draw draw;
    double seconds = 0;
  };

  /// What the account needs of one device.
  struct Usage;

  double now() const;
  bool metered(int device) const { return (*power_)[device].basis == EnergyBasis::measured; }
  /// The device whose meter covers this one.
  int owner(int device) const { return (*power_)[device].within >= 0 ? (*power_)[device].within : device; }
  /// The lane's own device, and then its companion if it has one.
  std::vector<Part> parts_of(const Candidate& candidate) const;
  /// Whether a part is in its route's figure: those that the total covers, or all where it covers none.
  bool in_figure(const Part& part, std::span<const Part> parts) const;
  RouteWeight weights(const Routing& routing, const std::function<double(const Part&)>& weight) const;
  RouteWeight weights_under_meter(const Routing& routing, int device) const;

  std::string check_meter(int device);
  void give_up(int device, const std::string& problem, const std::string& fix);

  std::uint64_t route_key(const Candidate& candidate, int device) const;
  std::uint64_t slot_key(int device) const;
  std::optional<Draw> draw(std::uint64_t key) const;
  void observe(const Routing& routing, std::span<const Stint> stints, int device);
  void update_power(int device, double most_idle);

  void take_last_reading(int device, double end);
  void reckon_by_meter(DeviceEnergy& entry, Usage& usage, const Routing& routing, std::span<const Stint> stints,
                       double end) const;
  RouteEnergy route_energy(const Candidate& candidate, int route, const Stint& totals,
                           std::span<const Usage> usage) const;

  MeteringSettings settings_;
  Profile& profile_;
  std::span<const Job> jobs_;
  std::span<const Device> devices_;
  std::vector<DevicePower>* power_ = nullptr;
  std::vector<Station> stations_;  ///< by device
  Activity activity_;
  std::unordered_map<std::uint64_t, Observation> observed_;
};

}  // namespace triroute
