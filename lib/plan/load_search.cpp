#include "plan/load_search.hpp"

#include "plan/shortlist.hpp"

namespace triroute::plan {
namespace {

using Entry = Shortlist::Entry;

// Prices and penalties are in proportion to the relaxation's price of a slot.
constexpr double kPriceWhenSaving = 0.75;
constexpr double kStiffestPenalty = 10;
constexpr double kUsuallyOverloaded = 1.5;  ///< slots, at any one time
constexpr double kAimAhead = 0.05;          ///< of the gap between the best plan and the bound
constexpr double kCooling = 0.25;           ///< over a cycle

struct Slot {
  double load = 0;
  double price = 0;    ///< for each unit of load
  double penalty = 0;  ///< more, for each unit past the capacity
  std::vector<Entry> tasks;
};

struct Move {
  Entry entry;
  int slot;  ///< numbered over all devices
};

/// Simulated annealing toward a capacity for the slots that would beat the best plan. A slot may be overloaded at a
/// penalty, which rises while it is and falls while it is not, so the search keeps crossing the edge of what fits.
class LoadSearch {
 public:
  LoadSearch(Search& search, const Tasks& tasks, Steps steps)
      : search_(search),
        tasks_(tasks),
        allowed_(steps.left()),
        saves_energy_(search.goal.objective == Objective::energy && !search.bounds.rules_out_a_fit()),
        first_slot_(slot_offsets(search.problem)),
        shortlist_(tasks, std::ssize(search.problem.devices), search.goal.ceiling(search.score()).time - overhead()),
        slots_(first_slot_.back()),
        seats_(tasks.size()),
        best_score_(search.score()),
        best_(tasks.size()) {
    for (auto rest = std::span(search.routes()); !rest.empty(); rest = rest.subspan(first_job_of(rest).size())) {
      Route& route = best_[rest.front().job] = rest.front();
      route.items = search.problem.jobs[route.job].items;
    }
    aim();
  }

  void run() {
    const std::int64_t cycle_steps = 2'000'000 + 8000 * std::int64_t{tasks_.size()};
    const std::int64_t cycles = divide_up(allowed_, cycle_steps);
    for (std::int64_t cycle = 0; cycle < cycles && is_worth_going_on(); ++cycle) anneal(Steps(allowed_ / cycles));
    search_.offer(best_);
  }

 private:
  struct Seat {
    int slot = 0;
    int index = 0;
  };

  double overhead() const { return tasks_.point(0, 0).time; }

  Entry entry_of(int task, int index) const {
    const Way& way = tasks_.way(index);
    return {task, index, way.device, way.time, way.energy};
  }

  bool is_worth_going_on() const { return capacity_ < kNever && !search_.is_good_enough(best_score_); }

  /// Starts from the best plan with penalties so low that large tasks can change places, and lets it set again.
  void anneal(Steps steps) {
    constexpr int kMovesInARound = 100;
    steps_ = steps;
    std::fill(slots_.begin(), slots_.end(), Slot());
    energy_ = 0;
    for (const Route& route : best_) {
      const Entry entry = entry_of(route.job, tasks_.way_of(route));
      put({entry, first_slot_[entry.device] + route.slot});
    }
    // How far to melt it depends on the problem, so each cycle draws its own way.
    set_prices(dice_.magnitude(0.04, 0.5));
    const double first_heat = dice_.magnitude(0.3, 2) * shortlist_.close_call();
    while (steps_.remain() && is_worth_going_on()) {
      heat_ = std::min(first_heat, most_heat_) * std::pow(kCooling, steps_.progress());
      adapt_prices();
      for (int move = 0; move < kMovesInARound; ++move) try_move(pick_entry());
    }
  }

  /// Sets the capacity and the energy to stay within.
  void aim() {
    const Goal& goal = search_.goal;
    const bool could_fit = !best_score_.fits() && !search_.bounds.rules_out_a_fit();
    const double gap = could_fit ? 0.02 : search_.bounds.gap(best_score_);
    Point limit =
        could_fit ? Point{goal.deadline.value_or(kNever), goal.budget.value_or(kNever)} : goal.ceiling(best_score_);
    if (!saves_energy_ && !could_fit) limit.time *= 1 - kAimAhead * gap;
    if (tasks_.idle_power() > 0 && (saves_energy_ || limit.time == kNever)) {
      // Time itself costs energy; let it account for a part of the gap to the bound.
      const double waste = gap / 3 * search_.bounds.least_energy(goal.deadline);
      limit.time = std::min(limit.time, overhead() + tasks_.relaxed_end() + waste / tasks_.idle_power());
    }
    capacity_ = limit.time - overhead();
    energy_allowed_ = limit.energy - tasks_.point(capacity_, 0).energy;
    most_heat_ = gap * shortlist_.least_price() / slots_.size();
  }

