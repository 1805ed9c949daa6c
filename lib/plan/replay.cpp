#include "plan/replay.hpp"

#include <tuple>

#include "plan/model.hpp"

namespace triroute::plan {
namespace {

/// Chunks times the routes that each is offered to, over all jobs. It keeps a large run as quick to plan as a small.
constexpr std::int64_t kMostWork = 1 << 16;

}  // namespace

void Replay::clear() {
  work_ = 0;
  made_.clear();
}

void Replay::run(std::span<Route> routes, std::span<const double> begins) {
  const Job& job = problem_->jobs[routes.front().job];
  made_.resize(problem_->jobs.size());
  if (!can_follow(job, std::ssize(routes))) return;
  work_ += chunks_of(job) * std::ssize(routes);
  next_needed_.assign(job.needs.size(), 0);
  std::vector<std::int64_t> taken(routes.size());
  for (std::size_t lane = 0; lane < routes.size(); ++lane) routes[lane].finish = begins[lane];

  const auto size_for = [&](std::size_t lane) { return std::min(job.grain, routes[lane].items - taken[lane]); };
  for (std::int64_t first = 0; first < job.items;) {
    // Of routes that could start together, the one furthest behind its share goes first.
    std::tuple<double, double, std::size_t> best(kNever, 0, 0);
    for (std::size_t lane = 0; lane < routes.size(); ++lane) {
      if (size_for(lane) == 0 || routes[lane].finish > std::get<0>(best)) continue;
      const double fed = arrival(job, first + size_for(lane), job.options[routes[lane].option].device);
      best = std::min(best, {std::max(routes[lane].finish, fed), 1.0 * taken[lane] / routes[lane].items, lane});
    }
    const auto [start, progress, lane] = best;
    const Option& option = job.options[routes[lane].option];
    const std::int64_t size = size_for(lane);
    routes[lane].finish = start + size * option.time;
    taken[lane] += size;
    first += size;
    made_[routes.front().job].push_back({first, option.device, routes[lane].finish});
    pass(job, first);
  }
}

bool Replay::can_follow(const Job& job, std::int64_t routes) const {
  const auto is_known = [&](const Edge& edge) { return !edge.streamed || !made_[edge.from].empty(); };
  return work_ + chunks_of(job) * routes <= kMostWork && std::all_of(job.needs.begin(), job.needs.end(), is_known);
}

/// When the streams have brought the items from the first that is not yet dealt up to `end`.
double Replay::arrival(const Job& job, std::int64_t end, int device) const {
  double time = 0;
  for (std::size_t index = 0; index < job.needs.size(); ++index) {
    const Edge& edge = job.needs[index];
    for (std::size_t next = next_needed_[index]; edge.streamed; ++next) {
      const Chunk& chunk = made_[edge.from][next];
      time = std::max(time, chunk.done + (chunk.device == device ? 0 : edge.transfer));
      if (chunk.end >= end) break;
    }
  }
  return time;
}

void Replay::pass(const Job& job, std::int64_t dealt) {
  for (std::size_t index = 0; index < job.needs.size() && dealt < job.items; ++index) {
    const Edge& edge = job.needs[index];
    while (edge.streamed && made_[edge.from][next_needed_[index]].end <= dealt) ++next_needed_[index];
  }
}

}  // namespace triroute::plan
