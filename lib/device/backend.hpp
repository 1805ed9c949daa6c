// All that the rest of triroute knows of a processor. Vendor types stay behind it, and ability is not cost.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/description.hpp"
#include "work/item.hpp"
#include "work/work.hpp"

namespace triroute {

enum class Phase { setup, read, transfer, compute, verify, write, join };
template <>
inline constexpr auto kKeywords<Phase> = keywords("setup", "read", "transfer", "compute", "verify", "write", "join");

/// A stretch of one call to a back end, counted from the start of that call.
struct Span {
  Phase phase = Phase::compute;
  double start = 0;
  double duration = 0;
};

/// What a command's placeholders say of an item.
struct ItemName {
  std::string path;    ///< below the source's fixed prefix; the index, where the item is not a file
  std::string source;  ///< the absolute path of the file that it first came from, if any
  std::string output;  ///< the name of the file that its result will be published as, if any
};

/// Items of one job, in input order. None of them has failed.
struct Chunk {
  std::vector<Item> items;
  std::vector<std::int64_t> indices;
  std::vector<ItemName> names;  ///< for commands only
};

struct ChunkResult {
  /// One for each item of the chunk. An item that cannot be done carries its own error and spoils no other.
  std::vector<Item> items;
  /// May be left empty, which means that the whole call was compute.
  std::vector<Span> spans;
  /// The part of the call that later calls will not repeat, such as compiling for a new shape.
  double one_off_time = 0;
  /// Items whose shape kept them out of a shared launch.
  std::int64_t divergent = 0;
  /// In place of throwing, where the device failed only after the time in `spans`.
  std::string device_failure;
  /// Set by a back end that knows what the chunk cost.
  std::optional<double> energy;
};

/// Runs one chunk at a time, blocking. Successive calls may come from different threads.
class Lane {
 public:
  virtual ~Lane() = default;
  /// Throws Error where the device, not an item, has failed.
  virtual ChunkResult run(const Chunk& chunk) = 0;
};

/// One job's work, made ready for one device. It outlives its lanes, and is safe to use from several threads.
class Program {
 public:
  virtual ~Program() = default;
  /// Lanes are numbered from 0 and run at the same time.
  virtual std::unique_ptr<Lane> open_lane(int index) = 0;
  /// Ends the chunks that are running, where the device allows that.
  virtual void cancel() {}
};

struct Prepared {
  std::unique_ptr<Program> program;
  std::optional<double> duration;  ///< set by a back end that keeps its own clock
  std::optional<double> energy;
  double transfer = 0;  ///< the part of the time that went to moving data
};

/// Whether a back end can do some work, and in what manner.
struct Support {
  std::vector<std::string> obstacles;  ///< each names an operation and why it cannot run; empty: supported
  std::string implementation;
  int cores_per_lane = 1;  ///< the slots that one running lane takes: on the CPU, cores
  int max_lanes = 0;       ///< 0: as many as there are slots
  std::int64_t batch = 1;  ///< items that run best together; above 1, results are checked against the reference

  bool other_kind = false;   ///< the obstacle is only that this runtime is for other kinds of work
  bool provisional = false;  ///< only the driver knows for sure, so `Backend::vet` has the last word

  bool ok() const { return obstacles.empty(); }
};

struct ProgramOptions {
  Precision precision = Precision::f32;
  int threads = 1;                      ///< `Support::cores_per_lane`
  bool one_at_a_time = false;           ///< for the reference route: never batch items
  bool few_items = false;               ///< it only samples a narrowed route, so a small set-up matters more than speed
  std::size_t memory_limit = SIZE_MAX;  ///< an item that needs more fails
  double item_timeout = 0;              ///< seconds; 0: none
  std::string results_folder;           ///< this run's staged results
  std::string scratch_folder;           ///< for temporary files; on the same file system
  std::string input_extension;          ///< where the input is another command's result: tools choose a format by it
  std::vector<std::string> input_names;  ///< of an item's tensors, where it has several
  std::vector<int> shared_inputs;        ///< the positions of the tensors that are the same in every item
  std::optional<Device> held;            ///< the accelerator that a command `uses`
};

/// One runtime on one device.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual const Description& describe() const = 0;
  /// Quick, and starts no driver. `cores` is the run's budget.
  virtual Support supports(const Work& work, Precision precision, int cores) const = 0;
  /// The driver's own obstacles to work whose support is provisional. It may be slow, so it is asked only of routes
  /// that a job could take, and before any work starts. Throws Invalid for work that is at fault on any device.
  virtual std::vector<std::string> vet(const Work& /*work*/, Precision /*precision*/) const { return {}; }
  /// Only for supported work, which outlives the program. Throws Error.
  virtual Prepared prepare(const Work& work, const ProgramOptions& options) = 0;
  /// Operation against data type, for `probe`: in general, or for the operations of `work`.
  virtual std::vector<SupportEntry> support_list(const Work* work) const = 0;
  /// Times the device for about a second, on `cores` cores where it is the CPU. Nothing, where it has no way to.
  virtual std::optional<Roofline> measure(int /*cores*/) { return std::nullopt; }
};

}  // namespace triroute
