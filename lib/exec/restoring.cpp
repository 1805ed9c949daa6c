// How the runner takes over the items that an earlier attempt finished.
#include <algorithm>
#include <cmath>

#include "exec/delivery.hpp"
#include "exec/earlier_work.hpp"
#include "io/interrupt.hpp"

namespace triroute::exec {

Runner::Restored Runner::restore(int job, const EarlierWork& earlier) {
  constexpr std::int64_t kMostItems = 1024;
  constexpr std::size_t kMostBytes = 1 << 22;
  const Job& definition = settings_.jobs[job];
  const std::int64_t together = definition.results_are_batched() ? definition.command()->batch : 1;
  Restored restored;
  for (const Range kept : settings_.layout.jobs[job].kept) {
    std::call_once(stages_[job].opened, [&] { open(job); });
    if (reaches_results(definition)) {
      for (const StoredFile& file : earlier.additions(job))
        earlier.place(file, settings_.results_folder + '/' + file.path);
      settings_.journal->note_additions(job, earlier.additions(job));
    }
    for (Range range{kept.first, 0}; range.first < kept.end() && caught_signal() == 0; range = {range.end(), 0}) {
      const bool with_results = earlier.has_result(job, range.first);
      std::vector<JournalEntry> entries;
      for (std::size_t bytes = 0; range.end() < kept.end(); ++range.count) {
        const bool enough = range.count >= kMostItems || bytes >= kMostBytes;
        if (range.count % together == 0 && (enough || earlier.has_result(job, range.end()) != with_results)) break;
        std::optional<JournalEntry> entry = earlier.load(job, range.end(), settings_.scratch_folder);
        if (!entry) continue;
        bytes += entry->item.footprint();
        restored.on_trust = restored.on_trust || entry->trust == JournalEntry::Trust::narrowed;
        entries.push_back(*std::move(entry));
      }
      if (with_results) {
        restore_results(job, range, std::move(entries), restored.outcome);
      } else {
        restore_files(job, range, std::move(entries), earlier, restored.outcome);
      }
    }
  }
  restored.outcome.tally.reused = restored.outcome.tally.completed;
  return restored;
}

void Runner::restore_results(int job, Range range, std::vector<JournalEntry> entries, Outcome& outcome) {
  Delivery delivery(*this, job, range, -1);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    delivery.results[i] = std::move(entries[i].item);
    delivery.trust[i] = entries[i].trust;
  }
  if (stages_[job].expectation) delivery.compare_with_expected();
  delivery.hand_on(/*spill=*/true, [] { return HUGE_VAL; });
  delivery.count(outcome);
}

void Runner::restore_files(int job, Range range, std::vector<JournalEntry> entries, const EarlierWork& earlier,
                           Outcome& outcome) {
  const Job& definition = settings_.jobs[job];
  for (JournalEntry& entry : entries) {
    outcome.tally.verified += entry.trust == JournalEntry::Trust::verified ? 1 : 0;
    if (entry.files.empty()) continue;
    const std::vector<TensorSelection> selections = tensor_selections(definition, *definition.output);
    for (std::size_t i = 0; i < selections.size(); ++i) {
      StoredFile& file = entry.files.at(i);
      std::string path = definition.output->fill(entry.index, definition.naming->name(entry.index), selections[i].name);
      earlier.place(file, settings_.results_folder + '/' + path);
      file.path = std::move(path);
    }
  }
  outcome.tally.completed += range.count;
  settings_.journal->append(job, std::move(entries), range);
}

}  // namespace triroute::exec