  void set_prices(double penalty) {
    const Prices& prices = search_.bounds.guide().prices;
    const double total = shortlist_.least_price() > 0 ? shortlist_.least_price() : 1;
    usual_penalty_ = total / slots_.size() / std::max(capacity_, 1e-100);
    usual_energy_price_ = std::max(prices.energy, energy_ > 0 ? total / energy_ : 0);
    energy_price_ = prices.energy;
    for (std::size_t device = 0; device < prices.device.size(); ++device) {
      const double price = prices.device[device] / search_.problem.devices[device].slots;
      for (int slot = first_slot_[device]; slot < first_slot_[device + 1]; ++slot) {
        // At the full price, slot time left unused would count for nothing, though it could have saved energy.
        slots_[slot].price = price * (saves_energy_ ? kPriceWhenSaving : 1);
        slots_[slot].penalty = penalty * (price > 0 ? price : usual_penalty_);
      }
    }
  }

  void adapt_prices() {
    // The shorter the cycle, the sooner the penalties have to bite.
    const double rate = std::clamp(6e5 / steps_.allowed(), 0.1, 0.3);
    const double overloaded_share = kUsuallyOverloaded / (slots_.size() + kUsuallyOverloaded);
    overloaded_.clear();
    for (int index = 0; index < std::ssize(slots_); ++index) {
      Slot& slot = slots_[index];
      const bool is_over = !keeps(slot.load, capacity_);
      if (is_over) overloaded_.push_back(index);
      slot.penalty *= 1 + rate * (is_over - overloaded_share);
      slot.penalty =
          std::clamp(slot.penalty, usual_penalty_ / 1000, kStiffestPenalty * std::max(slot.price, usual_penalty_));
    }
    if (!saves_energy_ && search_.goal.budget) {
      energy_price_ *= energy_ > energy_allowed_ ? 1 + rate : 1 - rate;
      energy_price_ = std::clamp(energy_price_, usual_energy_price_ / 1000, 4 * usual_energy_price_);
    }
    steps_.spend(20 + 2 * std::ssize(slots_));
  }

  /// Mostly from the shortlist, often for a task on an overloaded slot, and now and then any way at all.
  Entry pick_entry() {
    const int kind = dice_.below(32);
    if (kind > 4 || overloaded_.empty()) return shortlist_.all()[dice_.below(shortlist_.all().size())];
    const std::vector<Entry>& crowd = slots_[overloaded_[dice_.below(overloaded_.size())]].tasks;
    const int task = crowd.empty() ? dice_.below(tasks_.size()) : crowd[dice_.below(crowd.size())].task;
    if (kind == 0) return entry_of(task, tasks_.first_way(task) + dice_.below(tasks_.ways_of(task).size()));
    return shortlist_.of(task)[dice_.below(shortlist_.of(task).size())];
  }

  /// What it costs to add `time` to a slot, or to take it off.
  double strain(const Slot& slot, double time) const {
    const double over = slot.load - capacity_;
    return slot.price * time + slot.penalty * (std::max(over + time, 0.0) - std::max(over, 0.0));
  }

  /// Sends a task to another slot, and with it, if that is better, one of that slot's tasks back or onward.
  void try_move(const Entry& next) {
    const Seat seat = seats_[next.task];
    const Entry& now = slots_[seat.slot].tasks[seat.index];
    const Move move{next, first_slot_[next.device] + dice_.below(search_.problem.devices[next.device].slots)};
    const double energy_cost = energy_price_ * (next.energy - now.energy);
    steps_.spend(10);
    if (move.slot != seat.slot) {
      const auto [cost, ejection] = best_ejection(now, seat.slot, move);
      settle(energy_cost + cost, move, ejection);
    } else if (next.way != now.way) {
      settle(energy_cost + strain(slots_[seat.slot], next.time - now.time), move, {});
    }
  }

