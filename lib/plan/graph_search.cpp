#include "plan/graph_search.hpp"

#include <numeric>

#include "plan/spread.hpp"
#include "plan/sweep.hpp"

namespace triroute::plan {
namespace {

constexpr double kLeastHaste = 0.001;

/// How a task with a free choice weighs its ways. The default is HEFT's: the earliest finish.
struct Taste {
  double haste = 1;
  double price = 0;  ///< for what the relaxation charges
  double energy = 0;
  double lateness = 0;  ///< for finishing too late to let the tasks after it end by `due`
  double due = 0;
  double whim = 0;  ///< the most that chance adds
};

struct Candidate {
  Schedule schedule;
  Score score;
  std::vector<int> last_first;  ///< the order for a sweep the other way, in which no task can lose ground
};

/// Sweeps to and fro. Each sweep closes the gaps that the last one left, and lets some tasks choose their way again.
class GraphSearch {
 public:
  GraphSearch(Search& search, const Tasks& tasks, Steps steps)
      : search_(search), tasks_(tasks), steps_(steps), sweeper_(search.problem, tasks) {
    weigh_ways();
  }

  void run() {
    build(mean_ranks(), {});
    best_ = current_ = trial_;
    const std::vector<double> ranks = priced_ranks();
    for (double haste = 1.0 / 4; haste > kLeastHaste && steps_.progress() < 0.2; haste /= 2) {
      build(ranks, {.haste = haste, .price = 1});
      turn(trial_, trial_.last_first, {});
      consider(0);
    }
    while (steps_.remain() && !search_.is_good_enough(best_.score)) {
      vary();
      const double heat = 0.7 / tasks_.size() * (1 - steps_.progress());
      consider(heat * dice_.exponential());
    }
    offer(best_);
  }

 private:
  /// Scales prices and energies so that the least of each, over all tasks, adds up to about the length of a run.
  void weigh_ways() {
    const double run = search_.bounds.least_time() / sweeper_.tick();
    for (const Way& way : tasks_.ways()) {
      prices_.push_back(way.price);
      energies_.push_back(way.energy);
    }
    for (std::vector<double>* costs : {&prices_, &energies_}) {
      double total = 0;
      for (int task = 0; task < tasks_.size(); ++task) total += (*costs)[cheapest_way(task, *costs)];
      if (total == 0) total = std::accumulate(costs->begin(), costs->end(), 0.0);
      for (double& cost : *costs) cost = total > 0 ? cost / total * run : 0;
    }
  }

  int cheapest_way(int task, const std::vector<double>& costs) const {
    const auto first = costs.begin() + tasks_.first_way(task);
    return static_cast<int>(std::min_element(first, first + std::ssize(tasks_.ways_of(task))) - costs.begin());
  }

  /// Minus the longest chain from each task's start to the end of the graph.
  template <typename Length>
  std::vector<double> ranks(Length length_of) const {
    std::vector<double> ranks(tasks_.size());
    for (int task = tasks_.size() - 1; task >= 0; --task) {
      for (const auto& link : sweeper_.before(task, true)) {
        ranks[task] = std::min(ranks[task], ranks[link.task] - link.transfer);
      }
      ranks[task] -= length_of(task);
    }
    return ranks;
  }

  std::vector<double> mean_ranks() const {
    return ranks([&](int task) {
      double total = 0;
      double slots = 0;
      for (int way = tasks_.first_way(task); way < tasks_.first_way(task + 1); ++way) {
        const double count = search_.problem.devices[tasks_.way(way).device].slots;
        total += count * sweeper_.length(way);
        slots += count;
      }
      return total / slots;
    });
  }

  std::vector<double> priced_ranks() const {
    return ranks([&](int task) { return sweeper_.length(cheapest_way(task, prices_)); });
  }

  void build(const std::vector<double>& keys, const Taste& taste) {
    trial_.schedule.backward = false;
    trial_.schedule.ways.assign(tasks_.size(), Sweeper::kOpen);
    sweep(order_by(keys), taste);
  }

  /// Sweeps the other way from `from`, keeping every way but those of `reopened_`.
  void turn(const Candidate& from, std::span<const int> order, const Taste& taste) {
    trial_.schedule.backward = !from.schedule.backward;
    trial_.schedule.ways = from.schedule.ways;
    for (const int task : reopened_) trial_.schedule.ways[task] = Sweeper::kOpen;
    reopened_.clear();
    sweep(order, taste);
  }

  void sweep(std::span<const int> order, const Taste& taste) {
    sweeper_.sweep(trial_.schedule, order, [&](int task, int way, Tick finish) {
      double cost = taste.haste * finish + taste.price * prices_[way] + taste.energy * energies_[way];
      if (taste.lateness > 0) {
        const Tick after = sweeper_.ready(current_.schedule, task, tasks_.way(way).device);
        cost += taste.lateness * std::max(0.0, finish + after - taste.due);
      }
      return cost + taste.whim * dice_.fraction();
    });
    const Schedule& schedule = trial_.schedule;
    trial_.score = search_.goal.score(tasks_.point(schedule.end * sweeper_.tick(), schedule.energy));
    keyed_.clear();
    for (const int task : order) keyed_.emplace_back(-schedule.finish[task], task);
    std::reverse(keyed_.begin(), keyed_.end());
    sort_keyed(trial_.last_first);
    steps_.spend(sweeper_.collect_work() + 40);
  }

