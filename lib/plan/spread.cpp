#include "plan/spread.hpp"

#include <functional>
#include <utility>

#include "plan/model.hpp"

namespace triroute::plan {

Spreader::Spreader(const Problem& problem)
    : problem_(problem), first_slot_(slot_offsets(problem)), claimed_(first_slot_.back()) {}

std::span<const Route> Spreader::spread(const Timeline& timeline, int job, std::span<const Allowance> allowances) {
  const Job& work = problem_.jobs[job];
  const std::int64_t chunks = chunks_of(work);
  ++call_;
  work_ = 0;
  routes_.clear();
  if (chunks == 1 || work.max_lanes == 1) {
    routes_.push_back(place_whole(timeline, job, allowances));
    return routes_;
  }
  lanes_.clear();
  choose_options(work, allowances);
  for (const int option : options_) {
    const std::int64_t useful = std::min({chunks, allowances[option].chunks, std::int64_t{allowances[option].lanes}});
    open_lanes(timeline, job, option, std::min<std::int64_t>(useful, lanes_of(problem_, work, work.options[option])));
  }
  if (work.max_lanes > 0) keep_best_lanes(work.max_lanes, chunks);
  fill_within(allowances, chunks);
  write_routes(job);
  return routes_;
}

std::span<const Route> Spreader::spread_on(const Timeline& timeline, int job, int option, int lanes) {
  just_one_.assign(problem_.jobs[job].options.size(), {.chunks = 0});
  just_one_[option] = {.lanes = lanes};
  return spread(timeline, job, just_one_);
}

Route Spreader::place_whole(const Timeline& timeline, int job, std::span<const Allowance> allowances) {
  const Job& work = problem_.jobs[job];
  Route route{.job = job, .items = work.items};
  // Of lanes that finish together, the one free latest leaves the most room.
  std::pair best(kNever, kNever);
  for (int index = 0; index < std::ssize(work.options); ++index) {
    if (allowances[index].chunks == 0) continue;
    const Option& option = work.options[index];
    const double ready = timeline.ready(job, option.device);
    const double fed = timeline.first_fed(job, option.device);
    const int slots = problem_.devices[option.device].slots;
    for (int slot = 0; slot + option.width <= slots; slot += option.width) {
      const double free = timeline.lane_free(option, slot);
      const double begin = std::max(fed, std::max(ready, free) + option.setup);
      const std::pair rank(begin + work.items * option.time, -free);
      if (rank >= best) continue;
      best = rank;
      route.option = index;
      route.slot = slot;
    }
    work_ += slots + std::ssize(work.needs);
  }
  return route;
}

/// Options that hold a device come first: each needs just one lane, and the rest take every slot that is left.
void Spreader::choose_options(const Job& job, std::span<const Allowance> allowances) {
  options_.clear();
  for (int index = 0; index < std::ssize(job.options); ++index) {
    if (allowances[index].chunks == 0) continue;
    const Option& option = job.options[index];
    if (option.holds >= 0) {
      options_.insert(options_.begin(), index);
      continue;
    }
    const auto rival = std::find_if(options_.begin(), options_.end(), [&](int other) {
      return job.options[other].holds < 0 && job.options[other].device == option.device;
    });
    if (rival == options_.end()) {
      options_.push_back(index);
    } else if (spread_time(problem_, job, option) < spread_time(problem_, job, job.options[*rival])) {
      *rival = index;
    }
  }
}

void Spreader::open_lanes(const Timeline& timeline, int job, int option, int most) {
  const Job& work = problem_.jobs[job];
  const Option& way = work.options[option];
  const int slots = problem_.devices[way.device].slots;
  queue_.clear();
  for (int slot = 0; slot + way.width <= slots; slot += way.width) {
    if (!is_claimed(way, slot)) queue_.emplace_back(timeline.lane_free(way, slot), slot);
  }
  work_ += slots + std::ssize(work.needs);
  if (queue_.empty()) return;
  if (most < std::ssize(queue_)) {
    std::partial_sort(queue_.begin(), queue_.begin() + most, queue_.end());
    queue_.resize(most);
  }
  std::iter_swap(queue_.begin(), std::min_element(queue_.begin(), queue_.end()));

  const double setup_end = std::max(queue_.front().first, timeline.ready(job, way.device)) + way.setup;
  const double earliest = std::max(setup_end, timeline.first_fed(job, way.device));
  for (const auto& [free, slot] : queue_) {
    lanes_.push_back({option, slot, std::max(free, earliest), work.grain * way.time});
    claim(way, slot);
  }
}

bool Spreader::is_claimed(const Option& option, int slot) const {
  const auto any_of = [&](int first, int count) {
    return std::count(claimed_.begin() + first, claimed_.begin() + first + count, call_) > 0;
  };
  return any_of(first_slot_[option.device] + slot, option.width) ||
         (option.holds >= 0 && any_of(first_slot_[option.holds], problem_.devices[option.holds].slots));
}

void Spreader::claim(const Option& option, int slot) {
  std::fill_n(claimed_.begin() + first_slot_[option.device] + slot, option.width, call_);
  if (option.holds < 0) return;
  std::fill_n(claimed_.begin() + first_slot_[option.holds], problem_.devices[option.holds].slots, call_);
}

/// Keeps those that would finish an equal share first.
void Spreader::keep_best_lanes(int count, std::int64_t chunks) {
  if (std::ssize(lanes_) <= count) return;
  queue_.clear();
  for (const Lane& lane : lanes_) queue_.emplace_back(lane.finish_with(divide_up(chunks, count)), queue_.size());
  std::nth_element(queue_.begin(), queue_.begin() + count, queue_.end());
  for (std::size_t rank = count; rank < queue_.size(); ++rank) lanes_[queue_[rank].second].option = -1;
  std::erase_if(lanes_, [](const Lane& lane) { return lane.option < 0; });
}

/// An option that takes more than it is allowed is filled to its allowance and set aside, and the rest start again.
void Spreader::fill_within(std::span<const Allowance> allowances, std::int64_t chunks) {
  auto open = lanes_.begin();
  fill(lanes_, chunks);
  for (auto first = open; first != lanes_.end();) {
    const int option = first->option;
    auto end = first;
    std::int64_t taken = 0;
    for (; end != lanes_.end() && end->option == option; ++end) taken += end->chunks;
    const bool is_only_one = first == open && end == lanes_.end();
    if (taken <= allowances[option].chunks || is_only_one) {
      first = end;
      continue;
    }
    fill({first, end}, allowances[option].chunks);
    chunks -= allowances[option].chunks;
    first = open = std::rotate(open, first, end);
    fill({open, lanes_.end()}, chunks);
  }
}

void Spreader::fill(std::span<Lane> lanes, std::int64_t chunks) {
  const auto rate_of = [](const Lane& lane) { return 1 / std::max(lane.chunk_time, 1e-100); };

  // Were chunks fluid, they would fill the lanes to one level. Leaving out lanes that begin above it lowers it.
  double level = kNever;
  for (std::size_t below = lanes.size() + 1;;) {
    std::size_t count = 0;
    double rate = 0;
    double volume = chunks;
    for (const Lane& lane : lanes) {
      if (lane.begin > level) continue;
      ++count;
      rate += rate_of(lane);
      volume += lane.begin * rate_of(lane);
    }
    work_ += std::ssize(lanes);
    if (count == 0 || count >= below) break;
    below = count;
    level = volume / rate * (1 + 1e-15);
  }

  Lane* quickest = &lanes.front();
  for (Lane& lane : lanes) {
    lane.chunks = static_cast<std::int64_t>(std::clamp<double>((level - lane.begin) * rate_of(lane), 0, chunks));
    chunks -= lane.chunks;
    if (lane.finish_with(chunks) < quickest->finish_with(chunks)) quickest = &lane;
  }
  if (chunks > std::ssize(lanes)) quickest->chunks += std::exchange(chunks, 0);  // too brief to measure the level by

  queue_.clear();
  for (const Lane& lane : lanes) queue_.emplace_back(lane.finish_with(lane.chunks + 1), queue_.size());
  std::make_heap(queue_.begin(), queue_.end(), std::greater());
  work_ += 2 * std::ssize(lanes) + 4 * chunks;
  for (; chunks > 0; --chunks) {
    std::pop_heap(queue_.begin(), queue_.end(), std::greater());
    Lane& lane = lanes[queue_.back().second];
    queue_.back().first = lane.finish_with(++lane.chunks + 1);
    std::push_heap(queue_.begin(), queue_.end(), std::greater());
  }
}

void Spreader::write_routes(int job) {
  const Job& work = problem_.jobs[job];
  std::size_t latest = 0;
  for (const Lane& lane : lanes_) {
    if (lane.chunks == 0) continue;
    routes_.push_back({job, lane.option, lane.slot, lane.chunks * work.grain, 0, lane.finish_with(lane.chunks)});
    if (routes_.back().finish >= routes_[latest].finish) latest = routes_.size() - 1;
  }
  routes_[latest].items -= chunks_of(work) * work.grain - work.items;  // the last chunk may be short
}

}  // namespace triroute::plan
