#include "exec/earlier_work.hpp"

#include <algorithm>
#include <filesystem>

#include "exec/inputs.hpp"
#include "exec/journal.hpp"
#include "io/interrupt.hpp"
#include "io/temporary.hpp"

namespace triroute::exec {
namespace {

namespace fs = std::filesystem;
using Form = JournalEntry::Form;

Bytes records_in(const std::string& folder) {
  const std::string path = folder + kJournalRecords;
  return fs::exists(path) ? read_file(path) : Bytes();
}

std::int64_t items_together(const Job& job) { return job.results_are_batched() ? job.command()->batch : 1; }

/// An operand's element for one item of the job that reads it.
template <typename Values>
auto& for_item(Values& values, std::size_t index) {
  return values[values.size() == 1 ? 0 : index];
}

}  // namespace

EarlierWork::EarlierWork(std::span<const Job> jobs, const ItemKeys& keys, std::vector<std::string> folders)
    : jobs_(jobs),
      keys_(keys),
      folders_(std::move(folders)),
      index_(records_in(folders_.front())),
      may_link_(std::ranges::none_of(jobs, reaches_results)),
      states_(jobs.size()),
      places_(jobs.size()) {
  std::vector<bool> is_read(jobs.size());
  for (const Job& job : jobs) {
    for (const Operand& operand : job.operands) {
      if (operand.producer() >= 0) is_read[operand.producer()] = true;
    }
  }
  for (int job = 0; job < std::ssize(jobs); ++job) look_up(job, is_read[job]);
  redo_what_is_stale();
  while (redo_what_is_wanted()) redo_what_is_stale();
}

void EarlierWork::look_up(int index, bool is_read) {
  const Job& job = jobs_[index];
  const bool only_passes_on = is_read && job.command() == nullptr && !job.output && !is_judged(job);
  states_[index].assign(job.work.items, only_passes_on ? State::bare : State::redone);
  places_[index].resize(job.work.items);
  constexpr std::int64_t kBytesAtOnce = 1 << 22;
  constexpr std::int64_t kLeastItemBytes = 1024;
  const std::int64_t fitting = kBytesAtOnce / std::max<std::int64_t>(kLeastItemBytes, keys_.bytes_read(index));
  const std::int64_t step = divide_up(fitting + 1, items_together(job)) * items_together(job);
  for (std::int64_t first = 0; first < job.work.items && caught_signal() == 0; first += step) {
    std::int64_t item = first;
    for (const ItemKey& key : keys_.keys(index, {first, std::min(step, job.work.items - first)})) {
      const std::uint64_t place = index_.find(keys_.lineage(index), key);
      if (const State state = place != 0 ? state_of(index, index_.entry(place)) : State::redone;
          state != State::redone && (!reaches_results(job) || find_additions(index, key))) {
        states_[index][item] = state;
        places_[index][item] = place;
      }
      ++item;
    }
  }
}

EarlierWork::State EarlierWork::state_of(int job, const JournalEntry& entry) const {
  const auto is_intact = [&](const StoredFile& file) {
    return entry.form == Form::rows ? row(job, entry, file).has_value() : !locate(file).empty();
  };
  if (!std::ranges::all_of(entry.files, is_intact)) return State::redone;
  if (entry.form != Form::done && entry.form != Form::images) return State::with_result;
  return is_judged(jobs_[job]) ? State::redone : State::bare;
}

bool EarlierWork::find_additions(int job, const ItemKey& key) {
  const std::uint64_t place = index_.find(keys_.lineage(job), key_of_additions(key));
  if (place == 0) return false;
  additions_[job] = index_.entry(place).files;
  return std::ranges::none_of(additions_[job], [&](const StoredFile& file) { return locate(file).empty(); });
}

/// An item that is redone needs its inputs. Returns whether that added any.
bool EarlierWork::redo_what_is_wanted() {
  bool added = false;
  for (std::size_t job = jobs_.size(); job-- > 0;) {
    for (const Operand& operand : jobs_[job].operands) {
      for (std::size_t item = 0; operand.producer() >= 0 && item < states_[job].size(); ++item) {
        State& input = for_item(states_[operand.producer()], item);
        if (input != State::bare || (states_[job][item] != State::redone && states_[job][item] != State::stale))
          continue;
        input = State::redone;
        added = true;
      }
    }
  }
  return added;
}

/// A command that runs again may give something else, so nothing that came of it can be kept.
void EarlierWork::redo_what_is_stale() {
  std::vector<bool> has_stale(jobs_.size());
  for (std::size_t index = 0; index < jobs_.size(); ++index) {
    const Job& job = jobs_[index];
    const std::span<State> states = states_[index];
    const bool follows_stale = std::ranges::any_of(job.after, [&](int followed) { return has_stale[followed]; });
    for (std::size_t item = 0; item < states.size(); ++item) {
      const auto is_stale = [&](const Operand& operand) {
        return operand.producer() >= 0 && for_item(states_[operand.producer()], item) == State::stale;
      };
      const bool runs_command = job.command() != nullptr && states[item] == State::redone;
      if (!follows_stale && !runs_command && std::ranges::none_of(job.operands, is_stale)) continue;
      const std::size_t together = items_together(job);
      const std::size_t first = item / together * together;
      item = std::min(first + together, states.size()) - 1;
      std::ranges::fill(states.subspan(first, item + 1 - first), State::stale);
      has_stale[index] = true;
    }
  }
}

std::vector<Range> EarlierWork::kept(int job) const {
  std::vector<Range> ranges;
  for (std::int64_t item = 0; item < std::ssize(states_[job]); ++item) {
    if (states_[job][item] != State::bare && states_[job][item] != State::with_result) continue;
    if (ranges.empty() || ranges.back().end() != item) ranges.push_back({item, 0});
    ++ranges.back().count;
  }
  return ranges;
}

std::optional<JournalEntry> EarlierWork::load(int job, std::int64_t index, const std::string& scratch_folder) const {
  if (places_[job][index] == 0) return std::nullopt;
  JournalEntry entry = index_.entry(places_[job][index]);
  for (const StoredFile& file : entry.files) {
    if (entry.form == Form::file) {
      Blob blob{.path = unique_path(scratch_folder, result_extension(jobs_[job]))};
      blob.lease = remove_later(blob.path);
      place(file, blob.path);
      entry.item.blob = std::make_shared<Blob>(std::move(blob));
    } else if (entry.form == Form::rows) {
      std::optional<Tensor> tensor = row(job, entry, file);
      if (!tensor) throw Error("{} changed while the run was being resumed", file.path);
      entry.item.tensors.push_back(*std::move(tensor));
    }
  }
  entry.index = index;
  return entry;
}

void EarlierWork::place(const StoredFile& file, const std::string& path) const {
  const std::string found = locate(file);
  if (found.empty()) throw Error("{} changed while the run was being resumed", file.path);
  fs::create_directories(fs::path(path).parent_path());
  // Through a link, a command that edits the staged results would edit the published ones too.
  std::error_code cannot_link;
  if (may_link_) fs::copy(found, path, fs::copy_options::recursive | fs::copy_options::create_hard_links, cannot_link);
  if (!may_link_ || cannot_link) fs::copy(found, path, fs::copy_options::recursive | fs::copy_options::skip_existing);
}

std::string EarlierWork::locate(const StoredFile& file) const {
  for (const std::string& folder : folders_) {
    std::string path = folder + '/' + file.path;
    try {
      if (fs::exists(path) && content_hash(path) == file.hash) return path;
    } catch (const std::exception&) {
      continue;
    }
  }
  return {};
}

std::optional<Tensor> EarlierWork::row(int job, const JournalEntry& entry, const StoredFile& file) const {
  const std::size_t size = file.row.byte_size();
  const std::uint64_t offset =
      stacked_header(file.row, 0).size() + index_.row_of(keys_.lineage(job), entry.index) * size;
  for (const std::string& folder : folders_) {
    const std::string path = folder + '/' + file.path;
    std::error_code absent;
    if (const std::uintmax_t length = fs::file_size(path, absent); absent || length < offset + size) continue;
    const Bytes bytes = File::open(path).read(offset, size);
    if (content_hash({&bytes, 1}) == file.hash) return Tensor{file.row.dtype, file.row.shape, bytes};
  }
  return std::nullopt;
}

}  // namespace triroute::exec
