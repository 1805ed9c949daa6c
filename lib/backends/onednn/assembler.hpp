// The state of lowering a graph: where each value lies, and the steps so far.
#pragma once

#include "backends/onednn/plan.hpp"
#include "backends/onednn/weights.hpp"

namespace triroute::onednn {

struct Argument {
  int role = 0;  ///< DNNL_ARG_SRC and its like
  Descriptor descriptor;
  Placed placed;
  std::shared_ptr<const PackedWeights> packed;  ///< in place of the two above
};

/// A step in plain C++.
using Kernel = std::function<void(std::span<const nn::View> inputs, const nn::View& output)>;

/// What a plan is for.
struct Manner {
  Precision precision = Precision::f32;  ///< of products; all else runs in the graph's own types
  bool few_items = false;                ///< too few to repay packing large weights; the results are the same
  bool only_samples = false;             ///< it checks a narrowed route, so its last bits need not be the usual ones
};

class Assembler {
 public:
  Assembler(const nn::Graph& graph, const Manner& manner, WeightStore& store);

  const nn::Graph& graph() const { return graph_; }
  WeightStore& store() const { return store_; }
  const Manner& manner() const { return manner_; }
  bool narrows() const { return manner_.precision != Precision::f32; }
  /// Whether all that read `id` would narrow it anyway.
  bool prefers_narrow(nn::ValueId id) const { return prefers_narrow_[id]; }
  /// For a value that a step reads in f32 after all.
  void keep_wide(nn::ValueId id) { prefers_narrow_[id] = false; }

  DataType type_of(const Placed& placed) const {
    return placed.narrow ? data_type(manner_.precision) : data_type(placed.dtype);
  }
  Argument argument(int role, const Placed& placed) const {
    return {role, describe(placed.layout, type_of(placed)), placed};
  }

  /// Nodes are lowered in order, each between `begin` and `define`.
  void begin(std::size_t node_index) { current_ = static_cast<int>(node_index); }
  void define(nn::ValueId id, const Placed& placed);
  Plan finish();

  const Placed& at(nn::ValueId id) const { return forms_[id].front(); }
  /// `id` with the type, layout and width of `form`, converted now unless it has been before.
  Placed require(nn::ValueId id, const Placed& form);
  Placed require(nn::ValueId id, const nn::Layout& layout) { return require(id, {graph_.dtype(id), layout}); }
  /// `id` in its own type, and in any layout.
  Placed widened(nn::ValueId id);
  /// Whether no later node reads this memory.
  bool is_last_use(const Placed& placed) const {
    return placed.buffer >= 0 && needed_until_[placed.buffer] <= current_;
  }
  /// Whether `node` can write a result of this form over `id`, which it adds to that.
  bool can_overwrite(const nn::Node& node, nn::ValueId id, const Placed& form) const;

  /// New memory for `form`, whose layout is dense.
  Placed allocate(Placed form);
  /// A channels-last copy of `data` amid zeros.
  Placed padded(const Placed& data, Shape before, const Shape& shape);

  /// See `WeightStore::arranged`.
  std::shared_ptr<const PackedWeights> arranged(const nn::Node& product, std::string_view format, std::size_t size,
                                                const std::function<void(std::byte*)>& fill) {
    return plan_.to_fill.emplace_back(store_.arranged(graph_, product, format, size, fill));
  }

  /// Where it changes the type, `to` is dense.
  void add_move(const Placed& from, const Placed& to);
  void add_primitive(const dnnl::primitive_desc_base& description, std::vector<Argument> arguments) {
    add(primitive_step(description, std::move(arguments)));
  }
  void add_evaluation(const nn::Operation& operation, const std::vector<Placed>& inputs, const Placed& output);
  void add_kernel(const Kernel& kernel, const std::vector<Placed>& inputs, const Placed& output);
  void add(Step step);
  /// Not added, so that another step can run it.
  Step primitive_step(const dnnl::primitive_desc_base& description, std::vector<Argument> arguments);

 private:
  const nn::Graph& graph_;
  Manner manner_;
  WeightStore& store_;
  std::vector<bool> prefers_narrow_;
  std::vector<int> last_reader_;            ///< of each value
  std::vector<std::vector<Placed>> forms_;  ///< of each value, first as it was made
  std::vector<std::size_t> buffer_sizes_;
  std::vector<int> needed_until_;  ///< of each buffer: the last node that reads a value in it
  int current_ = -1;
  Plan plan_;
};

/// Whether `node` multiplies in a narrow precision, where the plan has one.
bool can_narrow(const nn::Node& node);

}  // namespace triroute::onednn
