#include "plan/exact_search.hpp"

#include <array>
#include <bit>
#include <numeric>

namespace triroute::plan {
namespace {

constexpr int kMostJobs = 16;

using JobSet = unsigned;

constexpr JobSet just(int job) { return JobSet{1} << (job % kMostJobs); }

/// Where lanes may begin on a device without losing any plan.
struct Grid {
  int stride = 0;  ///< the greatest common divisor of its options' widths
  int widest = 0;
  int reach = 0;  ///< slots up to here have been given out
};

class ExactSearch {
 public:
  ExactSearch(Search& search, Steps steps)
      : search_(search),
        problem_(search.problem),
        jobs_(static_cast<int>(problem_.jobs.size())),
        steps_(steps),
        grids_(problem_.devices.size()),
        timelines_(jobs_ + 1, Timeline(problem_)) {
    std::vector<double> shortest;
    for (int job = 0; job < jobs_; ++job) {
      const Job& work = problem_.jobs[job];
      for (const Option& option : work.options) {
        Grid& grid = grids_[option.device];
        grid = {std::gcd(grid.stride, option.width), std::max(grid.widest, option.width)};
        const Cost cost = cost_of(work, option);
        least_[job] = {std::min(least_[job].whole, cost.whole), std::min(least_[job].item, cost.item),
                       std::min(least_[job].energy, cost.energy)};
      }
      for (const Edge& edge : work.needs) needs_[job] |= just(edge.from);
      node_steps_ += 12 + jobs_ + 4 * std::ssize(work.needs);
      shortest.push_back(-least_[job].whole);
    }
    longest_first_ = order_by(shortest);
    costs_ = least_;
  }

  bool run() {
    assign(0);
    return steps_.remain();
  }

 private:
  struct Cost {
    double whole = kNever;
    double item = kNever;  ///< without the set-up, which can be paid while a stream is awaited
    double energy = kNever;
  };
  using ByJob = std::array<double, kMostJobs>;

  static Cost cost_of(const Job& job, const Option& option) {
    return {whole_time(job, option), job.items * option.time, whole_energy(job, option)};
  }

  void assign(int depth) {
    if (depth == jobs_) return sequence(0, 0);
    const int job = longest_first_[depth];
    const Job& work = problem_.jobs[job];
    for (int index = 0; index < std::ssize(work.options); ++index) {
      const Option& option = work.options[index];
      Grid& grid = grids_[option.device];
      const int reach = grid.reach;
      // Lanes of one width are interchangeable, so only the first unused one is tried.
      const int last = problem_.devices[option.device].slots - option.width;
      const int highest = grid.stride == grid.widest ? std::min(reach, last) : last;
      for (int slot = highest / grid.stride * grid.stride; slot >= 0 && steps_.remain(); slot -= grid.stride) {
        grid.reach = std::max(reach, slot + option.width);
        routes_[job] = {job, index, slot, work.items};
        options_[job] = &option;
        costs_[job] = cost_of(work, option);
        note_sharing(job);
        if (is_promising(0)) assign(depth + 1);
      }
      grid.reach = reach;
    }
    options_[job] = nullptr;
    costs_[job] = least_[job];
    note_sharing(job);
  }

  /// Jobs that share no slot give the same plan in either order, so `tried` ones wait until a rival has been placed.
  void sequence(JobSet placed, JobSet tried) {
    const int depth = std::popcount(placed);
    if (depth == jobs_) return search_.offer(timelines_[depth]);
    for (int job = 0; job < jobs_ && steps_.remain(); ++job) {
      if ((placed | tried) & just(job) || needs_[job] & ~placed) continue;
      Timeline& next = timelines_[depth + 1] = timelines_[depth];
      next.add_job({&routes_[job], 1});
      finish_[job] = next.routes().back().finish;
      steps_.spend(60);
      const Score before = search_.score();
      if (is_promising(placed | just(job))) sequence(placed | just(job), tried & ~rivals(job));
      if (search_.score().beats(before) && !is_promising(placed)) return;
      tried |= just(job);
    }
  }

  bool covers(int job, int device, int slot) const {
    const Option* option = options_[job];
    if (!option) return false;
    return option->holds == device ||
           (option->device == device && routes_[job].slot <= slot && slot < routes_[job].slot + option->width);
  }

  void note_sharing(int job) {
    for (int other = 0; other < jobs_; ++other) {
      for (const auto& [owner, guest] : {std::pair(job, other), {other, job}}) {
        const Option* option = options_[owner];
        on_first_slot_[owner] &= ~just(guest);
        on_held_[owner] &= ~just(guest);
        if (option && covers(guest, option->device, routes_[owner].slot)) on_first_slot_[owner] |= just(guest);
        if (option && option->holds >= 0 && covers(guest, option->holds, 0)) on_held_[owner] |= just(guest);
      }
    }
  }

