#pragma once

#include <compare>
#include <map>
#include <span>
#include <vector>

#include "work/job.hpp"

namespace triroute::exec {

struct ItemKey {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  auto operator<=>(const ItemKey&) const = default;
};

/// Names each item by all that its result depends on, and not by its position unless that is among those things.
/// Safe to use from several threads.
class ItemKeys {
 public:
  /// `salt` keeps apart the results of machines that are not alike. The jobs are open, and outlive this.
  ItemKeys(std::span<const Job> jobs, std::uint64_t salt);

  /// Of the job's settings, its shared operands and the jobs that it needs.
  std::uint64_t lineage(int job) const { return jobs_[job].lineage; }
  /// How much of the sources `keys` reads for one item.
  std::size_t bytes_read(int job) const;

  /// Nothing, where a source has changed since the run began. A batch's items have to be asked for together.
  std::vector<ItemKey> keys(int job, Range range) const;

 private:
  /// A source that gives each item something of its own.
  struct Root {
    const Source* source = nullptr;
    FileList rows_file;
    std::uint64_t identity = 0;  ///< of what the items have in common
    std::size_t row_size = 0;    ///< where rows are told apart by their content
  };

  struct JobKeys {
    std::uint64_t lineage = 0;
    std::uint64_t whole = 0;  ///< of all its items together; set only where some job needs them all
    std::vector<const Root*> roots;
    bool by_index = false;
    std::int64_t first = 0;  ///< the index of a shard's first item
    std::int64_t batch = 1;  ///< items that share a result
  };

  const Root& root_of(const Operand& operand);
  static std::uint64_t digest(const Root& root);
  std::uint64_t whole(int job);
  std::uint64_t programs_of(const CommandWork& command);
  std::uint64_t settings_of(const Job& job);

  std::vector<JobKeys> jobs_;
  std::map<const Source*, Root> roots_;
  std::map<std::string, std::uint64_t> programs_;  ///< by folder, search path and name
};

}  // namespace triroute::exec
