#include "exec/ledger.hpp"

#include <algorithm>
#include <utility>

namespace triroute::exec {

void RangeSet::add(Range range) {
  std::int64_t end = range.end();
  if (const auto following = ends_.extract(end)) end = following.mapped();
  const auto above = ends_.lower_bound(range.first);
  if (above != ends_.begin() && std::prev(above)->second == range.first) {
    std::prev(above)->second = end;
  } else {
    ends_.emplace_hint(above, range.first, end);
  }
}

void RangeSet::remove(Range range) {
  const auto holder = std::prev(ends_.upper_bound(range.first));
  const std::int64_t end = std::exchange(holder->second, range.first);
  if (holder->first == range.first) ends_.erase(holder);
  if (range.end() < end) ends_.emplace(range.end(), end);
}

std::vector<Range> RangeSet::within(Range range) const {
  std::vector<Range> parts;
  auto at = ends_.upper_bound(range.first);
  if (at != ends_.begin()) --at;
  for (; at != ends_.end() && at->first < range.end(); ++at) {
    const std::int64_t first = std::max(at->first, range.first);
    const std::int64_t end = std::min(at->second, range.end());
    if (first < end) parts.push_back({first, end - first});
  }
  return parts;
}

RangeSet wanted_items(const Layout::Job& job) {
  RangeSet wanted;
  wanted.add({0, job.items});
  for (const Range kept : job.kept) wanted.remove(kept);
  return wanted;
}

Ledger::Ledger(const std::vector<Layout::Job>& jobs) : jobs_(jobs), entries_(jobs.size()) {
  for (int job = 0; job < std::ssize(jobs); ++job) {
    entries_[job].wanted = wanted_items(jobs[job]);
    entries_[job].unstarted = jobs[job].items;
    for (const plan::Edge& edge : jobs[job].needs) {
      Entry& source = entries_[edge.from];
      (edge.streamed ? source.consumers : source.dependants).push_back(job);
      source.streams_with_delay = source.streams_with_delay || (edge.streamed && edge.transfer > 0);
      entries_[job].unmet += edge.streamed ? 0 : 1;
    }
    if (std::ranges::none_of(jobs[job].needs, &plan::Edge::streamed)) add_ready(job, {0, jobs[job].items});
  }
  for (int job = 0; job < std::ssize(jobs); ++job) {
    for (const Range kept : jobs[job].kept) {
      entries_[job].unstarted -= kept.count;
      complete(job, kept, 0, 0);
    }
  }
}

std::optional<Range> Ledger::next(int job, std::int64_t least, std::int64_t most) const {
  const Layout::Job& layout = jobs_[job];
  std::optional<Range> short_run;
  for (const auto& [first, end] : entries_[job].ready.ends_by_first()) {
    if (layout.command) {
      // Kept items cut a batch short.
      const auto& [wanted_first, wanted_end] = *std::prev(entries_[job].wanted.ends_by_first().upper_bound(first));
      const std::int64_t start = first == wanted_first ? first : divide_up(first, layout.grain) * layout.grain;
      const std::int64_t stop = std::min((start / layout.grain + 1) * layout.grain, wanted_end);
      if (start < stop && stop <= end) return Range{start, stop - start};
    } else if (const std::int64_t count = std::min(end - first, most); count >= least) {
      return Range{first, count - count % least};
    } else if (!short_run) {
      short_run = {first, count};
    }
  }
  return short_run;
}

double Ledger::arrival(int job, int device) const {
  double time = 0;
  for (const plan::Edge& edge : jobs_[job].needs) {
    if (edge.streamed || edge.transfer == 0) continue;
    for (const Made& made : entries_[edge.from].last_on_device) {
      if (made.device != device) time = std::max(time, made.time + edge.transfer);
    }
  }
  return time;
}

double Ledger::arrival(int job, Range range, int device) const {
  double time = 0;
  for (const plan::Edge& edge : jobs_[job].needs) {
    if (!edge.streamed || edge.transfer == 0) continue;
    const auto& chunks = entries_[edge.from].chunks;
    for (auto chunk = chunks.upper_bound(range.first); chunk != chunks.end(); ++chunk) {
      if (chunk->second.device != device) time = std::max(time, chunk->second.time + edge.transfer);
      if (chunk->first >= range.end()) break;
    }
  }
  return time;
}

void Ledger::add_ready(int job, Range range) {
  for (const Range part : entries_[job].wanted.within(range)) {
    entries_[job].ready.add(part);
    entries_[job].ready_count += part.count;
  }
}

void Ledger::take(int job, Range range) {
  entries_[job].ready.remove(range);
  entries_[job].ready_count -= range.count;
  entries_[job].unstarted -= range.count;
}

void Ledger::give_back(int job, Range range) {
  add_ready(job, range);
  entries_[job].unstarted += range.count;
}

void Ledger::complete(int job, Range range, int device, double time) {
  Entry& entry = entries_[job];
  entry.done.add(range);
  entry.done_count += range.count;
  if (entry.streams_with_delay) entry.chunks.emplace(range.end(), Made{device, time});
  std::erase_if(entry.last_on_device, [&](const Made& made) { return made.device == device; });
  entry.last_on_device.push_back({device, time});

  for (const int consumer : entry.consumers) {
    // An item is ready once each job that streams to it has made its part.
    std::vector<Range> parts{range};
    for (const plan::Edge& edge : jobs_[consumer].needs) {
      if (!edge.streamed || edge.from == job) continue;
      for (const Range part : std::exchange(parts, {})) {
        std::ranges::copy(entries_[edge.from].done.within(part), std::back_inserter(parts));
      }
    }
    for (const Range part : parts) add_ready(consumer, part);
  }
}

void Ledger::release(int job) {
  for (const int dependant : entries_[job].dependants) --entries_[dependant].unmet;
}

}  // namespace triroute::exec