  /// The keys are nearly in order already, which suits insertion, up to a point.
  void sort_keyed(std::vector<int>& order) {
    std::int64_t shifts = 0;
    for (std::size_t next = 1; next < keyed_.size(); ++next) {
      const auto moving = keyed_[next];
      std::size_t place = next;
      for (; place > 0 && moving.first < keyed_[place - 1].first; --place) keyed_[place] = keyed_[place - 1];
      keyed_[place] = moving;
      shifts += next - place;
      if (shifts < 60 * std::ssize(keyed_)) continue;
      std::sort(keyed_.begin(), keyed_.end());
      break;
    }
    order.resize(keyed_.size());
    for (std::size_t place = 0; place < order.size(); ++place) order[place] = keyed_[place].second;
    steps_.spend(5 * std::ssize(keyed_) + shifts / 4);
  }

  /// Reopens some of the tasks in one stretch of the schedule, and sometimes shakes their order.
  void vary() {
    const int count = tasks_.size();
    const int reach = static_cast<int>(dice_.magnitude(4, count + 4));
    const int centre = dice_.below(count);
    const int first = std::max(0, centre - reach);
    const int end = std::min(count, centre + reach);
    const double density = dice_.magnitude(1.0 / (end - first), 5);
    for (int place = first; place < end; ++place) {
      if (dice_.fraction() < density) reopened_.push_back(current_.last_first[place]);
    }
    const Taste taste = pick_taste();
    turn(current_, dice_.below(3) == 0 ? shaken_order() : current_.last_first, taste);
  }

  /// Shifts each reopened task by up to a few of its own lengths, pushing along those that wait for it.
  const std::vector<int>& shaken_order() {
    const Schedule& from = current_.schedule;
    const double strength = dice_.magnitude(0.2, 5);
    keys_.resize(tasks_.size());
    for (int task = 0; task < tasks_.size(); ++task) keys_[task] = -from.finish[task];
    for (const int task : reopened_) {
      keys_[task] += static_cast<Tick>(strength * (dice_.fraction() - 0.3) * sweeper_.length(from.ways[task]));
    }
    keyed_.clear();
    for (const int task : current_.last_first) {
      for (const auto& link : sweeper_.before(task, !from.backward)) {
        keys_[task] = std::max(keys_[task], keys_[link.task] + 1);
      }
      keyed_.emplace_back(keys_[task], task);
    }
    sort_keyed(order_);
    return order_;
  }

  /// No one taste suits every graph, or every part of one, so each sweep draws its own.
  Taste pick_taste() {
    const double run = current_.schedule.end;
    const double allowed = search_.goal.ceiling(current_.score).time - tasks_.point(0, 0).time;
    Taste taste{.haste = dice_.magnitude(kLeastHaste, 1), .price = 1};
    if (current_.schedule.energy > 0 && dice_.below(search_.goal.minds_energy() ? 2 : 8) == 0)
      taste.energy = dice_.magnitude(0.1, 30);
    if (dice_.fraction() < 0.7) taste.lateness = dice_.magnitude(0.1, 10);
    taste.due = std::min(allowed / sweeper_.tick(), 100 * run) * (1 - dice_.fraction() / tasks_.size());
    if (dice_.fraction() < 0.3) taste.whim = dice_.magnitude(0.1, 20) * run / tasks_.size();
    return taste;
  }

  /// Moves to the trial if it is at most `leeway`, in proportion, worse.
  void consider(double leeway) {
    if (trial_.score.beats(best_.score)) best_ = trial_;
    if (!current_.score.beats(trial_.score.flattered(std::min(leeway, 0.5)))) std::swap(current_, trial_);
  }

  void offer(const Candidate& candidate) {
    const Schedule& schedule = candidate.schedule;
    std::vector<int> order = candidate.last_first;
    if (!schedule.backward) {
      keyed_.clear();
      for (int task = 0; task < tasks_.size(); ++task) {
        keyed_.emplace_back(schedule.finish[task] - sweeper_.length(schedule.ways[task]), task);
      }
      sort_keyed(order);
    }
    Timeline timeline(search_.problem);
    Spreader spreader(search_.problem);
    for (const int task : order)
      timeline.add_job(spreader.spread_on(timeline, task, tasks_.way(schedule.ways[task]).option, 1));
    search_.offer(timeline);
  }

  Search& search_;
  const Tasks& tasks_;
  Steps steps_;
  Dice dice_;
  Sweeper sweeper_;
  std::vector<double> prices_;  ///< by way, in ticks
  std::vector<double> energies_;
  Candidate best_;
  Candidate current_;
  Candidate trial_;
  std::vector<int> reopened_;
  std::vector<int> order_;
  std::vector<Tick> keys_;
  std::vector<std::pair<Tick, int>> keyed_;
};

}  // namespace

void search_graph(Search& search, const Tasks& tasks, Steps steps) { GraphSearch(search, tasks, steps).run(); }

}  // namespace triroute::plan