  /// The least that a move can cost, leaving aside its own energy, and the second move that this takes.
  std::pair<double, std::optional<Move>> best_ejection(const Entry& now, int home, const Move& move) {
    constexpr int kMostTried = 48;
    const Slot& from = slots_[home];
    const Slot& to = slots_[move.slot];
    const double relief = strain(from, -now.time);
    double least = relief + strain(to, move.entry.time);
    const Entry* ejected = nullptr;
    const int tried = std::min<int>(to.tasks.size(), kMostTried);
    std::int64_t work = 20;
    for (const Entry& old : std::span(to.tasks).subspan(dice_.below(to.tasks.size() - tried + 1), tried)) {
      const double exchange = strain(to, move.entry.time - old.time) - energy_price_ * old.energy;
      for (const Entry& onward : shortlist_.of(old.task)) {
        double cost = exchange + energy_price_ * onward.energy;
        if (onward.device == now.device) {
          cost += strain(from, onward.time - now.time);
        } else if (onward.device != move.entry.device) {
          cost += relief + strain(slots_[first_slot_[onward.device]], onward.time);
        } else {
          continue;
        }
        if (cost < least) ejected = &onward;
        least = std::min(least, cost);
      }
      work += 3 + 2 * std::ssize(shortlist_.of(old.task));
    }
    steps_.spend(work);
    if (!ejected) return {least, {}};
    return {least, Move{*ejected, ejected->device == now.device ? home : first_slot_[ejected->device]}};
  }

  /// Makes the moves, unless they cost more than the heat excuses.
  void settle(double cost, const Move& first, const std::optional<Move>& second) {
    if (cost > 0 && (cost > 12 * heat_ || cost > heat_ * dice_.exponential())) return;
    lift(first.entry.task);
    put(first);
    if (second) {
      lift(second->entry.task);
      put(*second);
    }
    note_if_best();
  }

  void lift(int task) {
    const Seat seat = seats_[task];
    Slot& slot = slots_[seat.slot];
    slot.load -= slot.tasks[seat.index].time;
    energy_ -= slot.tasks[seat.index].energy;
    seats_[slot.tasks.back().task] = seat;
    slot.tasks[seat.index] = slot.tasks.back();
    slot.tasks.pop_back();
  }

  void put(const Move& move) {
    Slot& slot = slots_[move.slot];
    seats_[move.entry.task] = {move.slot, static_cast<int>(slot.tasks.size())};
    slot.tasks.push_back(move.entry);
    slot.load += move.entry.time;
    energy_ += move.entry.energy;
  }

  void note_if_best() {
    double end = 0;
    for (const Slot& slot : slots_) end = std::max(end, slot.load);
    steps_.spend(30 + std::ssize(slots_));
    const Score score = search_.goal.score(tasks_.point(end, energy_), tasks_.size());
    if (!score.beats(best_score_)) return;
    best_score_ = score;
    for (int task = 0; task < tasks_.size(); ++task) {
      const Seat seat = seats_[task];
      const Way& way = tasks_.way(slots_[seat.slot].tasks[seat.index].way);
      best_[task] = {task, way.option, seat.slot - first_slot_[way.device], search_.problem.jobs[task].items};
    }
    steps_.spend(2 * tasks_.size());
    aim();
  }

  Search& search_;
  const Tasks& tasks_;
  std::int64_t allowed_;
  Steps steps_{0};  ///< of this cycle
  Dice dice_;
  bool saves_energy_;
  std::vector<int> first_slot_;
  Shortlist shortlist_;
  std::vector<Slot> slots_;
  std::vector<Seat> seats_;  ///< by task
  std::vector<int> overloaded_;
  double energy_ = 0;
  double capacity_ = 0;
  double energy_allowed_ = 0;
  double energy_price_ = 0;
  double usual_energy_price_ = 0;
  double usual_penalty_ = 0;
  double heat_ = 0;
  double most_heat_ = 0;
  Score best_score_;
  std::vector<Route> best_;
};

}  // namespace

void search_loads(Search& search, const Tasks& tasks, Steps steps) { LoadSearch(search, tasks, steps).run(); }

}  // namespace triroute::plan
