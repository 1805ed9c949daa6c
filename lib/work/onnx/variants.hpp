// Running a graph on items whose shapes may differ: it is compiled when an item first needs it, for all lanes, and
// items of one shape run together.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "work/item.hpp"
#include "work/onnx/graph.hpp"

namespace triroute::nn {

/// What a back end makes of a graph.
struct Executable {
  virtual ~Executable() = default;
};

/// A back end's part in this. Each call throws Failure where the item cannot be run.
class Compiler {
 public:
  virtual ~Compiler() = default;
  virtual Graph graph_for(std::span<const Tensor> item) const = 0;
  /// 1 for a graph that `batched` refuses.
  virtual std::int64_t best_batch(const Graph& single) const = 0;
  /// The batch to use for items that are too few for `batch`, or among which one fails.
  virtual std::int64_t smaller_batch(std::int64_t batch) const = 0;
  virtual std::unique_ptr<Executable> compile(Graph graph) = 0;
};

/// One run of an executable.
struct Batch {
  const Executable& executable;
  /// One for each place. The first `count` are wanted; the rest repeat the last of those.
  std::vector<const Item*> items;
  std::size_t count = 0;
  const std::vector<TensorType>& results;  ///< of one item

  /// Lays the items' tensors at `position` end to end.
  void copy_inputs(std::size_t position, std::byte* target) const;
  /// Gives each wanted item its part of the next output.
  void take_output(const std::byte* source);

  std::vector<std::vector<Tensor>> taken = std::vector<std::vector<Tensor>>(count);
};

struct BatchedRun {
  std::vector<Item> items;
  double compile_time = 0;
  std::int64_t divergent = 0;  ///< items whose shape kept them out of a batch
};

/// Safe to use from several threads.
class Variants {
 public:
  /// The tensors at the positions `shared` are the same in every item. They become constants, and not inputs.
  explicit Variants(Compiler& compiler, std::vector<int> shared = {})
      : compiler_(compiler), shared_(std::move(shared)) {}

  /// `launch` throws Failure where some item is at fault, which is then found and fails alone.
  BatchedRun run(std::span<const Item> items, const std::function<void(Batch&)>& launch);

 private:
  struct Variant;
  class Run;

  bool is_shared(std::size_t position) const;
  bool suits(const Variant& variant, std::span<const Tensor> item) const;
  Graph with_shared_bound(Graph graph, std::span<const Tensor> item) const;
  std::shared_ptr<Variant> find(std::span<const Tensor> item);
  std::shared_ptr<Variant> variant_for(std::span<const Tensor> item);
  const Executable& executable_for(Variant& variant, std::int64_t batch);

  Compiler& compiler_;
  std::vector<int> shared_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Variant>> variants_;  ///< the most recently used first
};

}  // namespace triroute::nn
