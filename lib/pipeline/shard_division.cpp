#include "pipeline/shard_division.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "pipeline/options.hpp"

namespace triroute {
namespace {

std::vector<int> producers_of(const Job& job) {
  std::vector<int> producers;
  for (const Operand& operand : job.operands) {
    if (operand.producer() >= 0) producers.push_back(operand.producer());
  }
  return producers;
}

/// Marks all that the marked jobs need, directly or not, by `needs`.
template <typename Needs>
void mark_needs(std::vector<bool>& marked, std::span<const Job> jobs, const Needs& needs) {
  for (std::size_t job = jobs.size(); job-- > 0;) {
    if (!marked[job]) continue;
    for (const int need : std::invoke(needs, jobs[job])) marked[need] = true;
  }
}

std::vector<int> marked_positions(const std::vector<bool>& marked) {
  std::vector<int> positions;
  for (int job = 0; job < std::ssize(marked); ++job) {
    if (marked[job]) positions.push_back(job);
  }
  return positions;
}

}  // namespace

Shard parse_shard(std::string_view text) {
  const std::vector<std::string_view> parts = split_at(text, '/');
  const auto index = parse_number<int>(trim(parts.front()));
  const auto count = parse_number<int>(trim(parts.back()));
  if (parts.size() != 2 || !index || !count || *index < 0)
    throw Invalid(R"(--shard: expected I/N, such as 0/4 for the first of four, found "{}")", text);
  const Shard shard{*index, *count};
  if (shard.count < 1 || shard.count > kMostShards)
    throw Invalid("--shard {}: a run has from 1 to {}", text, counted(kMostShards, "shard"));
  if (shard.index >= shard.count)
    throw Invalid("--shard {}: shards count from 0, so the last is {}/{}", text, shard.count - 1, shard.count);
  return shard;
}

Division::Division(std::span<const Job> jobs, int shards) : jobs_(jobs), at_merge_(jobs.size()), deals_(jobs.size()) {
  find_jobs_of_merge();
  deal_out(shards);
}

void Division::find_jobs_of_merge() {
  const int count = static_cast<int>(jobs_.size());
  std::vector<std::vector<int>> followers(count);
  std::vector<int> waiting;
  for (int job = 0; job < count; ++job) {
    for (const int need : jobs_[job].needs()) followers[need].push_back(job);
    if (!std::ranges::all_of(jobs_[job].after, [&](int need) { return is_single(need); })) waiting.push_back(job);
  }
  // Streams do not leave a machine, so a job that goes to the merge takes along those that it reads.
  const auto spread = [&](std::vector<int> reached, const auto& goes_along) {
    for (const int job : reached) at_merge_[job] = true;
    const auto reach = [&](int job) {
      if (!at_merge_[job]) reached.push_back(job);
      at_merge_[job] = true;
    };
    while (!reached.empty()) {
      const int job = reached.back();
      reached.pop_back();
      std::ranges::for_each(followers[job], reach);
      for (const int producer : producers_of(jobs_[job])) {
        if (!at_merge_[producer] && goes_along(producer, job)) reach(producer);
      }
    }
  };
  spread(waiting, [](int /*producer*/, int /*reader*/) { return false; });
  spread(marked_positions(at_merge_), [&](int producer, int reader) {
    if (is_single(producer)) return false;
    warnings_.push_back(fmt::format(
        R"(job "{}" is not divided among the shards: "{}" reads it, and has to run at the merge because of an "after")",
        jobs_[producer].id(), jobs_[reader].id()));
    return true;
  });

  std::vector<bool> shards_need(count);
  for (int job = 0; job < count; ++job) shards_need[job] = !at_merge_[job] && !is_single(job);
  mark_needs(shards_need, jobs_, &Job::needs);
  spread(marked_positions(at_merge_), [&](int producer, int /*reader*/) { return !shards_need[producer]; });
  // The rest of what the merge reads is run by the shards that need it as well.
  mark_needs(at_merge_, jobs_, producers_of);
}

void Division::deal_out(int shards) {
  const int count = static_cast<int>(jobs_.size());
  std::vector<int> leaders(count);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](int job) {
    while (leaders[job] != job) job = leaders[job] = leaders[leaders[job]];
    return job;
  };
  for (int job = 0; job < count; ++job) {
    for (const int need : jobs_[job].needs()) {
      if (at_merge_[job] || at_merge_[need] || is_single(job) != is_single(need)) continue;
      const int ours = leader_of(job);
      const int theirs = leader_of(need);
      leaders[std::max(ours, theirs)] = std::min(ours, theirs);
    }
  }
  for (int job = 0; job < count; ++job) {
    const CommandWork* command = jobs_[job].command();
    if (command == nullptr || command->batch == 0) continue;
    const std::int64_t items = jobs_[job].work.items;
    std::int64_t& grain = deals_[leader_of(job)].grain;
    grain = std::min(items, std::lcm(grain, std::min(items, command->batch)));
  }
  // Jobs too small to reach every shard take turns, so that many of them still spread out.
  for (int job = 0, next = 0; job < count; ++job) {
    if (at_merge_[job]) continue;
    Deal& deal = deals_[job] = deals_[leader_of(job)];
    if (leader_of(job) != job) continue;
    deal.shards = static_cast<int>(std::min<std::int64_t>(shards, divide_up(jobs_[job].work.items, deal.grain)));
    if (deal.shards == shards) continue;
    deal.first_shard = next + deal.shards <= shards ? next : 0;
    next = deal.first_shard + deal.shards;
  }
}

Range Division::own_items(int job, int shard) const {
  const Deal& deal = deals_[job];
  const int turn = shard - deal.first_shard;
  if (turn < 0 || turn >= deal.shards) return {};
  const std::int64_t items = jobs_[job].work.items;
  const auto start_of = [&](std::int64_t nth) {
    return std::min(items, divide_up(items, deal.grain) * nth / deal.shards * deal.grain);
  };
  return {start_of(turn), start_of(turn + 1) - start_of(turn)};
}

std::vector<int> Division::jobs_of(int shard) const {
  std::vector<bool> runs(jobs_.size());
  for (int job = 0; job < std::ssize(runs); ++job) runs[job] = own_items(job, shard).count > 0;
  mark_needs(runs, jobs_, &Job::needs);
  return marked_positions(runs);
}

std::vector<int> Division::jobs_of_merge() const { return marked_positions(at_merge_); }

void keep_jobs(std::vector<Job>& jobs, std::span<const int> positions) {
  std::vector<int> moved_to(jobs.size(), -1);
  int kept = 0;
  for (const int position : positions) {
    moved_to[position] = kept;
    Job& job = jobs[kept];
    if (kept++ != position) job = std::move(jobs[position]);
    for (int& need : job.after) need = moved_to[need];
    std::erase(job.after, -1);
    for (Operand& operand : job.operands) {
      if (auto* from = std::get_if<FromSpec>(&operand.spec)) from->job = moved_to[from->job];
    }
  }
  jobs.erase(jobs.begin() + kept, jobs.end());
}

}  // namespace triroute
