#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/quantity.hpp"
#include "work/precision.hpp"
#include "work/result_path.hpp"
#include "work/source.hpp"
#include "work/tolerance.hpp"
#include "work/work.hpp"

namespace triroute {

/// A setting that can only be checked later, with the place to blame then.
template <typename T>
struct Placed {
  T value;
  std::string place;
};

/// `inputs`, or one of `operands`.
struct Operand {
  std::string name;  ///< empty for `inputs`
  std::string place;
  SourceSpec spec;

  // Set when the job is opened.
  std::shared_ptr<const Source> source;  ///< for `from`, the source that first named the items
  int output = -1;                       ///< for `from`, the one result that is wanted
  bool shared = false;                   ///< its one item goes with each of the job's several

  /// The job that it comes from, or -1.
  int producer() const { return std::holds_alternative<FromSpec>(spec) ? std::get<FromSpec>(spec).job : -1; }
};

/// Which devices or runtimes are meant: `gpu`, `gpu1`, `opencl`, `cpu/onednn`. Lowercase.
using Selector = Placed<std::string>;
inline constexpr auto kRuntimes = keywords("host", "onednn", "opencl", "openvino", "cublas", "sim");

enum class Verify { sample, all, none };
template <>
inline constexpr auto kKeywords<Verify> = keywords("sample", "all", "none");

/// How a classifier's scores are written and judged.
struct Ranking {
  int top_k = 0;
  std::optional<Placed<std::string>> labels_file;
  std::optional<Placed<std::string>> truth_file;
  std::optional<double> min_accuracy;

  // Set when the job is opened.
  std::vector<std::string> labels;
  std::vector<std::int32_t> truth;  ///< each item's class
};

/// A job's own targets. They leave out set-up and verification.
struct JobTargets {
  std::optional<Placed<Quantity>> throughput;  ///< so many items in one of this unit of time
  std::optional<Placed<Quantity>> latency_p95;
  std::optional<Placed<Quantity>> energy_per_item;
};

/// A set of items that all get the same work. Jobs are kept in an order in which each follows those that it needs.
struct Job {
  Work work;
  std::string place;
  std::vector<Operand> operands;  ///< at least one: a job with no source counts to one
  std::vector<int> after;

  std::vector<Selector> devices;  ///< empty: any
  std::vector<Selector> fallback;
  std::vector<Precision> precisions;  ///< empty: the data's own
  bool auto_precision = false;

  std::optional<ResultPath> output;
  std::optional<ResultPath> expect;
  std::optional<std::string> header;
  Ranking ranking;
  std::optional<double> stated_tolerance;
  Tolerance tolerance;  ///< its relative part is set when the job is opened
  Verify verify = Verify::sample;

  JobTargets targets;
  std::optional<Placed<Quantity>> timeout;
  std::optional<Placed<Quantity>> estimate;
  int retries = 0;

  // Set when the job is opened.
  std::shared_ptr<const Source> naming;   ///< gives the items their names
  std::vector<std::string> result_names;  ///< one for each tensor of a result
  std::uint64_t signature = 0;            ///< of the work and the size of its items: equal jobs cost the same

  /// In a shard, `work.items` and every index count only its own items, from 0. This says where they lie.
  struct Part {
    std::int64_t first = 0;
    std::int64_t whole = 0;  ///< the items of all shards
  };
  std::optional<Part> part;

  const std::string& id() const { return work.job; }
  const CommandWork* command() const { return std::get_if<CommandWork>(&work.action); }
  /// The index that users know an item by.
  std::int64_t whole_index(std::int64_t index) const { return part ? part->first + index : index; }
  /// The jobs that it follows or reads.
  std::vector<int> needs() const;
  /// Whether `path` names one file that joins the items, as opposed to a file for each item or for the only one.
  bool joins_into(const ResultPath& path) const;
  /// Whether one result, a batched command's, stands for several items.
  bool results_are_batched() const {
    return command() != nullptr && command()->batch > 0 && !command()->names(Placeholder::outputs);
  }
};

}  // namespace triroute
