#include "plan/list_search.hpp"

#include <cmath>

#include "plan/recipe.hpp"

namespace triroute::plan {
namespace {

constexpr std::int64_t kStepsForARoute = 16;

struct Candidate {
  Recipe recipe;
  Score score;
};

class ListSearch {
 public:
  ListSearch(Search& search, Steps steps)
      : search_(search),
        problem_(search.problem),
        jobs_(static_cast<int>(problem_.jobs.size())),
        steps_(steps),
        timeline_(problem_),
        spreader_(problem_),
        current_{Recipe(problem_)},
        trial_(current_) {}

  void run() {
    seed();
    descend();
    // A kick that leads nowhere new this many times over has seen what there is.
    const std::int64_t patience = jobs_ * (30 + steps_.allowed() / 1'000'000);
    Candidate best = current_;
    for (std::int64_t idle = 0; idle < patience && steps_.remain() && !search_.is_settled(); ++idle) {
      kick();
      descend();
      if (current_.score.beats(best.score)) idle = 0;
      if (best.score.beats(current_.score)) current_ = best;
      best = current_;
    }
  }

 private:
  void evaluate(Candidate& candidate) {
    timeline_.clear();
    for (const int job : candidate.recipe.order()) {
      const auto routes = spreader_.spread(timeline_, job, candidate.recipe.allowances(job));
      timeline_.add_job(routes);
      steps_.spend(20 + 2 * spreader_.work() + std::ssize(routes) * (8 + 8 * std::ssize(problem_.jobs[job].needs)));
    }
    candidate.recipe.note_shares(timeline_.routes());
    candidate.score = search_.offer(timeline_);
  }

  /// Makes a change to a copy of the current recipe, and keeps it if it is better.
  template <typename Change>
  bool attempt(Change change) {
    trial_.recipe = current_.recipe;
    change(trial_.recipe);
    steps_.spend(20 + jobs_);
    if (trial_.recipe == current_.recipe) return false;
    evaluate(trial_);
    if (!trial_.score.beats(current_.score)) return false;
    std::swap(current_, trial_);
    return true;
  }

  template <typename Change>
  bool improves(Change change) {
    return steps_.remain() && attempt(change);
  }

  template <typename Change>
  auto for_all(Change change) const {
    return [change, jobs = jobs_](Recipe& recipe) {
      for (int job = 0; job < jobs; ++job) change(recipe, job);
    };
  }

  int options_of(int job) const { return static_cast<int>(problem_.jobs[job].options.size()); }

  int most_lanes(int job) const {
    const Job& work = problem_.jobs[job];
    int lanes = 1;
    for (const Option& option : work.options) lanes = std::max(lanes, lanes_of(problem_, work, option));
    return static_cast<int>(std::min<std::int64_t>(lanes, chunks_of(work)));
  }

  void seed() {
    narrow(current_.recipe);
    evaluate(current_);
    seed_from_relaxation();
    std::int64_t routes = 0;
    for (int job = 0; job < jobs_; ++job) routes += most_lanes(job);
    if (kStepsForARoute * routes < steps_.left()) {
      attempt(for_all([](Recipe& recipe, int job) { recipe.limit_lanes(job, Allowance().lanes); }));
    }
    if (!search_.goal.minds_energy()) return;
    for (const double leeway : {1.0, 1.5, 4.0}) {
      const auto open = for_all([&](Recipe& recipe, int job) { open_frugal(recipe, job, leeway); });
      // However few the steps, a budget that only the cheapest plan keeps must not be missed.
      if (leeway == 1 || steps_.remain()) attempt(open);
    }
  }

  /// Spreads no job wider than it takes to make the chains through it short beside the whole run.
  void narrow(Recipe& recipe) const {
    constexpr double kChainsInARun = 50;
    std::vector<double> durations(jobs_);
    for (int job = 0; job < jobs_; ++job) {
      const Job& work = problem_.jobs[job];
      for (const Option& option : work.options) durations[job] = std::max(durations[job], whole_time(work, option));
    }
    const std::vector<double> tails = tails_of(problem_, durations);
    std::vector<double> heads = durations;
    const double run = search_.bounds.least_time() - problem_.start - problem_.join;
    for (int job = 0; job < jobs_ && run > 0; ++job) {
      for (const Edge& edge : problem_.jobs[job].needs) {
        heads[job] = std::max(heads[job], heads[edge.from] + durations[job]);
      }
      const double lanes = std::ceil(kChainsInARun * (heads[job] + tails[job]) / run);
      if (lanes < most_lanes(job)) recipe.limit_lanes(job, static_cast<int>(lanes));
    }
  }

