#include "plan/relaxation.hpp"

#include <cmath>
#include <numeric>

#include "plan/simplex.hpp"

namespace triroute::plan {

/// The pairs of time and energy `origin + z * direction`. The objective is the least z that a plan stays within.
/// A figure whose direction is zero has no limit.
struct Ray {
  Point origin;
  Point direction;

  Point at(double z) const { return {origin.time + z * direction.time, origin.energy + z * direction.energy}; }
  double slope(const Cut& cut) const { return cut.time * direction.time + cut.energy * direction.energy; }
  double reach(const Cut& cut) const {
    if (slope(cut) <= 0) return -kNever;
    return (cut.least - cut.time * origin.time - cut.energy * origin.energy) / slope(cut);
  }
};

namespace {

/// A hard limit gives way by this much for each unit of the objective, so that there is always a solution.
constexpr double kGive = 1e-6;
constexpr double kCloseEnough = 1e-8;
/// With more, the dense master costs more than it is worth, and every slot is simply priced alike.
constexpr std::size_t kMostPricedDevices = 256;

/// `scale` is about the size of a plan's figures.
Ray ray_of(const Goal& goal, Point scale) {
  const Point limits{goal.deadline.value_or(0), goal.budget.value_or(0)};
  const Point give{goal.deadline ? kGive * scale.time : 0, goal.budget ? kGive * scale.energy : 0};
  if (goal.objective == Objective::time) return {{0, limits.energy}, {scale.time, give.energy}};
  if (goal.objective == Objective::energy) return {{limits.time, 0}, {give.time, scale.energy}};
  const Point toward{std::max(limits.time, give.time), std::max(limits.energy, give.energy)};
  const double stretch = std::max(scale.time / toward.time, scale.energy / toward.energy);
  return {{0, 0}, {toward.time * stretch, toward.energy * stretch}};
}

/// From -2 to 2; near zero, the proportion by which `used` passes `limit`.
double overuse(double used, double limit) { return limit > 0 ? 2 * (used - limit) / (used + limit) : used > 0 ? 2 : 0; }

Prices blend(const Prices& from, const Prices& to, double part) {
  Prices prices = from;
  for (std::size_t device = 0; device < prices.device.size(); ++device) {
    prices.device[device] += part * (to.device[device] - from.device[device]);
  }
  prices.energy += part * (to.energy - from.energy);
  return prices;
}

}  // namespace

/// The best mixture of the demands seen so far. Its rows are the devices, the run's time, its energy, and the sum of
/// the mixture's weights; its other variables are z and the time past the least.
class Relaxation::Master {
 public:
  Master(const Relaxation& relaxation, const Ray& ray, Point scale, const Demand& first)
      : devices_(static_cast<int>(first.device_time.size())),
        per_time_(1 / scale.time),
        per_energy_(ray.direction.energy > 0 ? 1 / scale.energy : 0),
        simplex_(limits(relaxation, ray)) {
    std::vector<double> column(devices_, -1);
    column.insert(column.end(),
                  {ray.direction.time > 0 ? 1.0 : 0.0, relaxation.idle_power_ * scale.time * per_energy_, 0});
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
    const double time_left = ray.direction.time > 0 ? ray.origin.time - time : 0;
    rows.insert(rows.end(), {time_left * per_time_, (ray.origin.energy - energy) * per_energy_, 1});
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
  idle_power_ = idle_power_of(problem, powered);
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

/// The search for the prices whose cut reaches furthest along a goal's ray.
class Relaxation::Ascent {
 public:
  Ascent(const Relaxation& relaxation, const Goal& goal, const Relaxed& start, const Demand& first, Steps steps)
      : relaxation_(relaxation),
        steps_(steps),
        scale_(scale_of(first)),
        ray_(ray_of(goal, scale_)),
        master_(relaxation, ray_, scale_, first),
        asked_{start.prices},
        best_(start) {}

  Relaxed run() {
    constexpr std::size_t kFewDevices = 4;
    if (best_.prices.device.size() > kFewDevices && ray_.direction.time > 0) follow_demand();
    follow_master();
    for (std::size_t index = 0; index < asked_.size(); ++index) {
      const double weight = master_.weight(index);
      if (weight > 0) relaxation_.add_shares(asked_[index], weight, best_.shares);
    }
    return std::move(best_);
  }

 private:
  Point scale_of(const Demand& demand) const {
    const auto or_one = [](double size) { return size > 0 ? size : 1; };
    const double busiest = *std::max_element(demand.device_time.begin(), demand.device_time.end());
    const double time = or_one(std::max(relaxation_.least_time_, busiest));
    return {time, or_one(relaxation_.problem_.fixed_energy + demand.energy + relaxation_.idle_power_ * time)};
  }

  /// Only the ratios of prices matter. These would make the whole machine and all the energy worth 1.
  Prices normalised(const Prices& prices) const {
    const double worth =
        std::accumulate(prices.device.begin(), prices.device.end(), 0.0) * scale_.time + prices.energy * scale_.energy;
    return blend({std::vector<double>(prices.device.size())}, prices, worth > 0 ? 1 / worth : 0);
  }

  std::int64_t asking_steps() const { return std::ssize(relaxation_.uses_) + 100; }

  Demand ask(const Prices& prices, bool is_remembered) {
    Demand demand = relaxation_.demand_at(prices);
    steps_.spend(asking_steps());
    if (is_remembered) {
      asked_.push_back(prices);
      master_.add(demand);
    }
    if (const Cut cut = relaxation_.cut_of(prices, demand); ray_.reach(cut) > ray_.reach(best_.cut)) {
      best_.cut = cut;
      best_.prices = prices;
    }
    return demand;
  }

  /// Raises the price of what is overused and lowers the rest, by ever smaller factors. With many devices this gets
  /// close much sooner than the master would.
  void follow_demand() {
    const Problem& problem = relaxation_.problem_;
    const std::int64_t devices = std::ssize(problem.devices);
    const std::int64_t rounds = std::min(100 + 5 * devices, steps_.left() * 3 / 4 / asking_steps());
    const double slots = slot_offsets(problem).back();
    Prices prices{{}, ray_.direction.energy > 0 ? 1 / scale_.energy : 0};
    for (const Device& device : problem.devices) prices.device.push_back(device.slots / slots / scale_.time);
    for (std::int64_t round = 0; round < rounds; ++round) {
      adjust(prices, ask(prices, rounds - round <= 2 * devices), static_cast<double>(round) / rounds);
    }
  }

  /// Keeps the sum of the device prices as it is.
  void adjust(Prices& prices, const Demand& demand, double progress) const {
    // Work flocks to the cheaper of two devices, but answers only slowly to the price of energy against time.
    const double short_stride = 0.5 * std::pow(0.01, progress);
    const double long_stride = std::pow(0.05, progress);
    const double mean_use =
        scale_.time * std::inner_product(prices.device.begin(), prices.device.end(), demand.device_time.begin(), 0.0);
    double total = 0;
    for (std::size_t device = 0; device < prices.device.size(); ++device) {
      prices.device[device] *= std::exp(short_stride * overuse(demand.device_time[device], mean_use));
      total += prices.device[device];
    }
    for (double& price : prices.device) price /= total * scale_.time;

    const Problem& problem = relaxation_.problem_;
    const Point limit = ray_.at(ray_.reach(best_.cut));
    const double time = std::max(relaxation_.least_time_, limit.time);
    const double energy = problem.fixed_energy + demand.energy + relaxation_.idle_power_ * time;
    const double lean = overuse(energy, limit.energy) - overuse(mean_use, time - problem.start - problem.join);
    prices.energy = std::min(prices.energy * std::exp(long_stride * lean), 1 / (kGive * scale_.energy));
  }

  /// The master's prices swing wildly, so this looks only part of the way from the best ones toward them.
  void follow_master() {
    constexpr double kBoldness = 0.25;
    for (double boldness = kBoldness, before = kNever; master_.optimise(steps_);) {
      const double objective = master_.objective();
      if (objective - ray_.reach(best_.cut) <= kCloseEnough * std::abs(objective)) return;
      boldness = objective < before ? kBoldness : std::min(1.0, 1.5 * boldness);
      before = objective;
      ask(blend(normalised(best_.prices), normalised(master_.prices()), boldness), true);
    }
  }

  const Relaxation& relaxation_;
  Steps steps_;
  Point scale_;
  Ray ray_;
  Master master_;
  std::vector<Prices> asked_;  ///< the prices behind each of the master's demands
  Relaxed best_;
};

Relaxed Relaxation::solve(const Goal& goal, Steps steps) const {
  const bool starts_from_time = goal.objective == Objective::time && !goal.budget;
  Relaxed best{.prices = {{}, starts_from_time ? 0.0 : 1.0}, .shares = std::vector<double>(uses_.size())};
  for (const Device& device : problem_.devices) best.prices.device.push_back(starts_from_time ? device.slots : 0);
  const Demand first = demand_at(best.prices);
  best.cut = cut_of(best.prices, first);
  if (problem_.devices.size() <= kMostPricedDevices && !uses_.empty()) {
    best = Ascent(*this, goal, best, first, steps).run();
  } else {
    add_shares(best.prices, 1, best.shares);
  }
  best.costs.reserve(uses_.size());
  for (const Use& use : uses_) best.costs.push_back(use.cost(best.prices));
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
  // Idle power can make a longer run look no worse, or even better; but none is shorter than the least.
  if (cut.time < 1e-12 * all_devices) cut = {0, cut.energy, cut.least - cut.time * least_time_};
  return cut;
}

void Relaxation::add_shares(const Prices& prices, double weight, std::vector<double>& shares) const {
  for (int job = 0; job < std::ssize(problem_.jobs); ++job) shares[cheapest_option(job, prices)] += weight;
}

}  // namespace triroute::plan
