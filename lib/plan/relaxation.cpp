#include "plan/relaxation.hpp"

#include <cmath>
#include <numeric>

#include "plan/simplex.hpp"

namespace triroute::plan {
namespace {

/// A hard limit gives way by this much for each unit of the objective, so that there is always a solution.
constexpr double kGive = 1e-6;
constexpr double kCloseEnough = 1e-8;
/// With more, the dense master costs more than it is worth, and every slot is simply priced alike.
constexpr std::size_t kMostPricedDevices = 256;

/// The pairs of time and energy `origin + z * direction`. The objective is the least z that a plan stays within.
struct Ray {
  Point origin;
  Point direction;

  double reach(const Cut& cut) const {
    const double slope = cut.time * direction.time + cut.energy * direction.energy;
    return slope > 0 ? (cut.least - cut.time * origin.time - cut.energy * origin.energy) / slope : -kNever;
  }
};

/// `scale` is about the size of a plan's figures.
Ray ray_of(const Goal& goal, Point scale) {
  if (goal.objective == Objective::time) return {{0, goal.budget.value_or(0)}, {scale.time, kGive * scale.energy}};
  if (goal.objective == Objective::energy) return {{*goal.deadline, 0}, {kGive * scale.time, scale.energy}};
  const Point limits{std::max(*goal.deadline, kGive * scale.time), std::max(*goal.budget, kGive * scale.energy)};
  const double stretch = std::max(scale.time / limits.time, scale.energy / limits.energy);
  return {{0, 0}, {limits.time * stretch, limits.energy * stretch}};
}

Prices blend(const Prices& from, const Prices& to, double part) {
  Prices prices = from;
  for (std::size_t device = 0; device < prices.device.size(); ++device) {
    prices.device[device] += part * (to.device[device] - from.device[device]);
  }
  prices.energy += part * (to.energy - from.energy);
  return prices;
}

std::vector<char> surely_powered(const Problem& problem) {
  std::vector<char> powered;
  powered.reserve(problem.devices.size());
  for (const Device& device : problem.devices) powered.push_back(device.always_on);
  for (const Job& job : problem.jobs) {
    for (const int device : {job.options.front().device, job.options.front().holds}) {
      const auto needs_it = [&](const Option& option) { return option.device == device || option.holds == device; };
      if (device >= 0 && std::all_of(job.options.begin(), job.options.end(), needs_it)) powered[device] = 1;
    }
  }
  return powered;
}

}  // namespace

/// The best mixture of the demands seen so far. Its rows are the devices, the run's time, its energy, and the sum of
/// the mixture's weights; its other variables are z and the time past the least.
class Relaxation::Master {
 public:
  Master(const Relaxation& relaxation, const Ray& ray, Point scale, bool limits_energy, const Demand& first)
      : devices_(static_cast<int>(first.device_time.size())),
        per_time_(1 / scale.time),
        per_energy_(limits_energy ? 1 / scale.energy : 0),
        simplex_(limits(relaxation, ray)) {
    std::vector<double> column(devices_, -1);
    column.insert(column.end(), {1, relaxation.idle_power_ * scale.time * per_energy_, 0});
    const int extra_time = simplex_.add_column(column);
    column.assign(devices_, 0);
    column.insert(column.end(), {-ray.direction.time * per_time_, -ray.direction.energy * per_energy_, 0});
    const int z = simplex_.add_column(column);
    simplex_.enter_last_row(add(first));
    simplex_.enter_to_cover(extra_time, devices_);
    simplex_.enter_objective(z);
  }

  int add(const Demand& demand) {
    std::vector<double> column = demand.device_time;
    for (double& time : column) time *= per_time_;
    column.insert(column.end(), {0, demand.energy * per_energy_, 1});
    columns_.push_back(simplex_.add_column(column));
    return columns_.back();
  }

  bool optimise(Steps& steps) { return simplex_.optimise(steps); }
  double objective() const { return simplex_.objective(); }
  double weight(std::size_t demand) const { return simplex_.value(columns_[demand]); }

  Prices prices() const {
    Prices prices{std::vector<double>(devices_), std::max(0.0, simplex_.price(devices_ + 1)) * per_energy_};
    for (int row = 0; row < devices_; ++row) prices.device[row] = std::max(0.0, simplex_.price(row)) * per_time_;
    return prices;
  }

 private:
  std::vector<double> limits(const Relaxation& relaxation, const Ray& ray) const {
    const Problem& problem = relaxation.problem_;
    const double time = relaxation.least_time_;
    const double energy = problem.fixed_energy + relaxation.idle_power_ * time;
    std::vector<double> rows(devices_, (time - problem.start - problem.join) * per_time_);
    rows.insert(rows.end(), {(ray.origin.time - time) * per_time_, (ray.origin.energy - energy) * per_energy_, 1});
    return rows;
  }

