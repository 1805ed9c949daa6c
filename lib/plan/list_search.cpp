#include "plan/list_search.hpp"

#include <cmath>

#include "plan/recipe.hpp"
#include "plan/seeds.hpp"

namespace triroute::plan {
namespace {

constexpr std::int64_t kStepsForARoute = 16;
/// A job spread over every lane finishes evenly even if its cost was misjudged, so holding one back has to gain this.
constexpr double kWorthNarrowing = 0.005;

struct ScoredRecipe {
  Recipe recipe;
  Score score;
};

/// Iterated descent: change one thing at a time while that helps, then a few at random, and descend again.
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
        trial_(current_),
        jobs_in_turn_(current_.recipe.order()) {}

  void run() {
    sow();
    descend();
    polish();
    const std::int64_t patience = jobs_ * (30 + steps_.allowed() / 1'000'000);
    ScoredRecipe best = current_;
    for (std::int64_t idle = 0; idle < patience && steps_.remain() && !search_.is_good_enough(best.score); ++idle) {
      kick();
      descend();
      if (current_.score.flattered(0.02).beats(best.score)) polish();
      if (current_.score.beats(best.score)) idle = 0;
      if (best.score.beats(current_.score)) current_ = best;
      best = current_;
    }
    lay_out(best.recipe);
    search_.offer(timeline_);
  }

 private:
  void lay_out(const Recipe& recipe) {
    timeline_.clear();
    for (const int job : recipe.order()) {
      const auto routes = spreader_.spread(timeline_, job, recipe.allowances(job));
      timeline_.add_job(routes);
      const std::int64_t edges = std::ssize(problem_.jobs[job].needs);
      steps_.spend(20 + 2 * spreader_.work() + std::ssize(routes) * (1 + edges) * kStepsForARoute / 2);
    }
  }

  void evaluate(ScoredRecipe& candidate) {
    lay_out(candidate.recipe);
    candidate.recipe.note_shares(timeline_.routes());
    candidate.score = search_.goal.score(timeline_.point(), timeline_.options_used());
    if (candidate.recipe.is_narrowed()) candidate.score = candidate.score.flattered(-kWorthNarrowing);
  }

  /// Makes a change to a copy of the current recipe, and keeps it if it is better.
  template <typename Change>
  bool attempt(const Change& change) {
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
  bool improves(const Change& change) {
    return steps_.remain() && attempt(change);
  }

  int options_of(int job) const { return static_cast<int>(problem_.jobs[job].options.size()); }

  void sow() {
    const std::vector<Route>& known = search_.routes();
    const std::vector<Seed> seeds = seeds_for(search_, steps_.left() / (4 * kStepsForARoute));
    seeds.front()(current_.recipe);
    evaluate(current_);
    if (!known.empty()) improves([&](Recipe& recipe) { recipe.imitate(known); });
    for (std::size_t index = 1; index < seeds.size() && (index < kVitalSeeds || steps_.remain()); ++index) {
      attempt(seeds[index]);
    }
  }

  void descend() {
    for (bool improved = true; improved && steps_.remain();) {
      improved = try_devices();
      for (const auto try_job :
           {&ListSearch::try_options, &ListSearch::try_lanes, &ListSearch::try_places, &ListSearch::try_shares}) {
        for (const int job : jobs_in_turn_) improved |= steps_.remain() && (this->*try_job)(job);
      }
    }
  }

  /// Idle power and transfers are saved only when several jobs move together.
  bool try_devices() {
    bool improved = false;
    for (int device = 0; device < std::ssize(problem_.devices); ++device) {
      if (has_edges(problem_)) improved |= improves([&](Recipe& recipe) { recipe.gather(device); });
      if (problem_.devices[device].idle_power == 0 || problem_.devices[device].always_on) continue;
      improved |= improves([&](Recipe& recipe) { recipe.avoid(device); });
    }
    return improved;
  }

  bool try_options(int job) {
    if (options_of(job) == 1) return false;
    bool improved = improves([&](Recipe& recipe) { recipe.open_only(job, [](int) { return true; }); });
    for (int option = 0; option < options_of(job); ++option) {
      const std::int64_t share = current_.recipe.share(job, option);
      const std::int64_t chunks = chunks_of(problem_.jobs[job]);
      if (share < chunks) {
        improved |=
            improves([&](Recipe& recipe) { recipe.open_only(job, [&](int other) { return other == option; }); });
      }
      if (chunks > 1)
        improved |= improves([&](Recipe& recipe) { recipe.allow(job, option, share > 0 ? 0 : Allowance::kAll); });
    }
    return improved;
  }

  /// A job on fewer lanes leaves the rest to run others beside it, or during its set-up.
  bool try_lanes(int job) {
    const int most = most_lanes(problem_, problem_.jobs[job]);
    if (most == 1 || jobs_ == 1) return false;
    const int lanes = std::min(most, current_.recipe.allowances(job).front().lanes);
    for (const int other : {most, lanes / 2, lanes - 1 - lanes / 8, lanes + 1 + lanes / 8}) {
      if (other < 1 || other > most || other == lanes) continue;
      if (improves([&](Recipe& recipe) { recipe.limit_lanes(job, other); })) return true;
    }
    return false;
  }

  bool try_places(int job) {
    bool improved = false;
    for (const int place : {0, jobs_ - 1}) improved |= improves([&](Recipe& recipe) { recipe.move(job, place); });
    return improved;
  }

  bool try_shares(int job) {
    const std::int64_t chunks = chunks_of(problem_.jobs[job]);
    return shift_shares(job, divide_up(chunks, 4), chunks / kRoughParts);
  }

  /// Takes up where `try_shares` stops, down to the last chunk.
  void polish() {
    for (bool improved = true; improved;) {
      improved = false;
      for (const int job : jobs_in_turn_) improved |= shift_shares(job, chunks_of(problem_.jobs[job]) / kRoughParts, 0);
    }
  }

  /// Homes in on the best share for each option that has a part of the job, by steps from `first` to above `last`.
  bool shift_shares(int job, std::int64_t first, std::int64_t last) {
    bool improved = false;
    for (std::int64_t step = first; step > last && options_of(job) > 1 && steps_.remain();) {
      bool moved = false;
      for (int option = 0; option < options_of(job); ++option) moved |= shift_share(job, option, step);
      if (!moved) step = step > 3 ? step / 3 : step - 1;
      improved |= moved;
    }
    return improved;
  }

  bool shift_share(int job, int option, std::int64_t step) {
    const std::int64_t share = current_.recipe.share(job, option);
    const bool is_held_back = share > 0 && current_.recipe.allowances(job)[option].chunks <= share;
    const auto shift = [&](std::int64_t by) {
      return improves([&](Recipe& recipe) { recipe.allow(job, option, share + by); });
    };
    return (share > step && shift(-step)) || (is_held_back && shift(step));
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
          recipe.limit_lanes(job, 1 + static_cast<int>(1.5 * part * most_lanes(problem_, problem_.jobs[job])));
          break;
        default:
          recipe.move(job, dice_.below(jobs_));
      }
    }
    evaluate(current_);
  }

  static constexpr std::int64_t kRoughParts = 64;

  Search& search_;
  const Problem& problem_;
  int jobs_;
  Steps steps_;
  Dice dice_;
  Timeline timeline_;
  Spreader spreader_;
  ScoredRecipe current_;
  ScoredRecipe trial_;
  std::vector<int> jobs_in_turn_;  ///< those that matter most come first, in case the steps run out
};

}  // namespace

void search_lists(Search& search, Steps steps) { ListSearch(search, steps).run(); }

}  // namespace triroute::plan
