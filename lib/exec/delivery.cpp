#include "exec/delivery.hpp"

#include <algorithm>

#include "exec/result_text.hpp"

namespace triroute::exec {

Runner::Delivery::Delivery(Runner& owner, int of_job, Range items, int by)
    : runner(owner),
      job(of_job),
      range(items),
      candidate(by),
      results(items.count),
      fates(items.count, Fate::fine),
      trust(items.count, Trust::plain) {}

void Runner::Delivery::compare_with_expected() {
  Stage& stage = runner.stages_[job];
  Expectation& expectation = *stage.expectation;
  if (expectation.compares_at_end()) expectation.collect(range, results);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].ok()) continue;
    if (expectation.compares_at_end()) {
      stage.compared_at_end += trust[i] == Trust::verified ? 0 : 1;
      continue;
    }
    trust[i] = Trust::verified;
    if (std::string how = expectation.compare(range.first + static_cast<std::int64_t>(i), results[i]); !how.empty()) {
      results[i] = {.error = std::move(how)};
      fates[i] = Fate::wrong;
    }
  }
}

void Runner::Delivery::hand_on(bool spill, const std::function<double()>& seconds) {
  Stage& stage = runner.stages_[job];
  std::vector<WrittenFiles> written;
  if (stage.writer) written = stage.writer->write(range, results, filed);
  if (Journal* journal = runner.settings_.journal) journal->add({job, range, results, trust, written, seconds()});
  for (const auto& [reader, operand] : stage.readers)
    runner.stages_[reader].inputs->receive(operand, range.first, results, spill);
}

void Runner::Delivery::count(Outcome& outcome) const {
  const std::vector<std::int32_t>& truth = runner.settings_.jobs[job].ranking.truth;
  Tally& tally = outcome.tally;
  tally.verified += std::ranges::count(trust, Trust::verified);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Item& item = results[i];
    const std::int64_t index = range.first + static_cast<std::int64_t>(i);
    outcome.result_bytes += item.footprint();
    if (item.ok()) {
      ++tally.completed;
      tally.unverified += trust[i] == Trust::verified ? 0 : 1;
      if (!truth.empty())
        tally.right_class += std::ranges::count(best_classes(to_doubles(item.tensors.front()), 1), truth[index]);
    } else if (fates[i] == Fate::inherited) {
      ++tally.upstream;
    } else {
      const bool wrong = fates[i] == Fate::wrong;
      ++(wrong ? tally.wrong : tally.failed);
      outcome.problems.push_back(
          {wrong ? Problem::Kind::wrong : Problem::Kind::error, job, index, candidate, item.error});
    }
  }
}

}  // namespace triroute::exec