  JobSet rivals(int job) const {
    JobSet set = on_first_slot_[job] | on_held_[job];
    for (int other = 0; other < jobs_; ++other) {
      if (on_first_slot_[other] & just(job)) set |= just(other);
    }
    return set;
  }

  /// Whether a plan that goes on from here could beat the best.
  bool is_promising(JobSet placed) {
    steps_.spend(node_steps_);
    Point least{std::max(least_end(placed) + problem_.join, search_.bounds.least_time()), problem_.fixed_energy};
    for (int job = 0; job < jobs_; ++job) least.energy += costs_[job].energy;
    for (int index = 0; index < std::ssize(grids_); ++index) {
      const Device& device = problem_.devices[index];
      const auto holds_it = [&](const Option* option) { return option && option->holds == index; };
      if (device.idle_power == 0) continue;
      if (device.always_on || grids_[index].reach > 0 || std::any_of(options_.begin(), options_.end(), holds_it)) {
        least.energy += device.idle_power * least.time;
      }
    }
    return search_.goal.score(least, jobs_).beats(search_.score());
  }

  double transfer(const Edge& edge, int job) const {
    const bool is_apart = options_[job] && options_[edge.from] && options_[job]->device != options_[edge.from]->device;
    return is_apart ? edge.transfer : 0;
  }

  /// By the longest chain, and by the queue for each slot.
  double least_end(JobSet placed) {
    const Timeline& timeline = timelines_[std::popcount(placed)];
    ByJob starts{};
    ByJob tails{};
    double end = problem_.start;
    for (int job = 0; job < jobs_; ++job) {
      if (!(placed & just(job))) {
        double fed = 0;
        starts[job] = placed ? timeline.lane_free(*options_[job], routes_[job].slot) : problem_.start;
        for (const Edge& edge : problem_.jobs[job].needs) {
          double& wait = edge.streamed ? fed : starts[job];
          wait = std::max(wait, finish_[edge.from] + transfer(edge, job));
        }
        finish_[job] = std::max(starts[job] + costs_[job].whole, fed + costs_[job].item);
      }
      end = std::max(end, finish_[job]);
    }
    for (int job = jobs_ - 1; job >= 0; --job) {
      if (placed & just(job)) continue;
      for (const Edge& edge : problem_.jobs[job].needs) {
        const double own = edge.streamed ? costs_[job].item : costs_[job].whole;
        tails[edge.from] = std::max(tails[edge.from], transfer(edge, job) + own + tails[job]);
      }
    }
    for (int job = 0; job < jobs_; ++job) {
      if (placed & just(job)) continue;
      for (const JobSet queue : {on_first_slot_[job], on_held_[job]}) {
        if (queue) end = std::max(end, queue_end(job, queue & ~placed, starts, tails));
      }
    }
    return end;
  }

  /// Of the jobs that share a slot with `first` and cannot start before it.
  double queue_end(int first, JobSet queue, const ByJob& starts, const ByJob& tails) const {
    double end = starts[first];
    double tail = kNever;
    for (; queue; queue &= queue - 1) {
      const int job = std::countr_zero(queue);
      if (starts[job] < starts[first]) continue;
      end += costs_[job].whole;
      tail = std::min(tail, tails[job]);
    }
    return end + tail;
  }

  Search& search_;
  const Problem& problem_;
  int jobs_;
  Steps steps_;
  std::int64_t node_steps_ = 0;
  std::vector<int> longest_first_;
  std::vector<Grid> grids_;
  std::vector<Timeline> timelines_;  ///< by the number of jobs placed
  std::array<Cost, kMostJobs> least_{};
  std::array<Cost, kMostJobs> costs_{};  ///< the least, for a job that has no option yet
  std::array<const Option*, kMostJobs> options_{};
  std::array<Route, kMostJobs> routes_{};
  std::array<JobSet, kMostJobs> needs_{};
  std::array<JobSet, kMostJobs> on_first_slot_{};  ///< the jobs that take this one's first slot, itself included
  std::array<JobSet, kMostJobs> on_held_{};        ///< and the first slot of the device that it holds
  ByJob finish_{};                                 ///< exact for placed jobs, a bound for the rest
};

}  // namespace

bool suits_exact_search(const Problem& problem) {
  return problem.jobs.size() <= kMostJobs &&
         std::all_of(problem.jobs.begin(), problem.jobs.end(), [](const Job& job) { return job.items <= 1; });
}

bool search_exactly(Search& search, Steps steps) { return ExactSearch(search, steps).run(); }

}  // namespace triroute::plan
