// The executor's choice of what starts next, where, and with how many items.
#include <algorithm>

#include "exec/executor.hpp"

namespace triroute::exec {
namespace {

/// Long enough to make scheduling negligible, and short enough to end all cores together.
constexpr double kChunkSeconds = 0.004;
/// Chunks lengthen with the run, which keeps their number small.
constexpr double kChunksPerLifetime = 1000;
/// About what stays in a core's cache between reading, computing and writing.
constexpr double kChunkBytes = 1 << 20;
/// A call to an accelerator, or to a lane of several cores, has threads to wake and needs more to repay that.
constexpr double kWideChunkBytes = 16 << 20;
constexpr std::int64_t kMostSlices = 64;
/// A first timing may be far off, so sizes grow in steps.
constexpr std::int64_t kChunkGrowth = 8;
constexpr std::int64_t kProbationItems = 4;

}  // namespace

void Executor::dispatch() {
  dispatch_in_order();
  // The CPU is listed first and served last, since accelerators need its cores to feed them.
  for (int device = static_cast<int>(devices_.size()); device-- > 0;) {
    if (layout_.devices[device].pooled) dispatch_pooled(device);
  }
}

void Executor::dispatch_pooled(int device) {
  // Some slot is busy whenever a route is passed over, so another look will come.
  constexpr int kMostPassedOver = 64;
  DeviceState& state = devices_[device];
  for (const bool accept_short_batch : {false, true}) {
    int passed_over = 0;
    for (auto next = state.awake.begin(); next != state.awake.end() && passed_over < kMostPassedOver;) {
      if (std::ranges::count(state.owner, -1) == 0) return;
      const int route = std::get<2>(*next);
      const int job = layout_.candidates[routes_[route].candidate].job;
      const Attempt result = attempt(route, accept_short_batch);
      const auto is_backed_up = [&](const plan::Edge& edge) { return edge.streamed && backed_up(edge.from, job); };
      if (result == Attempt::started) {
        next = state.awake.begin();
      } else if (result == Attempt::blocked) {
        next = state.awake.erase(next);
      } else if (result == Attempt::no_slots && std::ranges::any_of(layout_.jobs[job].needs, is_backed_up)) {
        return;  // A wide consumer would never find room if narrow chunks kept taking each slot that came free.
      } else {
        ++next;
        ++passed_over;
      }
    }
  }
}

void Executor::dispatch_in_order() {
  std::vector<int> waiting;
  for (int device = 0; device < std::ssize(devices_); ++device) {
    for (int slot = 0; slot < std::ssize(devices_[device].queues); ++slot) {
      if (devices_[device].owner[slot] >= 0) continue;
      if (const int route = head(device, slot); route >= 0) waiting.push_back(route);
    }
  }
  // The route that is furthest behind its share is dealt items first.
  std::ranges::stable_sort(waiting, {}, [&](int route) {
    return static_cast<double>(routes_[route].taken) / static_cast<double>(routes_[route].taken + routes_[route].left);
  });
  bool used_up = false;
  for (const int route : waiting) {
    const auto is_first = [&](const std::pair<int, int>& slot) { return head(slot.first, slot.second) == route; };
    if (std::ranges::all_of(fixed_slots(routes_[route]), is_first)) attempt(route, true);
  }
  // A batch may take more than its route's share, and so end another route that had not started.
  for (const int route : waiting) used_up = used_up || (spent(route) && !free_slots(routes_[route]).empty());
  if (used_up) dispatch_in_order();
}

/// Moved items can leave routes waiting for each other across slots. Running any one of them ends that.
void Executor::dispatch_out_of_order() {
  for (int route = 0; route < std::ssize(routes_); ++route) {
    if (attempt(route, true) == Attempt::started) return;
  }
}

int Executor::head(int device, int slot) {
  std::deque<int>& queue = devices_[device].queues[slot];
  while (!queue.empty() && spent(queue.front())) {
    routes_[queue.front()].left = 0;
    queue.pop_front();
  }
  return queue.empty() ? -1 : queue.front();
}

std::vector<std::pair<int, int>> Executor::fixed_slots(const Route& route) const {
  const Layout::Candidate& candidate = layout_.candidates[route.candidate];
  std::vector<std::pair<int, int>> slots;
  for (int i = 0; i < candidate.width && !pooled(route.candidate); ++i)
    slots.emplace_back(candidate.device, route.slot + i);
  for (int i = 0; candidate.holds >= 0 && i < layout_.devices[candidate.holds].slots; ++i)
    slots.emplace_back(candidate.holds, i);
  return slots;
}

/// All that one of its chunks needs, its own device's first; nothing where any is taken.
std::vector<std::pair<int, int>> Executor::free_slots(const Route& route) const {
  const Layout::Candidate& candidate = layout_.candidates[route.candidate];
  std::vector<std::pair<int, int>> slots;
  const auto pick = [&](int device, int count) {
    for (int slot = 0; slot < layout_.devices[device].slots && count > 0; ++slot) {
      if (devices_[device].owner[slot] >= 0) continue;
      slots.emplace_back(device, slot);
      --count;
    }
    return count == 0;
  };
  if (pooled(route.candidate) && !pick(candidate.device, candidate.width)) return {};
  if (candidate.feeder >= 0 && !pick(candidate.feeder, 1)) return {};
  for (const auto& [device, slot] : fixed_slots(route)) {
    if (devices_[device].owner[slot] >= 0) return {};
    slots.emplace_back(device, slot);
  }
  return slots;
}

Executor::Attempt Executor::attempt(int index, bool accept_short_batch) {
  const Route& route = routes_[index];
  const Layout::Candidate& candidate = layout_.candidates[route.candidate];
  const Layout::Job& job = layout_.jobs[candidate.job];
  const CandidateState& state = candidates_[route.candidate];
  if (spent(index) || !ledger_.unblocked(candidate.job) || (job.command && schedule_.hold_commands))
    return Attempt::blocked;

  const int most_lanes = state.stage == CandidateState::Stage::ready ? lanes(route.candidate) : 1;
  if (state.running >= most_lanes || (job.max_lanes > 0 && jobs_[candidate.job].running >= job.max_lanes))
    return Attempt::busy;
  if (on_probation(route.candidate) && state.running > 0 && state.taken >= kProbationItems) return Attempt::busy;
  const std::vector<std::pair<int, int>> slots = free_slots(route);
  if (slots.empty()) return Attempt::no_slots;
  if (route.taken == 0 && must_wait_until(ledger_.arrival(candidate.job, candidate.device))) return Attempt::busy;

  Task task{.kind = Task::Kind::prepare, .job = candidate.job, .candidate = route.candidate};
  if (state.stage == CandidateState::Stage::ready) {
    const std::int64_t batch = pooled(route.candidate) ? candidate.batch : 1;
    const std::int64_t size = chunk_size(route);
    const std::optional<Range> range = ledger_.next(candidate.job, std::min(batch, size), size);
    if (!range) return Attempt::blocked;
    if (!accept_short_batch && !job.command && range->count < std::min(batch, size)) return Attempt::short_batch;
    if (must_wait_until(ledger_.arrival(candidate.job, *range, candidate.device))) return Attempt::busy;
    for (const int consumer : ledger_.consumers(candidate.job)) {
      if (!backed_up(candidate.job, consumer)) continue;
      if (pooled(route.candidate) && draining(consumer, 0)) return Attempt::busy;
      task.spill = true;
    }
    task.kind = Task::Kind::chunk;
    task.range = *range;
    task.slice = sliced(route.candidate) ? items_in_cache(route.candidate) : 0;
    task.sampling.all = on_probation(route.candidate);
  }
  start(index, task, slots);
  return Attempt::started;
}

void Executor::start(int index, Task task, const std::vector<std::pair<int, int>>& slots) {
  Route& route = routes_[index];
  CandidateState& state = candidates_[route.candidate];
  task.slot = slots.front().second;
  // A revised plan follows the items to their fallback, with routes of its own.
  task.took_over = route.took_over || !layout_.candidates[route.candidate].allowed;
  task.lane = static_cast<int>(std::ranges::find(state.lane_busy, false) - state.lane_busy.begin());
  state.lane_busy.resize(std::max<std::size_t>(state.lane_busy.size(), task.lane + 1));
  state.lane_busy[task.lane] = true;
  ++state.running;
  ++jobs_[task.job].running;

  if (task.kind == Task::Kind::prepare) {
    state.stage = CandidateState::Stage::preparing;
    for (const int consumer : ledger_.consumers(task.job)) wake(consumer);
  } else {
    constexpr std::int64_t kLongRoute = 256;
    const std::int64_t middle = (route.taken + route.left) / 2;
    const bool crosses_middle =
        2 * middle >= kLongRoute && route.taken <= middle && middle < route.taken + task.range.count;
    task.sampling.first = route.taken == 0;
    ledger_.take(task.job, task.range);
    route.left -= task.range.count;
    route.taken += task.range.count;
    state.taken += task.range.count;
    task.sampling.last = crosses_middle || spent(index);
  }
  const int id = launch(task, index);
  for (const auto& [device, slot] : slots) devices_[device].owner[slot] = id;
}

int Executor::launch(Task task, int route) {
  task.id = static_cast<int>(std::ranges::find(flights_, false, &Flight::active) - flights_.begin());
  flights_.resize(std::max<std::size_t>(flights_.size(), task.id + 1));
  Flight& flight = flights_[task.id] = {.active = true, .route = route, .start = now_, .items = task.range.count};
  // A real lane's first chunk also compiles, and so says nothing of its pace.
  if (task.kind == Task::Kind::chunk && jobs_[task.job].candidates.size() > 1 && pace_of(task.candidate) > 0 &&
      (!pooled(task.candidate) || candidates_[task.candidate].chunks >= lanes(task.candidate))) {
    flight.overdue = now_ + 2 * pace_of(task.candidate) * flight.items;
  }
  ++in_flight_;
  outbox_.push_back(task);
  return task.id;
}

/// Until it has passed, every item is verified, so nothing leaves it on trust.
bool Executor::on_probation(int candidate) const {
  const CandidateState& state = candidates_[candidate];
  return layout_.candidates[candidate].on_probation && (state.chunks == 0 || state.completed < kProbationItems);
}

std::int64_t Executor::chunk_size(const Route& route) const {
  const Layout::Candidate& candidate = layout_.candidates[route.candidate];
  if (layout_.jobs[candidate.job].timed_singly) return 1;
  const CandidateState& state = candidates_[route.candidate];
  const std::int64_t left = std::min(route.left, ledger_.unstarted(candidate.job));
  std::int64_t size = layout_.jobs[candidate.job].grain;
  if (pooled(route.candidate)) {
    const double seconds = std::max(kChunkSeconds, now_ / kChunksPerLifetime);
    const double most = most_items(route.candidate);
    const double fitting = state.pace ? std::min(seconds / *state.pace, most) : 1;
    size = std::min(
        {static_cast<std::int64_t>(fitting), state.largest_chunk * kChunkGrowth, left / (2 * lanes(route.candidate))});
    size = std::max(candidate.batch, size - size % candidate.batch);
  }
  if (on_probation(route.candidate))
    size = divide_up(kProbationItems, lanes(route.candidate) * candidate.batch) * candidate.batch;
  return std::min(size, left);
}

std::int64_t Executor::items_in_cache(int candidate) const {
  const Layout::Candidate& layout = layout_.candidates[candidate];
  const double bytes = layout.feeder >= 0 || layout.width > 1 ? kWideChunkBytes : kChunkBytes;
  const auto items = static_cast<std::int64_t>(bytes / std::max(1.0, candidates_[candidate].bytes_per_item));
  return std::max(layout.batch, items - items % layout.batch);
}

std::int64_t Executor::most_items(int candidate) const {
  const std::int64_t slice = items_in_cache(candidate);
  if (!sliced(candidate)) return slice;
  const JobState& job = jobs_[layout_.candidates[candidate].job];
  const double waiting = job.joins ? job.result_bytes_per_item : 0;
  return std::clamp<std::int64_t>(kChunkBytes / std::max(1.0, waiting), slice, slice * kMostSlices);
}

/// Whether a chunk may outgrow the cache and go through it in slices, which spares the executor most of its steps.
/// Such a chunk cannot be taken over half done, and its results would pile up before a consumer heard of them.
bool Executor::sliced(int candidate) const {
  const Layout::Candidate& layout = layout_.candidates[candidate];
  return pooled(candidate) && !layout.on_probation && !layout_.jobs[layout.job].command &&
         jobs_[layout.job].candidates.size() == 1 && ledger_.consumers(layout.job).empty();
}

bool Executor::backed_up(int producer, int consumer) const {
  std::int64_t appetite = 0;
  for (const int candidate : jobs_[consumer].candidates) {
    const Layout::Job& job = layout_.jobs[consumer];
    const std::int64_t batch = job.command ? job.grain : layout_.candidates[candidate].batch;
    if (!candidates_[candidate].routes.empty()) appetite += batch * lanes(candidate);
  }
  const std::int64_t waiting = std::max(
      ledger_.ready(consumer), ledger_.done(producer) - (layout_.jobs[consumer].items - ledger_.unstarted(consumer)));
  return waiting > appetite && waiting * jobs_[producer].result_bytes_per_item > layout_.stream_bytes;
}

/// Whether it, or a job that it is waiting to stream to, is at work. Only then is it safe to wait for it.
bool Executor::draining(int job, int depth) const {
  constexpr int kDeepest = 8;
  const auto holds_it_up = [&](int consumer) { return backed_up(job, consumer) && draining(consumer, depth + 1); };
  return jobs_[job].running > 0 || (depth < kDeepest && std::ranges::any_of(ledger_.consumers(job), holds_it_up));
}

bool Executor::must_wait_until(double time) {
  if (time <= now_) return false;
  timer_ = std::min(time, timer_.value_or(time));
  return true;
}

}  // namespace triroute::exec