  int devices_;
  double per_time_;
  double per_energy_;
  Simplex simplex_;
  std::vector<int> columns_;
};

Relaxation::Relaxation(const Problem& problem, double least_time)
    : problem_(problem), least_time_(least_time), first_option_(option_offsets(problem)) {
  const std::vector<char> powered = surely_powered(problem);
  for (std::size_t device = 0; device < powered.size(); ++device) {
    if (powered[device]) idle_power_ += problem.devices[device].idle_power;
  }
  // Any other device draws its idle power for at least as long as it is busy.
  const auto extra_power = [&](int device) { return powered[device] ? 0 : problem.devices[device].idle_power; };
  uses_.reserve(first_option_.back());
  for (const Job& job : problem.jobs) {
    for (const Option& option : job.options) {
      const double time = whole_time(job, option);
      Use use{option.device, std::max(option.holds, 0), time * option.width / problem.devices[option.device].slots,
              option.holds >= 0 ? time : 0, whole_energy(job, option)};
      use.energy += extra_power(use.device) * use.device_time + extra_power(use.held) * use.held_time;
      uses_.push_back(use);
    }
  }
}

Relaxed Relaxation::solve(const Goal& goal, Steps steps) const {
  Relaxed best{{}, {std::vector<double>(problem_.devices.size()), 1}, std::vector<double>(uses_.size())};
  const bool limits_energy = goal.objective != Objective::time || goal.budget;
  const bool limits_time = goal.objective != Objective::energy || goal.deadline;
  if (!limits_energy || problem_.devices.size() > kMostPricedDevices) {
    best.prices.energy = limits_time ? 0 : 1;
    for (std::size_t device = 0; limits_time && device < problem_.devices.size(); ++device) {
      best.prices.device[device] = problem_.devices[device].slots;
    }
  }
  const Demand first = demand_at(best.prices);
  best.cut = cut_of(best.prices, first);
  if (!limits_time || problem_.devices.size() > kMostPricedDevices || uses_.empty()) {
    add_shares(best.prices, 1, best.shares);
    return best;
  }

  const double busiest = *std::max_element(first.device_time.begin(), first.device_time.end());
  const auto or_one = [](double size) { return size > 0 ? size : 1; };
  Point scale{or_one(std::max(least_time_, busiest)), 0};
  scale.energy = or_one(problem_.fixed_energy + first.energy + idle_power_ * scale.time);
  const Ray ray = ray_of(goal, scale);
  Master master(*this, ray, scale, limits_energy, first);

  // The master's prices swing wildly, so look only part of the way from the best ones toward them.
  constexpr double kBoldness = 0.25;
  const double unit = best.cut.time * ray.direction.time + best.cut.energy * ray.direction.energy;
  best.prices = blend(best.prices, {std::vector<double>(problem_.devices.size())}, unit > 0 ? 1 - 1 / unit : 0);
  std::vector<Prices> asked{best.prices};
  double reach = ray.reach(best.cut);
  for (double boldness = kBoldness, before = kNever; master.optimise(steps);) {
    const double objective = master.objective();
    if (objective - reach <= kCloseEnough * std::abs(objective)) break;
    boldness = objective < before ? kBoldness : std::min(1.0, 1.5 * boldness);
    before = objective;
    const Prices& prices = asked.emplace_back(blend(best.prices, master.prices(), boldness));
    const Demand demand = demand_at(prices);
    steps.spend(std::ssize(uses_) + 100);
    master.add(demand);
    if (const Cut cut = cut_of(prices, demand); ray.reach(cut) > reach) {
      reach = ray.reach(cut);
      best.cut = cut;
      best.prices = prices;
    }
  }
  for (std::size_t index = 0; index < asked.size(); ++index) {
    if (const double weight = master.weight(index); weight > 0) add_shares(asked[index], weight, best.shares);
  }
  return best;
}

std::vector<double> Relaxation::least_costs(const Prices& prices) const {
  std::vector<double> costs(problem_.jobs.size());
  for (int job = 0; job < std::ssize(costs); ++job) costs[job] = uses_[cheapest_option(job, prices)].cost(prices);
  return costs;
}

int Relaxation::cheapest_option(int job, const Prices& prices) const {
  int cheapest = first_option_[job];
  double least = uses_[cheapest].cost(prices);
  for (int option = cheapest + 1; option < first_option_[job + 1]; ++option) {
    const double cost = uses_[option].cost(prices);
    if (cost < least) cheapest = option;
    least = std::min(least, cost);
  }
  return cheapest;
}

Relaxation::Demand Relaxation::demand_at(const Prices& prices) const {
  Demand demand{std::vector<double>(problem_.devices.size())};
  for (int job = 0; job < std::ssize(problem_.jobs); ++job) {
    const Use& use = uses_[cheapest_option(job, prices)];
    demand.device_time[use.device] += use.device_time;
    demand.device_time[use.held] += use.held_time;
    demand.energy += use.energy;
    demand.cost += use.cost(prices);
  }
  return demand;
}

Cut Relaxation::cut_of(const Prices& prices, const Demand& demand) const {
  const double all_devices = std::accumulate(prices.device.begin(), prices.device.end(), 0.0);
  Cut cut{all_devices - prices.energy * idle_power_, prices.energy,
          demand.cost + all_devices * (problem_.start + problem_.join) + prices.energy * problem_.fixed_energy};
  if (cut.time < 0) cut = {0, cut.energy, cut.least - cut.time * least_time_};
  return cut;
}

void Relaxation::add_shares(const Prices& prices, double weight, std::vector<double>& shares) const {
  for (int job = 0; job < std::ssize(problem_.jobs); ++job) shares[cheapest_option(job, prices)] += weight;
}

}  // namespace triroute::plan
