#pragma once

#include "exec/journal_format.hpp"

namespace triroute::exec {

/// What an earlier attempt left, and which of this run's items it saves doing.
class EarlierWork {
 public:
  /// `folders` are where the journal's files may now be, the journal's own first. `jobs` and `keys` outlive it.
  EarlierWork(std::span<const Job> jobs, const ItemKeys& keys, std::vector<std::string> folders);

  std::vector<Range> kept(int job) const;
  /// Whether a kept item comes with its result. One that does not is wanted by nothing that is still to run.
  bool has_result(int job, std::int64_t index) const { return states_[job][index] == State::with_result; }

  /// A kept item's entry, with `item` filled in where it has its result. Nothing for one that was only passed on.
  std::optional<JournalEntry> load(int job, std::int64_t index, const std::string& scratch_folder) const;
  /// What a kept command made in `{results}`.
  const std::vector<StoredFile>& additions(int job) const { return additions_.at(job); }
  /// Puts a stored file, as it was written, at `path`.
  void place(const StoredFile& file, const std::string& path) const;

 private:
  /// `stale`: redone, and its result may differ from the earlier one.
  enum class State : std::uint8_t { redone, bare, with_result, stale };

  void look_up(int job, bool is_read);
  State state_of(int job, const JournalEntry& entry) const;
  bool find_additions(int job, const ItemKey& key);
  bool redo_what_is_wanted();
  void redo_what_is_stale();
  std::string locate(const StoredFile& file) const;
  std::optional<Tensor> row(int job, const JournalEntry& entry, const StoredFile& file) const;

  std::span<const Job> jobs_;
  const ItemKeys& keys_;
  std::vector<std::string> folders_;
  JournalIndex index_;
  bool may_link_;
  std::vector<std::vector<State>> states_;          ///< by job and item
  std::vector<std::vector<std::uint64_t>> places_;  ///< likewise, in the journal
  std::map<int, std::vector<StoredFile>> additions_;
};

}  // namespace triroute::exec
