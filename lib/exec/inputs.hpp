#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "exec/ledger.hpp"
#include "exec/stream.hpp"
#include "work/job.hpp"

namespace triroute::exec {

/// The extension of a job's `output`, with its dot; empty where it has none.
std::string result_extension(const Job& job);

/// Gathers a job's items from its sources and streams, in the form that a lane takes.
class Inputs {
 public:
  /// Only the `wanted` items will be taken.
  Inputs(std::span<const Job> jobs, int job, const std::string& scratch_folder, std::size_t memory_limit,
         RangeSet wanted);

  /// Each operand's items, as they were before decoding.
  using Parts = std::vector<std::vector<Item>>;

  void receive(int operand, std::int64_t first, std::span<const Item> results, bool spill);
  /// Throws Error where a source cannot be read at all.
  Parts take(Range range);
  /// For a chunk that has to run again elsewhere.
  void give_back(Range range, Parts parts);

  /// One item for each index. `inherited` marks those that had failed before this job.
  std::vector<Item> assemble(Parts parts, std::vector<bool>& inherited) const;

 private:
  Item decode(Item part) const;
  const Item& shared_item(std::size_t operand);

  struct Feed {
    std::unique_ptr<Stream> stream;
    std::once_flag loaded;
    Item shared;
  };

  const Job& job_;
  std::size_t memory_limit_;
  RangeSet wanted_;
  std::vector<Feed> feeds_;
};

}  // namespace triroute::exec