  /// The relaxation's choice of options, followed more and less closely.
  void seed_from_relaxation() {
    const std::vector<int> first_option = option_offsets(problem_);
    const auto shares_of = [&](int job) {
      return std::span(search_.bounds.guide().shares).subspan(first_option[job], options_of(job));
    };
    const auto open_used = [&](Recipe& recipe, int job) {
      recipe.open_only(job, [&](int option) { return shares_of(job)[option] > kRounding; });
    };
    attempt(for_all(open_used));
    improves(for_all([&](Recipe& recipe, int job) {
      const auto shares = shares_of(job);
      const auto largest = std::max_element(shares.begin(), shares.end()) - shares.begin();
      recipe.open_only(job, [&](int option) { return option == largest; });
    }));
    improves(for_all([&](Recipe& recipe, int job) {
      open_used(recipe, job);
      for (int option = 0; option < options_of(job); ++option) {
        const double share = shares_of(job)[option];
        if (share <= kRounding || share >= 1 - kRounding) continue;
        recipe.cap(job, option, static_cast<std::int64_t>(std::ceil(share * chunks_of(problem_.jobs[job]))));
      }
    }));
  }

  /// Opens the options that take at most `leeway` times the least energy.
  void open_frugal(Recipe& recipe, int job, double leeway) const {
    const Job& work = problem_.jobs[job];
    double least = kNever;
    for (const Option& option : work.options) least = std::min(least, whole_energy(work, option));
    recipe.open_only(job, [&](int option) { return whole_energy(work, work.options[option]) <= leeway * least; });
  }

  void descend() {
    for (bool improved = true; improved && steps_.remain();) {
      improved = try_devices();
      for (const auto try_job : {&ListSearch::try_options, &ListSearch::try_shares, &ListSearch::try_places}) {
        for (int job = 0; job < jobs_ && steps_.remain(); ++job) improved = (this->*try_job)(job) || improved;
      }
    }
  }

  /// Idle power is saved only when a device's last job leaves it, which no change to one job would find.
  bool try_devices() {
    bool improved = false;
    for (int device = 0; device < std::ssize(problem_.devices); ++device) {
      if (problem_.devices[device].idle_power == 0 || problem_.devices[device].always_on) continue;
      improved |= improves(for_all([&](Recipe& recipe, int job) {
        for (int option = 0; option < options_of(job); ++option) {
          const Option& way = problem_.jobs[job].options[option];
          if (way.device == device || way.holds == device) recipe.allow(job, option, 0);
        }
      }));
    }
    return improved;
  }

  bool try_options(int job) {
    if (options_of(job) == 1) return false;
    bool improved = improves([&](Recipe& recipe) { recipe.open_only(job, [](int) { return true; }); });
    for (int option = 0; option < options_of(job); ++option) {
      improved |= improves([&](Recipe& recipe) { recipe.open_only(job, [&](int other) { return other == option; }); });
      if (chunks_of(problem_.jobs[job]) == 1) continue;
      improved |= improves(
          [&](Recipe& recipe) { recipe.allow(job, option, recipe.share(job, option) > 0 ? 0 : Allowance::kAll); });
    }
    return improved;
  }

  /// Homes in on each option's best share. Steps stop at a fixed part of the job, whatever the number of its items.
  bool try_shares(int job) {
    constexpr std::int64_t kFinestPart = 4096;
    const std::int64_t chunks = chunks_of(problem_.jobs[job]);
    bool improved = false;
    for (int option = 0; option < options_of(job) && options_of(job) > 1; ++option) {
      for (std::int64_t step = chunks / 2; step > chunks / kFinestPart;) {
        const std::int64_t share = current_.recipe.share(job, option);
        const bool is_capped = current_.recipe.allowances(job)[option].chunks <= share;
        const auto shift = [&](std::int64_t by) {
          return improves([&](Recipe& recipe) { recipe.allow(job, option, share + by); });
        };
        const bool moved = (share > step && shift(-step)) || (is_capped && share > 0 && shift(step));
        if (!moved) step /= 2;
        improved |= moved;
      }
    }
    return improved;
  }

  bool try_places(int job) {
    bool improved = false;
    for (const int place : {0, jobs_ - 1}) improved |= improves([&](Recipe& recipe) { recipe.move(job, place); });
    return improved;
  }

  void kick() {
    for (int changes = 1 + dice_.below(3); changes > 0; --changes) {
      const int job = dice_.below(jobs_);
      const int option = dice_.below(options_of(job));
      const double part = dice_.fraction();
      Recipe& recipe = current_.recipe;
      switch (dice_.below(4)) {
        case 0:
          recipe.open_only(job, [&](int other) { return other == option; });
          break;
        case 1:
          recipe.allow(job, option, std::llround(part * chunks_of(problem_.jobs[job])));
          break;
        case 2:
          recipe.limit_lanes(job, 1 + static_cast<int>(1.5 * part * most_lanes(job)));
          break;
        default:
          recipe.move(job, dice_.below(jobs_));
      }
    }
    evaluate(current_);
  }

  Search& search_;
  const Problem& problem_;
  int jobs_;
  Steps steps_;
  Dice dice_;
  Timeline timeline_;
  Spreader spreader_;
  Candidate current_;
  Candidate trial_;
};

}  // namespace

void search_lists(Search& search, Steps steps) { ListSearch(search, steps).run(); }

}  // namespace triroute::plan
